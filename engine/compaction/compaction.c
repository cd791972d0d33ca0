/* Compaction: choosing the next plan, and taking a long merge a slice at a time. */
#include "compaction/jobs.h"
#include "compaction/picker.h"
#include "os/thread.h"

#include <stdlib.h>

/* A close waits for a compaction of up to this many bytes. If it waited for none, a program that
 * opens, writes and closes would never get one done. */
#define SHORT_COMPACTION (16 * WN_MIB)

/* A version with the snapshots that were open once it had been taken, and an empty plan for it. */
typedef struct {
    wn_version *version;
    wn_snapshot_list snapshots;
    wn_plan plan;
    wn_snapshots *registry; /* for wn_snapshots_end_job; NULL once the planning has ended */
} planning;

/* With `unflushed`, the version is as it would be if the memtables' range tombstones were in it.
 * End the planning even after a failure. */
static winnow_status begin_planning(planning *self, wn_version_set *versions, bool unflushed) {
    *self = (planning){.registry = &versions->snapshots};
    wn_read_state *state = wn_version_set_state(versions);
    const wn_order *order = versions->tables->order;
    winnow_status status = wn_version_edit(state->version, &(wn_edit){0}, &self->version);
    if (!status && unflushed)
        status = wn_range_tombstones_push(&self->version->range_tombstones, order,
                                          state->immutable.range_tombstones);
    if (!status && unflushed)
        status = wn_range_tombstones_push(&self->version->range_tombstones, order,
                                          state->active.range_tombstones);
    wn_read_state_release(state);
    wn_snapshots_begin_job(self->registry);
    if (!status)
        status = wn_snapshots_list(&versions->snapshots, &self->snapshots);
    return status ? status : wn_plan_init(&self->plan, self->version);
}

static void end_planning(planning *self) {
    wn_plan_deinit(&self->plan);
    free(self->snapshots.sequences);
    if (self->registry)
        wn_snapshots_end_job(self->registry);
    wn_version_release(self->version);
    *self = (planning){0};
}

/* ---- Long merges ----
 * A long merge goes through its keys in slices. Each slice is a compaction of its own, which is
 * installed and has its inputs deleted before the next begins. So the merge needs spare room for
 * one slice only, and a crash or a close loses no more than that. A table that reaches past a slice
 * has its remainder rewritten into its own run, where the next slice finds it:
 *
 *     newer run    [a . . . . . . . . z]                           [m . . . . z]
 *     last run     [a  f][g  l][m  r][s  z]    ->    [a  f][g  l]  [m  r][s  z]
 *                  '-- slice -'
 *
 * Between slices, it does the compactions that writers are waiting for. */

enum {
    /* A slice is this many times its remainders, which bounds the extra writing. Whoever asks for a
     * compaction is often short of space, so then slices are shorter. */
    COST_RATIO = 16,
    COST_RATIO_ON_REQUEST = 4,
};

typedef struct {
    wn_compactor *compactor;
    wn_occasion occasion;
    const atomic_bool *cancel;  /* may be NULL */
    const wn_bounds *requested; /* NULL unless it is winnow_compact */

    const char *reason;
    bool for_seeks;
    uint32_t level;
    uint64_t sequence; /* of the version in which it began */
    uint64_t *run_ids; /* of its input runs, sorted */
    size_t run_count;
    winnow_buffer next, last; /* the keys that are left, both included */
} long_merge;

static winnow_status carry_out(long_merge self, planning *job);

/* Twice the inputs of an ordinary leveled merge, which slicing would only make dearer. */
static bool is_long(const wn_config *config, const wn_plan *plan) {
    return plan->action == WN_PLAN_MERGE &&
           plan->inputs.totals.bytes > 2 * (config->size_ratio + config->level0_trigger) *
                                           wn_max(config->memtable_size, config->table_size);
}

static winnow_status remember_plan(long_merge *self, const wn_plan *plan) {
    self->reason = plan->reason;
    self->for_seeks = plan->for_seeks;
    self->level = plan->level;
    self->sequence = plan->version->sequence;
    self->run_count = plan->inputs.run_count;
    self->run_ids = malloc(self->run_count * sizeof *self->run_ids);
    if (!self->run_ids)
        return wn_no_memory();
    for (size_t r = 0; r < self->run_count; r++)
        self->run_ids[r] = plan->version->runs[plan->inputs.first_run + r].id;
    qsort(self->run_ids, self->run_count, sizeof *self->run_ids, wn_compare_numbers);
    return wn_buffer_assign(&self->last, plan->inputs.largest);
}

