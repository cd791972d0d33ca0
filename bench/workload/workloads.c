/* What each workload does: db_bench's under its names, YCSB's core workloads A to F, and the
 * patterns. */
#include "workload/workloads.h"

#include "workload/service.h"

#include <pthread.h>

enum {
    BATCH_KEYS = 1000,
    MULTI_GET_KEYS = 64,
    SEEK_ENTRIES = 10,
    KEYS_PER_HOT_KEY = 30,
    YCSB_MAX_SCAN = 100,
    KEYS_PER_SYNCED_PUT = 1000, /* as in db_bench */
    MIN_SYNCED_PUTS = 100,
    MAX_SYNCED_PUTS = 5000,
    READ_TIMING_PERIOD = 17 /* two clock readings can cost a fifth of a rejected get */
};

typedef enum {
    FILLS,       /* every key, into an empty database, until it has settled */
    FILLS_APART, /* a few keys, into a database of its own */
    OVERWRITES,  /* as many puts as there are keys, until the database has settled */
    READS,
    READS_BESIDE_WRITER,
    MIXES,
    PATTERN /* in a database of its own */
} workload_role;

/* A thread's part of a stage: the operations numbered [first, last). */
typedef struct {
    workbench bench;
    const workload_plan *plan;
    random_source *random;
    uint64_t slots, operations, first, last;
} shift;

struct workload {
    const char *name;
    void (*work)(shift *part);
    workload_role role;
    double reads_factor; /* its operations for each of --reads; 0: one for each key */
    unsigned key_kind;   /* of the keys that it gets */
    bool warms_itself;   /* its warm-up is as long as its work, to fill the cache */
    const char *single_gets;
    struct {
        unsigned update, insert, modify, scan; /* in percent; the rest are gets */
        bool latest;                           /* the popular keys are the newest */
    } mix;
    pattern *pattern;
    engine_mode mode;
};

/* The slot that a random fill writes as its `index`th. */
static uint64_t shuffled(const shift *part, uint64_t index) {
    return random_permute(index, part->slots, part->plan->seed);
}

static uint64_t uniform_key(const shift *part, unsigned kind) {
    return key_number(random_below(part->random, part->slots), kind);
}

/* ---- db_bench ---- */

static void fill_in_order(shift *part) {
    for (uint64_t i = part->first; i < part->last; i++) {
        operate_put(&part->bench, key_number(i, KEY_LOADED), false);
    }
}

static void fill_shuffled(shift *part) {
    const bool sync = part->plan->kind->role == FILLS_APART;
    for (uint64_t i = part->first; i < part->last; i++) {
        operate_put(&part->bench, key_number(shuffled(part, i), KEY_LOADED), sync);
    }
}

static void fill_in_batches(shift *part) {
    uint64_t numbers[BATCH_KEYS];
    for (uint64_t i = part->first; i < part->last;) {
        size_t count = 0;
        while (count < BATCH_KEYS && i < part->last) {
            numbers[count++] = key_number(shuffled(part, i++), KEY_LOADED);
        }
        operate_put_batch(&part->bench, numbers, count);
    }
}

static void overwrite(shift *part) {
    for (uint64_t i = part->first; i < part->last; i++) {
        operate_put(&part->bench, uniform_key(part, KEY_LOADED), false);
    }
}

static void get_singly(shift *part) {
    for (uint64_t i = part->first; i < part->last; i++) {
        operate_get(&part->bench, uniform_key(part, part->plan->kind->key_kind));
    }
}

/* Ranks by popularity are scattered over the keys, and have nothing to do with a key's age. */
static void get_by_rank(shift *part, uint64_t rank) {
    const uint64_t slot = random_permute(rank, part->slots, part->plan->seed + 1);
    operate_get(&part->bench, key_number(slot, KEY_LOADED));
}

static void get_hot(shift *part) {
    for (uint64_t i = part->first; i < part->last; i++) {
        get_by_rank(part, random_below(part->random, (part->slots - 1) / KEYS_PER_HOT_KEY + 1));
    }
}

