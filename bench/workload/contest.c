/* The order of the trials, and the settings that the peers take over from winnow's options. */
#include "workload/contest.h"

#include "common/parse.h"
#include "common/progress.h"
#include "support/kernel_io.h"
#include "support/machine.h"
#include "support/notes.h"
#include "support/options.h"
#include "support/result.h"
#include "support/scratch.h"
#include "workload/summary.h"

#include <stdlib.h>
#include <string.h>

const flag contest_flags[] = {
    {"engines", "LIST", "winnow", "Any of winnow, leveldb, rocksdb and lmdb"},
    {"repeat", "N", "3", "Trials of each engine; the median is shown"},
    {0}};

static const char *const known_engines[] = {"winnow", "leveldb", "rocksdb", "lmdb", NULL};

static engine_settings settings_for_peers(const invocation *call) {
    const char *filter = option_in_force(call, "filter");
    engine_settings settings = {
        .memtable_size = option_number(call, "memtable_size"),
        .table_size = option_text(call, "table_size") ? option_number(call, "table_size") : 0,
        .cache_size = option_number(call, "cache_size"),
        .compression = strcmp(option_in_force(call, "compression"), "none") != 0,
        .tiered = strcmp(option_in_force(call, "compaction"), "tiered") == 0,
        .direct_io = strcmp(option_in_force(call, "io"), "direct") == 0,
        .filter = strcmp(filter, "ribbon") == 0 ? ENGINE_FILTER_RIBBON : ENGINE_FILTER_BLOOM};
    if (!parse_real(option_in_force(call, "filter_bits"), &settings.filter_bits)) {
        die("write filter_bits as a plain number, such as 10");
    }
    if (strcmp(filter, "none") == 0 || settings.filter_bits == 0) {
        settings.filter = ENGINE_FILTER_NONE;
    }
    return settings;
}

void contest_init(contest *match, const invocation *call) {
    *match = (contest){.repeats = flag_count(call, "repeat", 1, MAX_REPEATS)};
    size_t chosen[MAX_LIST];
    const size_t count = flag_choices(call, "engines", known_engines, chosen);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (chosen[i] == chosen[j]) {
                die("--engines names %s twice", known_engines[chosen[i]]);
            }
        }
        match->engine_names[match->engine_count++] = known_engines[chosen[i]];
    }
    static const char *const for_opening[] = {"create", "error_if_exists", "read_only",
                                              "ignore_comparator", NULL};
    for (const char *const *name = for_opening; *name; name++) {
        if (option_text(call, *name) != NULL) {
            die("-o %s has no effect on a benchmark, which makes its own databases", *name);
        }
    }
    match->settings = settings_for_peers(call);
    match->options = must(winnow_options_new());
    apply_options(call, match->options);
    match->settings.options = match->options;
}

void contest_deinit(contest *match) {
    winnow_options_free(match->options);
}

typedef struct {
    const contest *match;
    const stage *stages;
    size_t stage_count;
    void *notes[MAX_ENGINES];
    summary *figures;
    uint64_t trials_done;
} schedule;

/* With no stage, it only checks that the engine opens. */
static bool run_trial(schedule *plan, size_t entrant, const stage *work, measurement *result) {
    const char *engine_name = plan->match->engine_names[entrant];
    char name[64];
    snprintf(name, sizeof name, "%s-%s", engine_name, work != NULL ? work->database : "check");
    if (work != NULL && work->fresh) {
        scratch_remove(name);
    }
    const scratch_path dir = scratch_path_of(name);
    const contestant who = {engine_name, &plan->match->settings, dir.text, plan->notes[entrant]};
    return trial_run(&who, work, result);
}

/* The engines take turns at each stage, so that all meet the same drift in the machine's speed,
 * and a different one goes first in each round. */
static bool run_round(schedule *plan, size_t round) {
    const contest *match = plan->match;
    for (size_t at = 0; at < plan->stage_count; at++) {
        for (size_t turn = 0; turn < match->engine_count; turn++) {
            const size_t entrant = (round + turn) % match->engine_count;
            char label[80];
            snprintf(label, sizeof label, "%s, %s", plan->stages[at].label,
                     match->engine_names[entrant]);
            progress_show(label, plan->trials_done++,
                          match->repeats * plan->stage_count * match->engine_count);
            measurement result;
            if (!run_trial(plan, entrant, &plan->stages[at], &result)) {
                return false;
            }
            summary_add(plan->figures, at, entrant, &result);
        }
    }
    return true;
}

static bool run_all(schedule *plan) {
    bool done = true;
    for (size_t i = 0; done && i < plan->match->engine_count; i++) {
        measurement unused;
        done = run_trial(plan, i, NULL, &unused);
    }
    for (size_t round = 0; done && round < plan->match->repeats; round++) {
        done = run_round(plan, round);
    }
    return done;
}

static void note_what_is_not_measured(const contest *match, const char *dir, json_t *result) {
    const file_system under = file_system_of(dir);
    if (under.in_memory) {
        add_note(result,
                 "No read or sync reached a device%s: %s lies in memory. --dir chooses a disk.",
                 match->settings.direct_io ? ", even with io=direct" : "", under.type);
    }
    const kernel_io start = kernel_io_now();
    if (!kernel_io_since(&start).available) {
        add_note(result, "This kernel keeps no count in /proc/self/io, so the figures of reads and "
                         "bytes written that need it are left out.");
    }
}

int contest_finish(const contest *match, const invocation *call, json_t *result,
                   const stage *stages, size_t stage_count, size_t notes_size) {
    const char *dir = result_open_scratch(call, result);
    schedule plan = {.match = match, .stages = stages, .stage_count = stage_count};
    plan.figures = summary_new(stages, stage_count, match->engine_names, match->engine_count);
    for (size_t i = 0; i < match->engine_count; i++) {
        plan.notes[i] = notes_size > 0 ? trial_shared_memory(notes_size) : NULL;
    }
    int status = EXIT_ERROR;
    if (run_all(&plan)) {
        summary_write(plan.figures, result);
        add_table(result, "notes");
        note_what_is_not_measured(match, dir, result);
        status = result_end(call, result, "results", summary_print);
    } else {
        json_decref(result);
    }
    for (size_t i = 0; i < match->engine_count; i++) {
        trial_release_memory(plan.notes[i], notes_size);
    }
    summary_free(plan.figures);
    return status;
}