/* Where its input runs are now. Slices may have emptied some, or all. */
static wn_span input_runs(const long_merge *self, const wn_version *version) {
    wn_span runs = {version->count, version->count};
    for (size_t r = 0; r < version->count; r++) {
        if (bsearch(&version->runs[r].id, self->run_ids, self->run_count, sizeof *self->run_ids,
                    wn_compare_numbers))
            runs = (wn_span){wn_min(runs.begin, r), r + 1};
    }
    return runs;
}

/* Does required work until none is left or the time is up, if there have been flushes to make any.
 * A requested merge takes whatever runs there are, so it need not keep other work out of them. */
static winnow_status serve_writers(const long_merge *self, uint64_t deadline) {
    wn_version_set *versions = self->compactor->versions;
    winnow_status status;
    bool worked;
    do {
        planning job;
        status = begin_planning(&job, versions, false);
        if (!status && job.version->sequence > self->sequence)
            status = wn_pick_above(versions->config,
                                   self->requested ? job.version->count
                                                   : input_runs(self, job.version).begin,
                                   &job.plan);
        worked = !status && job.plan.action;
        if (worked)
            status = carry_out(
                (long_merge){self->compactor, self->occasion, .cancel = self->cancel}, &job);
        end_planning(&job);
        if (worked && !status)
            self->occasion.step_done(self->occasion.scheduler);
    } while (worked && !status && wn_now() < deadline);
    return status;
}

static winnow_status plan_the_rest(const long_merge *self, planning *job) {
    winnow_status status = begin_planning(job, self->compactor->versions, false);
    if (status)
        return status;
    const wn_order *order = self->compactor->versions->tables->order;
    winnow_slice next = wn_buffer_slice(&self->next);
    winnow_slice last = wn_buffer_slice(&self->last);
    wn_bounds bounds = {&next, self->requested ? self->requested->to : NULL};
    if (wn_compare(order, next, last) > 0 || wn_beyond(order, next, bounds))
        return WINNOW_OK;
    wn_pick_range(self->requested ? (wn_span){0, job->version->count}
                                  : input_runs(self, job->version),
                  bounds, &last, &job->plan);
    if (!job->plan.action)
        return WINNOW_OK;
    wn_plan_cut_before(&job->plan, next);
    job->plan.reason = self->reason;
    job->plan.for_seeks = self->for_seeks;
    if (!self->requested)
        job->plan.level = self->level;
    return WINNOW_OK;
}

/* Replaces `job` by each slice in turn. After a failure in one, that is what it holds. */
static winnow_status merge_in_slices(long_merge *self, planning *job) {
    wn_plan *plan = &job->plan;
    /* At least two tables, even if not quite full, because each slice leaves one short table. */
    uint64_t least_bytes = self->compactor->versions->config->table_size * 3 / 2;
    /* Writers could add keys ahead of it for ever, so the number of slices has a limit. */
    uint64_t cuts_left = 2 * plan->inputs.totals.tables;
    winnow_status status = remember_plan(self, plan);
    while (!status && plan->action) {
        uint64_t start = wn_now();
        if (cuts_left-- > 0)
            status = wn_plan_cut_after(plan, least_bytes,
                                       self->requested ? COST_RATIO_ON_REQUEST : COST_RATIO);
        if (!status)
            status = wn_execute(self->compactor, plan, self->cancel);
        if (status || !plan->cut_after || (self->cancel && atomic_load(self->cancel)))
            break;
        status = wn_buffer_assign(&self->next, plan->to);
        end_planning(job);
        if (status)
            break;
        self->occasion.step_done(self->occasion.scheduler);
        /* Writers get as much time as the slice took, so neither they nor the merge can starve. */
        uint64_t now = wn_now();
        status = serve_writers(self, now + (now - start));
        if (!status)
            status = plan_the_rest(self, job);
    }
    free(self->run_ids);
    winnow_buffer_free(&self->next);
    winnow_buffer_free(&self->last);
    return status;
}

/* Executes the plan, in slices if it is long. `self` needs only its first four fields. */
static winnow_status carry_out(long_merge self, planning *job) {
    return self.requested || is_long(self.compactor->versions->config, &job->plan)
               ? merge_in_slices(&self, job)
               : wn_execute(self.compactor, &job->plan, self.cancel);
}

/* ---- The jobs ---- */

winnow_status wn_compact_range(wn_compactor *compactor, wn_occasion occasion, wn_bounds bounds) {
    planning job;
    winnow_status status = begin_planning(&job, compactor->versions, false);
    if (!status)
        wn_pick_range((wn_span){0, job.version->count}, bounds, NULL, &job.plan);
    if (job.plan.action)
        status = carry_out((long_merge){compactor, occasion, .requested = &bounds}, &job);
    end_planning(&job);
    return status;
}

