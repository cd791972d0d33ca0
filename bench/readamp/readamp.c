/* winnow-bench readamp: decides which trees the plan needs, and runs the experiment on each.
 *
 * winnow can swap the filters of a frozen tree, so one tree serves all its rows. A peer cannot, and
 * neither can filters that are to be judged as a load left them: those get a load each. */
#include "readamp/readamp.h"

#include "readamp/experiment.h"
#include "readamp/findings.h"
#include "readamp/handle.h"
#include "readamp/seeks.h"
#include "readamp/settings.h"
#include "readamp/text.h"
#include "support/notes.h"
#include "support/scratch.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char TREE_DIR[] = "tree";

static const flag own_flags[] = {
    {"brief", NULL, NULL, "Print only the reads avoided, with the terms explained"},
    {"keep", "DIR", NULL, "Leave winnow's first tree in DIR, which must not exist"},
    {0}};

/* `peer` is NULL for winnow. The load writes the first filter of the featured size. */
static void measure_new_tree(const plan *made, const engine *peer, uint64_t runs,
                             const filter_choice *filters, size_t filter_count, json_t *result) {
    const scratch_path dir = scratch_path_of(TREE_DIR);
    const load_shape shape = plan_load_shape(made, runs);
    const filter_choice *written = filters;
    while (written < filters + filter_count - 1 && written->bits != made->featured_bits)
        written++;
    tree *under_test = peer ? peer_tree_create(peer, made, dir.text, shape, written)
                            : winnow_tree_create(made, dir.text, shape, written);
    const bool is_first = json_array_size(json_object_get(result, "trees")) == 0;
    const char *keep = is_first ? flag_text(made->call, "keep") : NULL;
    experiment_run(&(experiment){made, under_test, shape.flushes, filters, filter_count, keep},
                   result);
    scratch_remove(TREE_DIR);
}

static void measure_winnow(const plan *made, json_t *result) {
    if (made->maintained)
        for (size_t i = 0; i < made->filter_count; i++)
            measure_new_tree(made, NULL, 0, &made->filters[i], 1, result);
    else
        for (size_t i = 0; i < made->run_count; i++)
            measure_new_tree(made, NULL, made->runs[i], made->filters, made->filter_count, result);
}

/* Several of winnow's choices may come to the same one of the peer's. Returns how many differ. */
static size_t list_peer_filters(const plan *made, const engine *peer, filter_choice *filters) {
    size_t count = 0;
    for (size_t i = 0; i < made->filter_count; i++) {
        bool is_new = peer_filter_for(peer, &made->filters[i], &filters[count]);
        for (size_t j = 0; is_new && j < count; j++)
            is_new = filters[j].bits != filters[count].bits ||
                     strcmp(filters[j].kind, filters[count].kind) != 0;
        count += is_new;
    }
    return count;
}

static void check_peer(const plan *made, const engine *peer, filter_choice *filters) {
    if (list_peer_filters(made, peer, filters) == 0)
        die("%s has no filter like those asked for; try --filter blocked --bits 10", peer->name);
    tree *trial = peer_tree_create(peer, made, scratch_path_of(TREE_DIR).text,
                                   plan_load_shape(made, 0), filters);
    trial->close(trial);
    scratch_remove(TREE_DIR);
}

void readamp_check(const plan *made) {
    filter_choice *filters = must(calloc(made->filter_count, sizeof *filters));
    for (size_t peer = 0; peer < made->peer_count; peer++)
        check_peer(made, made->peers[peer], filters);
    free(filters);
}

static void measure_new_trees(const plan *made, json_t *result) {
    filter_choice *filters = must(calloc(made->filter_count, sizeof *filters));
    if (made->with_winnow)
        measure_winnow(made, result);
    for (size_t peer = 0; peer < made->peer_count; peer++) {
        const size_t count = list_peer_filters(made, made->peers[peer], filters);
        for (size_t i = 0; i < count; i++)
            measure_new_tree(made, made->peers[peer], 0, &filters[i], 1, result);
    }
    if (made->peer_count > 0)
        add_note(result, "A peer gets its own Bloom or Ribbon filter where it has one, at the same "
                         "bits in every table.");
    free(filters);
}

