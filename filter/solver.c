/* Splits a budget of bits between groups of filters (Dayan, Athanassoulis and Idreos 2017).
 *
 * The sum of probes times rate is least when one more bit would save the same number of wasted
 * reads in every group; otherwise a bit could move to where it saves more. Give a group the worth
 * log(probes / cells), and a point on the kind's rate curve the depth -log(-slope). Then the
 * condition is that every group sits at depth = its worth + one common level. The curve turns a
 * depth into bits, and a bisection finds the level at which they add up to the budget. */
#include "kind.h"

#include <math.h>
#include <pthread.h>

enum {
    CURVE_BITS = (int)WINNOW_FILTER_MAX_BITS,
    KNOTS = CURVE_BITS + 2,
    TABLE_KINDS = WINNOW_FILTER_RIBBON + 1
};

/* Bits a cell against depth. Both rise, and straight lines join the knots. */
typedef struct {
    bool ready;
    double depth[KNOTS], bits[KNOTS];
} curve;

static double rate_at(const filter_kind *kind, unsigned bits_per_cell) {
    if (kind->smooth_rate != NULL) {
        return kind->smooth_rate(bits_per_cell);
    }
    winnow_filter_prediction large = {.rate = 1};
    winnow_filter_predict(
        WINNOW_FILTER_SPEC(.kind = kind->id, .keys = 1U << 20, .bits_per_key = bits_per_cell),
        &large);
    return large.rate;
}

/* The first bits of some kinds buy almost nothing, and are worth having only for those that
 * follow. So the slope of each step is taken from the curve's lower convex hull. */
static void hull_depths(const double rate[CURVE_BITS + 1], double depth[CURVE_BITS]) {
    for (unsigned from = 0; from < CURVE_BITS;) {
        unsigned best = from + 1;
        double steepest = 0;
        for (unsigned to = from + 1; to <= CURVE_BITS; to++) {
            double fall = (rate[from] - rate[to]) / (to - from);
            if (fall > steepest) {
                steepest = fall;
                best = to;
            }
        }
        for (; from < best; from++) {
            depth[from] = -log(steepest);
        }
    }
}

static void tabulate(const filter_kind *kind, curve *table) {
    /* Along a straight stretch of the hull, bits would jump at one depth. This spreads them. */
    const double least_step = 0.03;
    const double end_step = 0.2;
    double rate[CURVE_BITS + 1] = {1};
    for (unsigned bits = 1; bits <= CURVE_BITS; bits++) {
        rate[bits] = rate_at(kind, bits);
    }
    hull_depths(rate, table->depth + 1);
    table->depth[0] = table->depth[1] - end_step;
    for (unsigned knot = 1; knot <= CURVE_BITS; knot++) {
        table->depth[knot] = fmax(table->depth[knot], table->depth[knot - 1] + least_step);
        table->bits[knot] = knot - 0.5;
    }
    table->depth[KNOTS - 1] = table->depth[KNOTS - 2] + end_step;
    table->bits[KNOTS - 1] = CURVE_BITS;
    table->ready = true;
}

static const curve *curve_of(const filter_kind *kind) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static curve tables[TABLE_KINDS];
    curve *table = &tables[kind->id];
    pthread_mutex_lock(&lock);
    if (!table->ready) {
        tabulate(kind, table);
    }
    pthread_mutex_unlock(&lock);
    return table;
}

static double bits_at_depth(const curve *table, double depth) {
    if (depth <= table->depth[0]) {
        return 0;
    }
    if (depth >= table->depth[KNOTS - 1]) {
        return CURVE_BITS;
    }
    size_t knot = 0;
    for (size_t span = KNOTS - 1; span > 1; span -= span / 2) {
        knot += table->depth[knot + span / 2] <= depth ? span / 2 : 0;
    }
    double along = (depth - table->depth[knot]) / (table->depth[knot + 1] - table->depth[knot]);
    return table->bits[knot] + along * (table->bits[knot + 1] - table->bits[knot]);
}

/* While it is solved, each group's bits_per_key holds its worth. */
typedef struct {
    const filter_kind *kind;
    const curve *table;
    winnow_filter_group *groups;
    size_t count;
} problem;

/* The logarithms of doubles lie within 750 of zero, so these lie beyond any real worth. */
static const double worth_without_probes = -1600;
static const double level_limit = 1800;

static double cells_per_key(const problem *task, const winnow_filter_group *group) {
    if (task->kind->cells_per_key == NULL) {
        return 1;
    }
    return task->kind->cells_per_key(fmax(1, group->keys / fmax(1, group->filters)));
}

static double worth_of(const problem *task, const winnow_filter_group *group) {
    if (group->probes == 0 || group->keys == 0) {
        return worth_without_probes;
    }
    return log(group->probes) - log(group->keys) - log(cells_per_key(task, group));
}

static double bits_at_level(const problem *task, const winnow_filter_group *group, double level) {
    double per_cell = bits_at_depth(task->table, group->bits_per_key + level);
    if (per_cell == 0 || group->keys == 0) {
        return 0;
    }
    return fmin(per_cell * cells_per_key(task, group), WINNOW_FILTER_MAX_BITS);
}

typedef struct {
    double level, spent;
} trial;

static trial try_level(const problem *task, double level) {
    double spent = 0;
    for (size_t i = 0; i < task->count; i++) {
        spent += task->groups[i].keys * bits_at_level(task, &task->groups[i], level);
    }
    return (trial){level, spent};
}

static void spend(const problem *task, double total_bits) {
    trial under = {-level_limit, 0};
    trial over = try_level(task, level_limit);
    while (over.level - under.level > 0.002) {
        trial middle = try_level(task, (under.level + over.level) / 2);
        if (middle.spent <= total_bits) {
            under = middle;
        } else {
            over = middle;
        }
    }
    /* A blend of the two nearest answers spends the budget exactly. */
    double gap = over.spent - under.spent;
    double along = gap > 0 ? fmin(1, (total_bits - under.spent) / gap) : 0;
    for (size_t i = 0; i < task->count; i++) {
        winnow_filter_group *group = &task->groups[i];
        double fewer = bits_at_level(task, group, under.level);
        double more = bits_at_level(task, group, over.level);
        group->bits_per_key = fmin(fewer + along * (more - fewer), WINNOW_FILTER_MAX_BITS);
    }
}

static bool is_amount(double value) {
    return isfinite(value) && value >= 0;
}

winnow_filter_status winnow_filter_solve(winnow_filter_kind kind, double total_bits,
                                         winnow_filter_group *groups, size_t count) {
    const filter_kind *found = winnow_kind_find(kind);
    bool valid = found != NULL && is_amount(total_bits) && (groups != NULL || count == 0);
    for (size_t i = 0; valid && i < count; i++) {
        valid = is_amount(groups[i].keys) && is_amount(groups[i].filters) &&
                is_amount(groups[i].probes);
    }
    if (!valid) {
        return WINNOW_FILTER_INVALID;
    }
    if (kind > WINNOW_FILTER_RIBBON) {
        return WINNOW_FILTER_UNSUPPORTED;
    }
    if (kind == WINNOW_FILTER_NONE) {
        for (size_t i = 0; i < count; i++) {
            groups[i].bits_per_key = 0;
        }
        return WINNOW_FILTER_OK;
    }
    problem task = {.kind = found, .table = curve_of(found), .groups = groups, .count = count};
    for (size_t i = 0; i < count; i++) {
        groups[i].bits_per_key = worth_of(&task, &groups[i]);
    }
    spend(&task, total_bits);
    return WINNOW_FILTER_OK;
}