static void get_by_zipf(shift *part) {
    const zipfian law = zipfian_over(part->slots, ZIPFIAN_EXPONENT);
    for (uint64_t i = part->first; i < part->last; i++) {
        get_by_rank(part, zipfian_next(&law, part->random));
    }
}

static void get_in_sets(shift *part) {
    uint64_t numbers[MULTI_GET_KEYS];
    for (uint64_t i = part->first; i < part->last;) {
        size_t count = 0;
        for (; count < MULTI_GET_KEYS && i < part->last; i++) {
            numbers[count++] = uniform_key(part, part->plan->kind->key_kind);
        }
        operate_multi_get(&part->bench, numbers, count);
    }
}

static void seek(shift *part) {
    for (uint64_t i = part->first; i < part->last; i++) {
        operate_seek(&part->bench, random_below(part->random, part->slots), SEEK_ENTRIES);
    }
}

static void put_and_seek(shift *part) {
    for (uint64_t i = part->first; i < part->last; i++) {
        operate_put(&part->bench, uniform_key(part, KEY_LOADED), false);
        operate_seek(&part->bench, random_below(part->random, part->slots), SEEK_ENTRIES);
    }
}

static void scan(shift *part) {
    operate_scan(&part->bench, part->first, part->last);
}

/* ---- YCSB ---- */

/* Keys in the order they were written: the fill's, then the inserted ones, scattered among them.
 * Once every slot has one, inserts write the same keys again. */
static uint64_t nth_key(const shift *part, uint64_t age) {
    return key_number(shuffled(part, age % part->slots),
                      age < part->slots ? KEY_LOADED : KEY_INSERTED);
}

/* One at a time, so that every insert below the ledger's count has returned and may be read. */
static void insert(shift *part) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    atomic_uint_fast64_t *inserts = &part->bench.book->inserts;
    pthread_mutex_lock(&turn);
    operate_put(&part->bench, nth_key(part, part->slots + atomic_load(inserts)), false);
    atomic_fetch_add(inserts, 1);
    pthread_mutex_unlock(&turn);
}

static uint64_t keys_written(const shift *part) {
    return part->slots + atomic_load(&part->bench.book->inserts);
}

/* As in YCSB, the draw leaves room for twice the inserts expected, so that a key's popularity stays
 * the same as the database grows, and is repeated if it names a key that is not yet written. */
static uint64_t popular_key(const shift *part, const zipfian *recency) {
    const workload *kind = part->plan->kind;
    if (kind->mix.latest) {
        return nth_key(part, keys_written(part) - 1 - zipfian_next(recency, part->random));
    }
    const uint64_t room = part->slots + 2 * part->operations * kind->mix.insert / 100;
    for (;;) {
        const uint64_t age = scrambled_zipfian_next(room, part->random);
        if (age < keys_written(part)) {
            return nth_key(part, age);
        }
    }
}

static void mix(shift *part) {
    const workload *kind = part->plan->kind;
    const unsigned inserts = kind->mix.insert;
    const unsigned updates = inserts + kind->mix.update;
    const unsigned modifies = updates + kind->mix.modify;
    const unsigned scans = modifies + kind->mix.scan;
    const zipfian law = zipfian_over(part->slots, ZIPFIAN_EXPONENT);
    for (uint64_t i = part->first; i < part->last; i++) {
        const uint64_t draw = random_below(part->random, 100);
        if (draw < inserts) {
            insert(part);
        } else if (draw < updates) {
            operate_put(&part->bench, popular_key(part, &law), false);
        } else if (draw < modifies) {
            operate_read_modify_write(&part->bench, popular_key(part, &law));
        } else if (draw < scans) {
            const uint64_t length = 1 + random_below(part->random, YCSB_MAX_SCAN);
            operate_seek(&part->bench, popular_key(part, &law) / KEYS_PER_SLOT, length);
        } else {
            operate_get(&part->bench, popular_key(part, &law));
        }
    }
}

/* ---- The table, and its stages ---- */

static void follow_pattern(shift *part) {
    part->bench.self->done.live_bytes =
        part->plan->kind->pattern(&part->bench, part->first, part->last);
}

