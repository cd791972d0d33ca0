/* A job queue with de-duplication and expiring logins. Any number of threads may call these
 * functions at once, and none takes a lock. embedding.md explains them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <winnow/winnow.h>

#define LEASE_MS (30 * 1000)
#define LOGIN_MS (30 * 60 * 1000)
#define SEEN_MS (24 * 60 * 60 * 1000)
#define NUMBER_SIZE 20 /* a job's number has this many digits, so that keys sort by arrival */

/* A name that does not fit gives a key that winnow refuses, rather than another name's key. */
static winnow_slice make_key(char room[256], const char *kind, const char *name) {
    int size = snprintf(room, 256, "%s/%s", kind, name);
    return (winnow_slice){size < 256 ? room : NULL, (size_t)size};
}
#define KEY_OF(kind, name) make_key((char[256]){0}, kind, name)

static uint64_t from_now(int milliseconds) {
    struct timespec now = {0};
    (void)timespec_get(&now, TIME_UTC);
    return (uint64_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000 + milliseconds);
}

static winnow_status log_in(winnow_db *db, const char *token, const char *user) {
    winnow_slice key = KEY_OF("login", token);
    return winnow_put_until(db, key, winnow_str(user), from_now(LOGIN_MS), WINNOW_SYNC);
}

/* Takes the next number, if no other thread does first and the request is still new. */
static winnow_status try_to_queue(winnow_db *db, winnow_slice seen, const char *job) {
    char number[NUMBER_SIZE + 1] = "0";
    winnow_buffer last = {0};
    winnow_status status = winnow_get(db, NULL, winnow_str("last"), &last);
    winnow_slice was = {last.data, last.size};
    if (was.size == NUMBER_SIZE)
        memcpy(number, was.data, NUMBER_SIZE);
    (void)snprintf(number, sizeof number, "%0*llu", NUMBER_SIZE, strtoull(number, NULL, 10) + 1);

    winnow_batch *batch = winnow_batch_new();
    if (status == WINNOW_OK || status == WINNOW_NOT_FOUND)
        status = winnow_batch_expect(batch, winnow_str("last"), status ? NULL : &was);
    status = status ? status : winnow_batch_expect(batch, seen, NULL);
    status = status ? status : winnow_batch_put(batch, winnow_str("last"), winnow_str(number));
    status = status ? status : winnow_batch_put(batch, KEY_OF("job", number), winnow_str(job));
    status =
        status ? status : winnow_batch_put_until(batch, seen, winnow_str(""), from_now(SEEN_MS));
    status = status ? status : winnow_write(db, batch, WINNOW_SYNC);
    winnow_batch_free(batch);
    winnow_buffer_free(&last);
    return status;
}

/* Queues a job once, however often `request` is repeated. WINNOW_NOT_FOUND if not logged in. */
static winnow_status submit(winnow_db *db, const char *token, const char *request,
                            const char *job) {
    winnow_slice seen = KEY_OF("seen", request);
    winnow_status status = winnow_get(db, NULL, KEY_OF("login", token), NULL);
    if (status)
        return status;
    do {
        status = winnow_get(db, NULL, seen, NULL);
        if (status == WINNOW_OK) /* a repeat, whose first try may not be on the disk yet */
            return winnow_sync(db);
        if (status == WINNOW_NOT_FOUND)
            status = try_to_queue(db, seen, job);
    } while (status == WINNOW_CONFLICT);
    return status;
}

/* WINNOW_CONFLICT if another worker has the job, or has finished it since the cursor opened. */
static winnow_status lease(winnow_db *db, const char *worker, const char *number,
                           winnow_slice job) {
    winnow_slice key = KEY_OF("lease", number);
    winnow_batch *batch = winnow_batch_new();
    winnow_status status = winnow_batch_expect(batch, key, NULL);
    status = status ? status : winnow_batch_expect(batch, KEY_OF("job", number), &job);
    status = status ? status
                    : winnow_batch_put_until(batch, key, winnow_str(worker), from_now(LEASE_MS));
    status = status ? status : winnow_write(db, batch, 0);
    winnow_batch_free(batch);
    return status;
}

/* WINNOW_CONFLICT if the lease has run out, so that the job is, or will be, another worker's. */
static winnow_status finish(winnow_db *db, const char *worker, const char *number) {
    winnow_slice holder = winnow_str(worker);
    winnow_batch *batch = winnow_batch_new();
    winnow_status status = winnow_batch_expect(batch, KEY_OF("lease", number), &holder);
    status = status ? status : winnow_batch_delete(batch, KEY_OF("lease", number));
    status = status ? status : winnow_batch_delete(batch, KEY_OF("job", number));
    status = status ? status : winnow_write(db, batch, 0);
    winnow_batch_free(batch);
    return status;
}

/* Runs each waiting job that no other worker has, oldest first. Each worker has its own name. */
static winnow_status work(winnow_db *db, const char *worker, void (*run)(winnow_slice job)) {
    winnow_slice from = winnow_str("job/");
    winnow_slice to = winnow_str("job0"); /* '0' follows '/' */
    winnow_cursor *cursor = NULL;
    winnow_status status = winnow_cursor_open(db, WINNOW_READ(.from = &from, .to = &to), &cursor);
    status = status ? status : winnow_cursor_first(cursor);
    while (status == WINNOW_OK) {
        char number[NUMBER_SIZE + 1] = "";
        memcpy(number, (const char *)winnow_cursor_key(cursor).data + from.size, NUMBER_SIZE);
        status = lease(db, worker, number, winnow_cursor_value(cursor));
        if (status == WINNOW_OK) {
            run(winnow_cursor_value(cursor));
            status = finish(db, worker, number);
        }
        if (status == WINNOW_OK || status == WINNOW_CONFLICT)
            status = winnow_cursor_next(cursor);
    }
    winnow_cursor_close(cursor);
    return status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
}

static void print_job(winnow_slice job) {
    printf("%.*s\n", (int)job.size, (const char *)job.data);
    (void)fflush(stdout);
}

static int complain(winnow_status status) {
    if (status)
        (void)fprintf(stderr, "service: %s\n",
                      status == WINNOW_NOT_FOUND ? "not logged in" : winnow_error());
    return status != WINNOW_OK;
}

int main(int argc, char **argv) {
    const char *verb = argc == 3 ? "work" : argc == 5 ? "login" : "submit";
    if (argc < 3 || argc == 4 || argc > 6 || strcmp(argv[2], verb) != 0) {
        (void)fputs("usage: service DB {login TOKEN USER | submit TOKEN REQUEST JOB | work}\n",
                    stderr);
        return 2;
    }
    winnow_db *db = NULL;
    winnow_status status = winnow_open(argv[1], NULL, &db);
    if (status == WINNOW_OK)
        status = argc == 3   ? work(db, "main", print_job)
                 : argc == 5 ? log_in(db, argv[3], argv[4])
                             : submit(db, argv[3], argv[4], argv[5]);
    int failed = complain(status);
    return complain(winnow_close(db)) || failed; /* a close syncs, and so can fail */
}
