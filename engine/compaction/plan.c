#include "compaction/plan.h"

#include <stdlib.h>

winnow_status wn_plan_init(wn_plan *plan, const wn_version *version) {
    *plan =
        (wn_plan){.version = version, .inputs.spans = calloc(version->count + 1, sizeof(wn_span))};
    return plan->inputs.spans ? WINNOW_OK : wn_no_memory();
}

void wn_plan_deinit(wn_plan *plan) {
    free(plan->inputs.spans);
    *plan = (wn_plan){0};
}

static const wn_run *run_of(const wn_plan *plan, size_t index) {
    return plan->version->runs[plan->inputs.first_run + index].run;
}

static const wn_order *order_of(const wn_plan *plan) {
    return run_of(plan, 0)->largest_keys.order;
}

static void count_input(wn_plan *plan, wn_table_ref ref) {
    const wn_table_meta *table = &ref.table->meta;
    bool first = plan->inputs.totals.tables == 0;
    if (first || wn_compare(order_of(plan), table->smallest, plan->inputs.smallest) < 0)
        plan->inputs.smallest = table->smallest;
    if (first || wn_compare(order_of(plan), table->largest, plan->inputs.largest) > 0)
        plan->inputs.largest = table->largest;
    wn_totals_add_table(&plan->inputs.totals, ref);
}

static void add_run(wn_plan *plan, wn_span span) {
    wn_leveled_run added = plan->version->runs[wn_selection_end(&plan->inputs)];
    for (size_t i = span.begin; i < span.end; i++)
        count_input(plan, added.run->tables[i]);
    plan->inputs.spans[plan->inputs.run_count++] = span;
    plan->level = added.level;
}

void wn_plan_start(wn_plan *plan, size_t run, wn_span span, const char *reason) {
    *plan = (wn_plan){.version = plan->version,
                      .action = WN_PLAN_MERGE,
                      .reason = reason,
                      .inputs = {.first_run = run, .spans = plan->inputs.spans}};
    add_run(plan, span);
}

void wn_plan_start_whole(wn_plan *plan, size_t first_run, size_t run_count, const char *reason) {
    wn_plan_start(plan, first_run, wn_whole_run(plan->version->runs[first_run].run), reason);
    while (plan->inputs.run_count < run_count)
        add_run(plan, wn_whole_run(run_of(plan, plan->inputs.run_count)));
}

void wn_plan_descend(wn_plan *plan, wn_span also) {
    wn_span span = also;
    if (plan->inputs.totals.tables > 0) {
        span = wn_run_touching(run_of(plan, plan->inputs.run_count), plan->inputs.smallest,
                               plan->inputs.largest);
        if (also.begin < also.end)
            span = (wn_span){wn_min(span.begin, also.begin), wn_max(span.end, also.end)};
    }
    add_run(plan, span);
}

void wn_plan_absorb_neighbours(wn_plan *plan, uint64_t size) {
    const wn_run *run = run_of(plan, plan->inputs.run_count - 1);
    wn_span *span = &plan->inputs.spans[plan->inputs.run_count - 1];
    if (span->begin > 0 && run->tables[span->begin - 1].table->meta.size < size)
        count_input(plan, run->tables[--span->begin]);
    if (span->end < run->count && run->tables[span->end].table->meta.size < size)
        count_input(plan, run->tables[span->end++]);
}

bool wn_plan_has_unreadable_input(const wn_plan *plan) {
    for (size_t r = 0; r < plan->inputs.run_count; r++) {
        for (size_t i = plan->inputs.spans[r].begin; i < plan->inputs.spans[r].end; i++) {
            if (atomic_load(&run_of(plan, r)->tables[i].table->stats.unreadable))
                return true;
        }
    }
    return false;
}

static int by_smallest_key(const void *left, const void *right) {
    const wn_table *a = ((const wn_table_ref *)left)->table;
    const wn_table *b = ((const wn_table_ref *)right)->table;
    return wn_compare(a->env->order, a->meta.smallest, b->meta.smallest);
}

