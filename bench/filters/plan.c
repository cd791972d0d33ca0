/* The flags of `winnow-bench filters`, and the defaults that depend on one another. */
#include "filters/plan.h"

#include "filters/keys.h"
#include "support/result.h"

#include <unistd.h>

const flag filters_flags[] = {
    {"filter", "LIST", NULL, "Kinds (default: all, or those that suit the sweep)"},
    {"bits", "LIST", NULL, "Bits per key (default: 4,8,10,16, or 10 when something else varies)"},
    {"keys", "N", NULL, "Keys in each filter (default: 100000, or 1000 with the weak hash)"},
    {"lookups", "N", "1000000", "Absent keys to probe; up to 10 times more for a low rate"},
    {"sweep", "WHAT", "bits",
     "Vary `bits`, `k`, or `load`: the keys put into a filter of one size"},
    {"hash", "LIST", "xxh3", "`xxh3`, or `weak`: FNV-1a with DJB2"},
    {"key-size", "LIST", "16", "Bytes in a key, from 12"},
    {"value-bits", "V", "8", "Bits in a bloomier value and in a spectral counter"},
    {"large-filter", "LIST", NULL, "Kinds to time also at --large-size (default: classic,blocked)"},
    {"large-size", "SIZE", "128MiB", "Size of those filters; 0 leaves them out"},
    {0}};

const char *const sweep_names[] = {"bits", "k", "load", NULL};
const char *const hash_names[] = {"xxh3", "weak", NULL};

#define KIND(name) (1U << WINNOW_FILTER_##name)
#define BLOOM_KINDS (KIND(CLASSIC) | KIND(BLOCKED) | KIND(SPLIT_BLOCK))
#define SLOT_KINDS (KIND(CUCKOO) | KIND(QUOTIENT))

/* For each sweep, the kinds that it can use and those that it uses unasked. */
static const struct {
    unsigned possible, usual;
} sweep_kinds[] = {
    [SWEEP_BITS] = {~KIND(NONE), ~KIND(NONE)},
    [SWEEP_K] = {KIND(CLASSIC) | KIND(BLOCKED) | KIND(COUNTING) | KIND(COMPRESSED) | KIND(SPECTRAL),
                 KIND(CLASSIC) | KIND(BLOCKED)},
    [SWEEP_LOAD] = {BLOOM_KINDS | SLOT_KINDS | KIND(COUNTING) | KIND(SCALABLE) | KIND(D_LEFT) |
                        KIND(SPECTRAL),
                    KIND(CLASSIC) | KIND(BLOCKED) | SLOT_KINDS | KIND(SCALABLE)},
};

static kind_list kinds_in(unsigned set) {
    kind_list list = {.count = 0};
    for (winnow_filter_kind kind = 0; winnow_filter_kind_name(kind); kind++) {
        if (set >> kind & 1)
            list.kinds[list.count++] = kind;
    }
    return list;
}

static unsigned set_of(const kind_list *list) {
    unsigned set = 0;
    for (size_t i = 0; i < list->count; i++)
        set |= 1U << list->kinds[i];
    return set;
}

static kind_list read_kinds(const invocation *call, const char *name, unsigned possible,
                            unsigned usual) {
    if (!flag_given(call, name))
        return kinds_in(usual);
    const kind_list choices = kinds_in(possible);
    const char *names[MAX_LIST] = {0};
    for (size_t i = 0; i < choices.count; i++)
        names[i] = winnow_filter_kind_name(choices.kinds[i]);
    size_t chosen[MAX_LIST];
    kind_list list = {.count = flag_choices(call, name, names, chosen)};
    for (size_t i = 0; i < list.count; i++)
        list.kinds[i] = choices.kinds[chosen[i]];
    return list;
}

