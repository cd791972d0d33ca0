#include "compaction/plan.h"

#include "base/merge.h"

#include <stdlib.h>

winnow_status wn_plan_init(wn_plan *plan, const wn_version *version) {
    *plan = (wn_plan){.version = version, .spans = calloc(version->count + 1, sizeof(wn_span))};
    return plan->spans ? WINNOW_OK : wn_no_memory();
}

void wn_plan_deinit(wn_plan *plan) {
    free(plan->spans);
    *plan = (wn_plan){0};
}

static const wn_run *run_of(const wn_plan *plan, size_t index) {
    return plan->version->runs[plan->first_run + index].run;
}

static const wn_order *order_of(const wn_plan *plan) {
    return run_of(plan, 0)->largest_keys.order;
}

static void count_input(wn_plan *plan, wn_table_ref ref) {
    const wn_properties *table = &ref.table->properties;
    bool first = plan->inputs.tables == 0;
    if (first || wn_compare(order_of(plan), table->smallest, plan->smallest) < 0)
        plan->smallest = table->smallest;
    if (first || wn_compare(order_of(plan), table->largest, plan->largest) > 0)
        plan->largest = table->largest;
    wn_totals_add_table(&plan->inputs, ref);
}

static void add_run(wn_plan *plan, wn_span span) {
    wn_leveled_run added = plan->version->runs[wn_plan_end(plan)];
    for (size_t i = span.begin; i < span.end; i++)
        count_input(plan, added.run->tables[i]);
    plan->spans[plan->run_count++] = span;
    plan->level = added.level;
}

void wn_plan_start(wn_plan *plan, size_t run, wn_span span, const char *reason) {
    *plan = (wn_plan){.version = plan->version,
                      .action = WN_PLAN_MERGE,
                      .reason = reason,
                      .first_run = run,
                      .spans = plan->spans};
    add_run(plan, span);
}

void wn_plan_start_whole(wn_plan *plan, size_t first_run, size_t run_count, const char *reason) {
    wn_plan_start(plan, first_run, wn_whole_run(plan->version->runs[first_run].run), reason);
    while (plan->run_count < run_count)
        add_run(plan, wn_whole_run(run_of(plan, plan->run_count)));
}

void wn_plan_descend(wn_plan *plan, wn_span also) {
    wn_span span = also;
    if (plan->inputs.tables > 0) {
        span = wn_run_touching(run_of(plan, plan->run_count), plan->smallest, plan->largest);
        if (also.begin < also.end)
            span = (wn_span){wn_min(span.begin, also.begin), wn_max(span.end, also.end)};
    }
    add_run(plan, span);
}

void wn_plan_absorb_neighbours(wn_plan *plan, uint64_t size) {
    const wn_run *run = run_of(plan, plan->run_count - 1);
    wn_span *span = &plan->spans[plan->run_count - 1];
    if (span->begin > 0 && run->tables[span->begin - 1].table->size < size)
        count_input(plan, run->tables[--span->begin]);
    if (span->end < run->count && run->tables[span->end].table->size < size)
        count_input(plan, run->tables[span->end++]);
}

bool wn_plan_has_unreadable_input(const wn_plan *plan) {
    for (size_t r = 0; r < plan->run_count; r++) {
        for (size_t i = plan->spans[r].begin; i < plan->spans[r].end; i++) {
            if (atomic_load(&run_of(plan, r)->tables[i].table->unreadable))
                return true;
        }
    }
    return false;
}

static int by_smallest_key(const void *left, const void *right) {
    const wn_table *a = ((const wn_table_ref *)left)->table;
    const wn_table *b = ((const wn_table_ref *)right)->table;
    return wn_compare(a->env->order, a->properties.smallest, b->properties.smallest);
}

winnow_status wn_plan_sorted_inputs(const wn_plan *plan, wn_table_ref **inputs) {
    wn_table_ref *tables = calloc(plan->inputs.tables, sizeof *tables);
    if (!tables)
        return wn_no_memory();
    size_t count = 0;
    for (size_t r = 0; r < plan->run_count; r++) {
        for (size_t i = plan->spans[r].begin; i < plan->spans[r].end; i++)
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
    for (size_t i = 1; i < plan->inputs.tables && apart; i++)
        apart = wn_compare(order_of(plan), inputs[i - 1].table->properties.largest,
                           inputs[i].table->properties.smallest) < 0;
    if (apart)
        plan->action = WN_PLAN_MOVE;
    free(inputs);
    return WINNOW_OK;
}

winnow_status wn_plan_iterator_open(const wn_plan *plan, wn_iterator **iterator) {
    wn_scan scan = {.read_ahead = wn_read_ahead_for(plan->run_count), .whole = true};
    wn_iterator *merge = NULL;
    winnow_status status = wn_merge_open(order_of(plan), plan->run_count, &merge);
    for (size_t r = 0; r < plan->run_count && !status; r++) {
        if (plan->spans[r].begin == plan->spans[r].end)
            continue;
        wn_iterator *source;
        status = wn_run_iterator_open(run_of(plan, r), plan->spans[r], scan, &source);
        if (!status)
            wn_merge_add(merge, source);
    }
    if (status)
        wn_iterator_close(merge);
    else
        *iterator = merge;
    return status;
}