static const workload workloads[] = {
    {"fillsync", fill_shuffled, .role = FILLS_APART},
    {"fillseq", fill_in_order, .role = FILLS},
    {"fillbatch", fill_in_batches, .role = FILLS},
    {"fillrandom", fill_shuffled, .role = FILLS},
    {"readrandom", get_singly, READS, .reads_factor = 1},
    {"readmissing", get_singly, READS, .reads_factor = 5, .key_kind = KEY_ABSENT},
    {"readhot", get_hot, READS, .reads_factor = 5, .warms_itself = true},
    {"readzipf", get_by_zipf, READS, .reads_factor = 5, .warms_itself = true},
    {"multiget", get_in_sets, READS, .reads_factor = 1, .single_gets = "readrandom"},
    {"multigetmissing", get_in_sets, READS, .reads_factor = 5, .key_kind = KEY_ABSENT,
     .single_gets = "readmissing"},
    {"seekrandom", seek, READS, .reads_factor = 0.25},
    {"readseq", scan, .role = READS},
    {"ycsb-a", mix, MIXES, .reads_factor = 1, .mix = {.update = 50}},
    {"ycsb-b", mix, MIXES, .reads_factor = 1, .mix = {.update = 5}},
    {"ycsb-c", mix, READS, .reads_factor = 1},
    {"ycsb-d", mix, MIXES, .reads_factor = 1, .mix = {.insert = 5, .latest = true}},
    {"ycsb-e", mix, MIXES, .reads_factor = 0.125, .mix = {.insert = 5, .scan = 95}},
    {"ycsb-f", mix, MIXES, .reads_factor = 1, .mix = {.modify = 50}},
    {"putseek", put_and_seek, MIXES, .reads_factor = 0.5},
    {"overwrite", overwrite, .role = OVERWRITES},
    {"readwhilewriting", get_singly, READS_BESIDE_WRITER, .reads_factor = 1},
    {"queue", follow_pattern, PATTERN, .reads_factor = 0.05, .pattern = pattern_queue},
    {"counters", follow_pattern, PATTERN, .reads_factor = 1, .pattern = pattern_counters},
    {"timeseries", follow_pattern, PATTERN, .pattern = pattern_time_series},
    {"mixedsizes", follow_pattern, PATTERN, .reads_factor = 0.5, .pattern = pattern_mixed_sizes},
    {"longsnapshot", follow_pattern, PATTERN, .pattern = pattern_snapshot},
    {"transfer", follow_pattern, PATTERN, .reads_factor = 1, .pattern = service_transfers,
     .mode = ENGINE_TRANSACTIONS},
    {"transfersync", follow_pattern, PATTERN, .reads_factor = 0.025,
     .pattern = service_synced_transfers, .mode = ENGINE_TRANSACTIONS},
    {"dedup", follow_pattern, PATTERN, .pattern = service_deduplication,
     .mode = ENGINE_TRANSACTIONS},
    {"expiry", follow_pattern, PATTERN, .pattern = service_expiry, .mode = ENGINE_EXPIRY},
};

const char *workload_name(size_t index) {
    return index < sizeof workloads / sizeof *workloads ? workloads[index].name : NULL;
}

const workload *workload_named(const char *name) {
    for (size_t i = 0; workload_name(i) != NULL; i++) {
        if (strcmp(workloads[i].name, name) == 0) {
            return &workloads[i];
        }
    }
    return NULL;
}

bool workload_is_fill(const workload *kind) {
    return kind->role == FILLS;
}

const char *workload_group(const workload *kind) {
    if (kind->role != PATTERN) {
        return "all";
    }
    return kind->mode == ENGINE_PLAIN ? "patterns" : "service";
}

static bool works_apart(const workload *kind) {
    return kind->role == FILLS_APART || kind->role == PATTERN;
}

bool workload_needs_fill(const workload *kind) {
    return kind->role != FILLS && !works_apart(kind);
}

static uint64_t at_most(uint64_t value, uint64_t limit) {
    return value < limit ? value : limit;
}