static void read_bits(filters_plan *plan, const invocation *call, bool only_bits_vary) {
    static const double usual[] = {4, 8, 10, 16};
    if (flag_given(call, "bits")) {
        plan->bits_count = flag_reals(call, "bits", 1, WINNOW_FILTER_MAX_BITS, plan->bits);
    } else if (only_bits_vary) {
        for (; plan->bits_count < sizeof usual / sizeof *usual; plan->bits_count++)
            plan->bits[plan->bits_count] = usual[plan->bits_count];
    } else {
        plan->bits[plan->bits_count++] = 10;
    }
}

/* The weak hash harms a short sequence most: along a long one, enough digits change to hide it. */
static uint64_t read_keys(const filters_plan *plan, const invocation *call) {
    if (flag_given(call, "keys"))
        return flag_count(call, "keys", 4, 4000000000);
    for (size_t i = 0; i < plan->hash_count; i++) {
        if (plan->hashes[i] == HASH_WEAK)
            return 1000;
    }
    return 100000;
}

/* Refuses at once what the kernel would otherwise kill halfway. */
static void require_memory(uint64_t keys, const kind_list *kinds, const char *remedy) {
    /* The hashes and the filters; kinds other than Bloom also need room to solve or sort. */
    const double needed = (double)keys * ((set_of(kinds) & ~BLOOM_KINDS ? 56 : 8) +
                                          (double)kinds->count * LARGE_BITS / 8);
    const double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (needed > memory * 0.75)
        die("building filters of %s keys takes about %s, and this machine has %s; %s",
            show_number((double)keys, SHOW_PLAIN).text, show_number(needed, SHOW_SIZE).text,
            show_number(memory, SHOW_SIZE).text, remedy);
}

static void read_large(filters_plan *plan, const invocation *call, bool only_bits_vary) {
    const bool asked = flag_given(call, "large-filter") || flag_given(call, "large-size");
    plan->large_bytes = flag_size(call, "large-size", 0, (uint64_t)64 << 30);
    if (plan->large_bytes == 0 || !(asked || only_bits_vary))
        return;
    if (plan->sweep != SWEEP_BITS)
        die("--large-filter and --large-size do not go with --sweep %s", sweep_names[plan->sweep]);
    if (plan->large_bytes < 4096)
        die("--large-size must be 0, or at least 4KiB");
    const unsigned pair = KIND(CLASSIC) | KIND(BLOCKED);
    plan->large = read_kinds(call, "large-filter", sweep_kinds[SWEEP_BITS].possible,
                             asked ? pair : pair & set_of(&plan->small));
    plan->large_keys = (uint64_t)((double)plan->large_bytes * 8 / LARGE_BITS);
    if (plan->large.count > 0)
        require_memory(plan->large_keys, &plan->large, "give a smaller --large-size, or 0");
}

void filters_plan_read(filters_plan *plan, const invocation *call) {
    *plan = (filters_plan){
        .sweep = (sweep)flag_choice(call, "sweep", sweep_names),
        .seed = seed_of(call),
        .value_bits = flag_count(call, "value-bits", 1, WINNOW_FILTER_MAX_VALUE_BITS),
        .lookups = flag_count(call, "lookups", 1, 4000000000),
    };
    plan->hash_count = flag_choices(call, "hash", hash_names, plan->hashes);
    plan->keys = read_keys(plan, call);
    plan->key_size_count =
        flag_sizes(call, "key-size", MIN_KEY_SIZE, MAX_KEY_SIZE, plan->key_sizes);
    plan->small = read_kinds(call, "filter", sweep_kinds[plan->sweep].possible,
                             sweep_kinds[plan->sweep].usual);
    require_memory(plan->keys * (plan->sweep == SWEEP_LOAD ? MOST_LOAD : 1), &plan->small,
                   "give fewer --keys");
    const bool only_bits_vary =
        plan->sweep == SWEEP_BITS && !flag_given(call, "hash") && !flag_given(call, "key-size");
    read_bits(plan, call, only_bits_vary);
    read_large(plan, call, only_bits_vary);
}