/* The filters that the database has now come first, if it has any. */
static void measure_database(plan *made, json_t *result) {
    filter_choice *filters = must(calloc(made->filter_count + 1, sizeof *filters));
    tree *under_test = winnow_tree_open(made, &filters[0], &made->keys);
    const size_t stored = strcmp(filters[0].kind, "none") != 0;
    memcpy(filters + stored, made->filters, made->filter_count * sizeof *filters);
    experiment_run(&(experiment){made, under_test, 0, filters, stored + made->filter_count, NULL},
                   result);
    free(filters);
}

void readamp_measure(plan *made, file_system under_tree, json_t *result) {
    set_text(result, "file_system", under_tree.type);
    plan_describe(made, result);
    json_array_append_new(add_table(result, "settings"), settings_of(made, &readamp_command));
    for (const char *const *table = NAMES("trees", "levels", "moments", "rows", "notes"); *table;
         table++)
        add_table(result, *table);
    if (made->db)
        measure_database(made, result);
    else
        measure_new_trees(made, result);
    add_findings(result, made, under_tree);
}

int readamp_end(const invocation *call, json_t *result, void (*print_text)(const json_t *result)) {
    const double false_negatives = sum_of_rows(result, "false_negatives");
    const char *main_table = json_object_get(result, "seeks") ? "seeks" : "rows";
    const int status = result_end(call, result, main_table, print_text);
    if (false_negatives > 0)
        return complain("%.0f lookups missed a key that is stored", false_negatives);
    return status;
}

static void check_keep(const plan *made, const char *dir) {
    if (made->db || !made->with_winnow)
        die("--keep needs a tree that winnow builds, so it cannot go with --db or peers alone");
    if (access(dir, F_OK) == 0)
        die("--keep %s: it is there already; remove it or choose another name", dir);
    char *copy = must(strdup(dir));
    if (!*dir || access(dirname(copy), W_OK | X_OK) != 0)
        die("--keep %s: %s", dir, strerror(errno));
    free(copy);
}

static int run_readamp(const invocation *call) {
    plan made;
    json_t *result = result_begin(call, "readamp");
    plan_init(&made, call);
    const seek_plan seeks = seek_plan_of(&made);
    if (flag_given(call, "keep")) {
        check_keep(&made, flag_text(call, "keep"));
        set_text(result, "kept", flag_text(call, "keep"));
    }
    const file_system under_tree =
        file_system_of(made.db ? made.db : result_open_scratch(call, result));
    readamp_check(&made);
    readamp_measure(&made, under_tree, result);
    if (seeks.count > 0)
        seeks_measure(&made, &seeks, result);
    note_time_model(result);
    plan_deinit(&made);
    return readamp_end(call, result, flag_given(call, "brief") ? print_brief : print_readamp);
}

const command readamp_command = {
    .name = "readamp",
    .summary = "Count the file reads that filters avoid",
    .details =
        "Loads a tree, and stops at 24 moments of its last cycle of compaction. At each it makes\n"
        "the same lookups without filters and then under each filter asked for. Reads avoided is\n"
        "the difference in file reads, which the kernel's own count confirms. The same seed gives\n"
        "the same counts.\n"
        "\n"
        "--yardstick stands for --keys 3000000 --moments 24 --lookups 2400000 --absent 100\n"
        "--filter blocked,ribbon --allocation by_size --bits 10 -o memtable_size=1MiB.",
    .example = "readamp\n"
               "readamp --keys-from /usr/share/dict/words --filter blocked,ribbon --bits 10\n"
               "readamp --db /srv/db --lookups-from lookups.txt --cache 0,64MiB\n"
               "readamp --runs 1,2,5,10,50 --absent 0,50,100 --bits 10\n"
               "readamp --seeks 24000 --bits 10 --engines winnow,rocksdb\n"
               "readamp --yardstick --engines winnow,leveldb,rocksdb",
    .flags = {own_flags, seek_flags, READAMP_FLAG_TABLES},
    .run = run_readamp};