static uint64_t operation_count(const workload_plan *plan) {
    const uint64_t slots = plan->data.slots;
    if (plan->kind->role == FILLS_APART) {
        const uint64_t puts = at_most(slots / KEYS_PER_SYNCED_PUT, MAX_SYNCED_PUTS);
        return at_most(puts > MIN_SYNCED_PUTS ? puts : MIN_SYNCED_PUTS, slots);
    }
    if (plan->kind->reads_factor == 0) {
        return slots;
    }
    const uint64_t count = (uint64_t)((double)plan->reads * plan->kind->reads_factor);
    return count == 0 ? 1 : at_most(count, plan->kind->role == PATTERN ? slots : count);
}

static shift begin_shift(const workload_plan *plan, worker *self) {
    const uint64_t total = operation_count(plan);
    shift part = {.plan = plan,
                  .random = &self->random,
                  .slots = plan->data.slots,
                  .operations = total,
                  .first = worker_share(total, self->index, self->count),
                  .last = worker_share(total, self->index + 1, self->count)};
    const size_t capacity = plan->kind->work == fill_in_batches ? BATCH_KEYS : MULTI_GET_KEYS;
    workbench_init(&part.bench, self, &plan->data, capacity);
    return part;
}

static void work(const void *plan, worker *self) {
    shift part = begin_shift(plan, self);
    const workload *kind = part.plan->kind;
    if (kind->role == FILLS) {
        atomic_store(&part.bench.book->inserts, 0);
    } else if (works_apart(kind)) {
        part.bench.book = NULL;
    }
    kind->work(&part);
    workbench_deinit(&part.bench);
}

/* Only gets: seeks would have winnow merge its runs before the clock starts. */
static void warm_up(const void *plan, worker *self) {
    shift part = begin_shift(plan, self);
    const zipfian law = zipfian_over(part.slots, ZIPFIAN_EXPONENT);
    const workload *kind = part.plan->kind;
    if (kind->warms_itself && part.plan->warm_up_gets > 0) {
        kind->work(&part);
    }
    for (uint64_t i = 0; !kind->warms_itself && i < part.plan->warm_up_gets; i++) {
        const uint64_t key =
            kind->work == mix ? popular_key(&part, &law) : uniform_key(&part, kind->key_kind);
        operate_get(&part.bench, key);
    }
    workbench_deinit(&part.bench);
}

static void write_beside(const void *plan, worker *self, const atomic_bool *stop) {
    shift part = begin_shift(plan, self);
    do {
        operate_put(&part.bench, uniform_key(&part, KEY_LOADED), false);
    } while (!atomic_load(stop));
    workbench_deinit(&part.bench);
}

static uint64_t live_bytes(const void *context, const void *notes) {
    const workload_plan *plan = context;
    const ledger *book = notes;
    const uint64_t slots = plan->data.slots;
    const uint64_t keys = plan->kind->role == FILLS_APART
                              ? operation_count(plan)
                              : slots + at_most(atomic_load(&book->inserts), slots);
    return keys * (plan->data.key_size + plan->data.value_size);
}

stage workload_stage(const workload_plan *plan, unsigned threads) {
    const workload_role role = plan->kind->role;
    const bool until_settled = role == FILLS || role == OVERWRITES || role == PATTERN;
    const bool fresh = !workload_needs_fill(plan->kind);
    const bool reads_only = role == READS || role == READS_BESIDE_WRITER;
    return (stage){.database = works_apart(plan->kind) ? "apart" : "main",
                   .fresh = fresh,
                   .until_settled = until_settled,
                   .compared_with = plan->kind->single_gets,
                   .mode = plan->kind->mode,
                   .threads = threads,
                   .timing_period = reads_only ? READ_TIMING_PERIOD : 1,
                   .seed = random_mix(plan->seed) + plan->data.generation,
                   .plan = plan,
                   .work = work,
                   .warm_up = fresh || until_settled ? NULL : warm_up,
                   .beside = role == READS_BESIDE_WRITER ? write_beside : NULL,
                   .live_bytes = role == PATTERN ? NULL : live_bytes};
}