winnow_status wn_drop_deleted_tables(wn_compactor *compactor) {
    wn_version_set *versions = compactor->versions;
    winnow_status status = WINNOW_OK;
    for (bool dropped = true; dropped && !status;) {
        planning job;
        status = begin_planning(&job, versions, true);
        if (!status)
            wn_pick_hidden_tables(job.snapshots, &job.plan);
        if (!status)
            wn_pick_expired_tables(job.snapshots, &job.plan);
        dropped = job.plan.action != WN_PLAN_NOTHING;
        /* The deletes must outlast a power cut if the tables do not. */
        if (dropped)
            status = wn_wal_sync(versions->wal, atomic_load(&versions->wal->written));
        if (dropped && !status)
            status = wn_execute(compactor, &job.plan, NULL);
        end_planning(&job);
        (void)wn_version_set_purge(versions);
    }
    return status;
}

static bool is_optional_work_paused(const wn_compactor *compactor) {
    return atomic_load(&compactor->optional_work_failed_in) ==
           atomic_load(&compactor->versions->durable_generation);
}

/* Optional work never stops writes. If a table was to blame, the pickers now leave it alone. After
 * any other failure, such as a full disk, all optional work waits until the tree has changed. */
static void give_up_optional_job(wn_compactor *compactor, winnow_status status,
                                 bool table_to_blame) {
    wn_log_failure(&compactor->versions->config->logger, status);
    if (!table_to_blame)
        atomic_store(&compactor->optional_work_failed_in,
                     atomic_load(&compactor->versions->durable_generation));
}

static winnow_status try_compaction(wn_compactor *compactor, wn_occasion occasion,
                                    wn_work_left *left) {
    const wn_config *config = compactor->versions->config;
    bool paused = is_optional_work_paused(compactor);
    planning job;
    wn_plan *plan = &job.plan;
    winnow_status status = begin_planning(&job, compactor->versions, false);
    if (!status)
        status = wn_pick(config, job.snapshots, paused, plan);
    if (!status && !plan->action && !paused && occasion.activity != WN_WHILE_CLOSING)
        wn_pick_for_seeks(config, plan);
    if (job.snapshots.count > 0)
        *left = WN_NO_WORK_FOR_NOW;

    bool merges = plan->action == WN_PLAN_MERGE;
    bool required = plan->required;
    bool outlasts_close = merges && plan->inputs.totals.bytes > SHORT_COMPACTION;
    if (!status && plan->action && !(outlasts_close && occasion.activity == WN_WHILE_CLOSING)) {
        *left = WN_MORE_WORK;
        const atomic_bool *cancel = outlasts_close ? occasion.closing : NULL;
        status = carry_out((long_merge){compactor, occasion, .cancel = cancel}, &job);
        if (status && !required) {
            give_up_optional_job(compactor, status, merges && wn_plan_has_unreadable_input(plan));
            status = WINNOW_OK;
        }
    }
    end_planning(&job);
    return status;
}

/* Returns whether it read a table. A failure is only logged. */
static bool try_survey(wn_version_set *versions) {
    if (versions->config->compaction == WN_NO_COMPACTION)
        return false;
    bool surveyed;
    wn_version *version = wn_version_set_version(versions);
    wn_log_failure(&versions->config->logger, wn_survey_next_table(version, &surveyed));
    wn_version_release(version);
    return surveyed;
}

winnow_status wn_do_background_job(wn_compactor *compactor, wn_occasion occasion,
                                   wn_work_left *left) {
    wn_budget_weigh(compactor->budget);
    *left = WN_NO_WORK;
    winnow_status status = try_compaction(compactor, occasion, left);
    if (status || *left == WN_MORE_WORK || occasion.activity == WN_WHILE_CLOSING ||
        is_optional_work_paused(compactor))
        return status;
    wn_rebuild_outcome rebuild;
    status =
        wn_budget_rebuild_next(compactor->budget, occasion.activity == WN_WHILE_WRITING, &rebuild);
    if (status)
        give_up_optional_job(compactor, status, false);
    if (rebuild != WN_NO_REBUILD_NEEDED)
        *left = rebuild == WN_REBUILD_TRIED ? WN_MORE_WORK : WN_NO_WORK_FOR_NOW;
    if (!status && *left != WN_MORE_WORK && try_survey(compactor->versions))
        *left = WN_MORE_WORK;
    return WINNOW_OK;
}
