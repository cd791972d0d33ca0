/* Overlapping reads on the real file system, so that a device can work on them all at once.
 *
 * Nothing is kept between calls. A ring or a thread costs less to start than one wait for a device,
 * and then neither takes a descriptor from the host, or has to survive a fork. */
#include "os/overlap.h"

#include "os/thread.h"

#include <stdatomic.h>
#include <sys/uio.h>

#ifdef WINNOW_IO_URING
#include <liburing.h>

static void read_through_ring(wn_read *reads, size_t count) {
    struct io_uring ring;
    if (io_uring_queue_init((unsigned)count, &ring, 0) != 0)
        return;
    for (wn_read *read = reads; read < reads + count; read++) {
        struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
        io_uring_prep_read(entry, read->file, read->data, (unsigned)read->size, read->offset);
        io_uring_sqe_set_data(entry, read);
    }
    /* The kernel writes to the buffers until each read completes, so no signal may end the wait. */
    for (int waiting = io_uring_submit_and_wait(&ring, (unsigned)count); waiting > 0;) {
        struct io_uring_cqe *completion;
        if (io_uring_wait_cqe(&ring, &completion) != 0)
            continue;
        wn_read *read = io_uring_cqe_get_data(completion);
        read->done = completion->res > 0 ? (size_t)completion->res : 0;
        io_uring_cqe_seen(&ring, completion);
        waiting--;
    }
    io_uring_queue_exit(&ring);
}
#endif

enum {
    MOST_THREADS = 7,
    READS_PER_THREAD = 4
};

typedef struct {
    wn_fs *fs;
    wn_read *reads;
    size_t count;
    atomic_size_t next;
} read_list;

static void *read_the_rest(void *argument) {
    read_list *list = argument;
    for (size_t i; (i = atomic_fetch_add(&list->next, 1)) < list->count;) {
        wn_read *read = &list->reads[i];
        if (read->done == 0 && list->fs->read(list->fs, read->file, read->offset, read->data,
                                              read->size, &read->done) != 0)
            read->done = 0;
    }
    return NULL;
}

/* For where the kernel or a sandbox refuses io_uring. */
static void read_on_threads(read_list *list) {
    size_t left = 0;
    for (size_t i = 0; i < list->count; i++)
        left += list->reads[i].done == 0;
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started < MOST_THREADS && started * READS_PER_THREAD + 1 < left &&
           wn_thread_start(&threads[started], read_the_rest, list) == WINNOW_OK)
        started++;
    read_the_rest(list);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

/* A read that may not wait gets what is in the page cache, and has the kernel start on the rest. */
static void read_cached_pages(wn_read *reads, size_t count) {
    for (wn_read *read = reads; read < reads + count; read++) {
        struct iovec into = {read->data, read->size};
        if (preadv2(read->file, &into, 1, (off_t)read->offset, RWF_NOWAIT) == (ssize_t)read->size)
            read->done = read->size;
    }
}

void wn_posix_read_together(wn_fs *fs, wn_read *reads, size_t count, bool direct) {
    read_list list = {fs, reads, count, 0};
    if (!direct) {
        read_cached_pages(reads, count);
        read_the_rest(&list);
        return;
    }
#ifdef WINNOW_IO_URING
    read_through_ring(reads, count);
#endif
    read_on_threads(&list);
}