winnow_status wn_plan_sorted_inputs(const wn_plan *plan, wn_table_ref **inputs) {
    wn_table_ref *tables = calloc(plan->inputs.totals.tables, sizeof *tables);
    if (!tables)
        return wn_no_memory();
    size_t count = 0;
    for (size_t r = 0; r < plan->inputs.run_count; r++) {
        for (size_t i = plan->inputs.spans[r].begin; i < plan->inputs.spans[r].end; i++)
            tables[count++] = run_of(plan, r)->tables[i];
    }
    qsort(tables, count, sizeof *tables, by_smallest_key);
    *inputs = tables;
    return WINNOW_OK;
}

winnow_status wn_plan_try_move(wn_plan *plan) {
    wn_table_ref *inputs;
    winnow_status status = wn_plan_sorted_inputs(plan, &inputs);
    if (status)
        return status;
    bool apart = true;
    for (size_t i = 1; i < plan->inputs.totals.tables && apart; i++)
        apart = wn_compare(order_of(plan), inputs[i - 1].table->meta.largest,
                           inputs[i].table->meta.smallest) < 0;
    if (apart)
        plan->action = WN_PLAN_MOVE;
    free(inputs);
    return WINNOW_OK;
}

/* ---- Slices ---- */

/* Lets go of the inputs that lie outside the slice. */
static void narrow(wn_plan *plan) {
    plan->inputs.totals = (wn_totals){0};
    for (size_t r = 0; r < plan->inputs.run_count; r++) {
        wn_span within = wn_run_within(run_of(plan, r), wn_plan_bounds(plan));
        wn_span *span = &plan->inputs.spans[r];
        span->begin = wn_min(wn_max(span->begin, within.begin), span->end);
        span->end = wn_max(wn_min(span->end, within.end), span->begin);
        for (size_t i = span->begin; i < span->end; i++)
            count_input(plan, run_of(plan, r)->tables[i]);
    }
}

void wn_plan_cut_before(wn_plan *plan, winnow_slice from) {
    plan->cut_before = true;
    plan->from = from;
    narrow(plan);
}

/* The bytes from `key` on, in the inputs that begin before it. */
static uint64_t remainders_at(const wn_plan *plan, winnow_slice key) {
    uint64_t bytes = 0;
    for (size_t r = 0; r < plan->inputs.run_count; r++) {
        const wn_run *run = run_of(plan, r);
        size_t i = wn_fences_find(&run->largest_keys, key);
        if (i >= plan->inputs.spans[r].begin && i < plan->inputs.spans[r].end &&
            wn_compare(order_of(plan), run->tables[i].table->meta.smallest, key) < 0)
            bytes += wn_table_bytes_within(run->tables[i].table, (wn_bounds){&key, NULL});
    }
    return bytes;
}

winnow_status wn_plan_cut_after(wn_plan *plan, uint64_t least_bytes, uint64_t cost_ratio) {
    wn_table_ref *inputs;
    winnow_status status = wn_plan_sorted_inputs(plan, &inputs);
    if (status)
        return status;
    wn_totals all = plan->inputs.totals;
    uint64_t begun = 0;
    for (size_t i = 1; i < all.tables && !plan->cut_after; i++) {
        const wn_table_meta *previous = &inputs[i - 1].table->meta;
        winnow_slice key = inputs[i].table->meta.smallest;
        begun += previous->size;
        if (begun < least_bytes || wn_compare(order_of(plan), key, previous->smallest) <= 0 ||
            (plan->cut_before && wn_compare(order_of(plan), key, plan->from) <= 0))
            continue;
        uint64_t remainders = remainders_at(plan, key);
        uint64_t slice = begun - remainders;
        if (all.bytes - slice < slice / 4)
            break;
        if (slice >= least_bytes && slice >= cost_ratio * remainders) {
            plan->cut_after = true;
            plan->to = key;
            narrow(plan);
        }
    }
    free(inputs);
    return WINNOW_OK;
}
