/* winnow-bench readamp: decides which trees the plan needs, and runs the experiment on each.
 *
 * winnow can swap the filters of a frozen tree, so one tree serves all its rows. A peer cannot, and
 * neither can filters that are to be judged as a load left them: those get a load each. */
#include "readamp/readamp.h"

#include "readamp/experiment.h"
#include "readamp/findings.h"
#include "readamp/text.h"
#include "support/notes.h"
#include "support/result.h"
#include "support/scratch.h"
#include "workload/requests.h"

#include <stdlib.h>
#include <string.h>

static const char TREE_DIR[] = "tree";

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
    experiment_run(&(experiment){made, under_test, shape.flushes, filters, filter_count}, result);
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

/* Refuses what a peer cannot do now, and not after the other engines' minutes of work. */
static void check_peer(const plan *made, const engine *peer, filter_choice *filters) {
    if (list_peer_filters(made, peer, filters) == 0)
        die("%s has no filter like those asked for; try --filter blocked --bits 10", peer->name);
    tree *trial = peer_tree_create(peer, made, scratch_path_of(TREE_DIR).text,
                                   plan_load_shape(made, 0), filters);
    trial->close(trial);
    scratch_remove(TREE_DIR);
}

static void measure_new_trees(const plan *made, json_t *result) {
    filter_choice *filters = must(calloc(made->filter_count, sizeof *filters));
    for (size_t peer = 0; peer < made->peer_count; peer++)
        check_peer(made, made->peers[peer], filters);
    if (made->with_winnow)
        measure_winnow(made, result);
    for (size_t peer = 0; peer < made->peer_count; peer++) {
        const size_t count = list_peer_filters(made, made->peers[peer], filters);
        for (size_t i = 0; i < count; i++)
            measure_new_tree(made, made->peers[peer], 0, &filters[i], 1, result);
    }
    if (made->peer_count > 0)
        add_note(result, "A peer gets its own Bloom or Ribbon filter where it has one, at the same "
                         "bits in every table. It compacts in the background, so its tree and "
                         "counts may differ from run to run.");
    free(filters);
}

/* The filters that the database has now come first, if it has any. */
static void measure_database(plan *made, json_t *result) {
    filter_choice *filters = must(calloc(made->filter_count + 1, sizeof *filters));
    tree *under_test = winnow_tree_open(made, &filters[0], &made->keys);
    const size_t stored = strcmp(filters[0].kind, "none") != 0;
    memcpy(filters + stored, made->filters, made->filter_count * sizeof *filters);
    experiment_run(&(experiment){made, under_test, 0, filters, stored + made->filter_count},
                   result);
    free(filters);
}

static int run_readamp(const invocation *call) {
    plan made;
    json_t *result = result_begin(call, "readamp");
    plan_init(&made, call);
    const file_system under_tree =
        file_system_of(made.db ? made.db : result_open_scratch(call, result));
    set_text(result, "file_system", under_tree.type);
    plan_describe(&made, result);
    add_table(result, "trees");
    add_table(result, "levels");
    if (made.maintained)
        add_table(result, "moments");
    add_table(result, "rows");
    add_table(result, "notes");

    if (made.db)
        measure_database(&made, result);
    else
        measure_new_trees(&made, result);
    plan_deinit(&made);

    add_findings(result, under_tree);
    const double false_negatives = sum_of_rows(result, "false_negatives");
    const int status = result_end(call, result, "rows", print_readamp);
    if (false_negatives > 0)
        return complain("%.0f lookups missed a key that is stored", false_negatives);
    return status;
}

const command readamp_command = {
    .name = "readamp",
    .summary = "Count the file reads that filters avoid",
    .details =
        "Builds one tree, freezes it, and replays the same lookups without filters and then under\n"
        "each filter asked for. Reads avoided is the difference in file reads, which the kernel's\n"
        "own count confirms. The same seed gives the same counts.\n"
        "\n"
        "--yardstick stands for --keys 3000000 --moments 5 --absent 100 --filter blocked,ribbon\n"
        "--allocation by_size --bits 10 -o memtable_size=1MiB.",
    .example = "readamp\n"
               "readamp --keys-from /usr/share/dict/words --filter blocked,ribbon --bits 10\n"
               "readamp --db /srv/db --lookups-from lookups.txt --cache 0,64MiB\n"
               "readamp --runs 1,2,5,10,50 --absent 0,50,100 --bits 10\n"
               "readamp --yardstick --engines winnow,leveldb,rocksdb",
    .flags = {plan_flags, key_flags, input_flags, trace_flags, result_flags, dir_flags, json_flags,
              csv_flags, option_flags},
    .run = run_readamp};
