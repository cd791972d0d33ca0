/* Seeded random calls, under each pairing of comparator and filter policy. */
#include "orders.h"
#include "transcript.h"

#include "support/test.h"

#include <stdio.h>

enum {
    STEPS = 6000,
    SLOTS = 3
};

typedef struct {
    char bytes[1500];
    size_t size;
} text;

typedef struct {
    uint64_t random;
    const char *name;
    leveldb_options_t *options;
    leveldb_t *db;
    leveldb_writebatch_t *batch;
    const leveldb_snapshot_t *snapshots[SLOTS]; /* NULL where there is none */
    leveldb_iterator_t *iterators[SLOTS];
    char *error;
} client;

static size_t below(client *s, size_t bound) {
    return test_random(&s->random) % bound;
}

/* Few enough to collide, with the empty key, both cases, NUL and high bytes among them. */
static text random_key(client *s) {
    static const char alphabet[] = {'\0', 'a', 'A', 'b', 'B', '\x80', '\xff'};
    text key = {.size = below(s, 50) == 0 ? 0 : 2 + below(s, 3)};
    for (size_t i = 0; i < key.size; i++)
        key.bytes[i] = alphabet[below(s, sizeof alphabet)];
    return key;
}

static text random_value(client *s) {
    text value = {.size = below(s, 10) == 0 ? 0 : below(s, sizeof value.bytes)};
    for (size_t i = 0; i < value.size; i++)
        value.bytes[i] = (char)(i % 2 ? below(s, 256) : 0);
    return value;
}

static leveldb_readoptions_t *random_reading(client *s) {
    leveldb_readoptions_t *options = leveldb_readoptions_create();
    leveldb_readoptions_set_verify_checksums(options, below(s, 2));
    leveldb_readoptions_set_fill_cache(options, below(s, 2));
    leveldb_readoptions_set_snapshot(options, s->snapshots[below(s, SLOTS)]);
    if (below(s, 2))
        leveldb_readoptions_set_snapshot(options, NULL);
    return options;
}

static void write_one(client *s) {
    text key = random_key(s);
    text value = random_value(s);
    leveldb_writeoptions_set_sync(writing, below(s, 200) == 0);
    if (below(s, 4) == 0)
        leveldb_delete(s->db, writing, key.bytes, key.size, &s->error);
    else
        leveldb_put(s->db, writing, key.bytes, key.size, value.bytes, value.size, &s->error);
    show_error("write", &s->error);
}

/* The batch is not always cleared, so it is also written twice and added to after a write. */
static void write_batch(client *s) {
    leveldb_writebatch_t *more = leveldb_writebatch_create();
    for (size_t count = below(s, 6); count > 0; count--) {
        text key = random_key(s);
        text value = random_value(s);
        leveldb_writebatch_t *batch = below(s, 2) ? more : s->batch;
        if (below(s, 3) == 0)
            leveldb_writebatch_delete(batch, key.bytes, key.size);
        else
            leveldb_writebatch_put(batch, key.bytes, key.size, value.bytes, value.size);
    }
    leveldb_writebatch_append(s->batch, more);
    leveldb_writebatch_destroy(more);
    show_batch(s->batch);
    leveldb_write(s->db, writing, s->batch, &s->error);
    show_error("write batch", &s->error);
    if (below(s, 3) > 0)
        leveldb_writebatch_clear(s->batch);
}

static void get_one(client *s) {
    leveldb_readoptions_t *options = random_reading(s);
    text key = random_key(s);
    show_get(s->db, options, key.bytes, key.size);
    leveldb_readoptions_destroy(options);
}

static void toggle_snapshot(client *s, size_t slot) {
    if (s->snapshots[slot])
        leveldb_release_snapshot(s->db, s->snapshots[slot]);
    s->snapshots[slot] = s->snapshots[slot] ? NULL : leveldb_create_snapshot(s->db);
}

static void toggle_iterator(client *s, size_t slot) {
    if (s->iterators[slot]) {
        leveldb_iter_destroy(s->iterators[slot]);
        s->iterators[slot] = NULL;
        return;
    }
    leveldb_readoptions_t *options = random_reading(s);
    s->iterators[slot] = leveldb_create_iterator(s->db, options);
    leveldb_readoptions_destroy(options);
    show_position("new", s->iterators[slot]);
}

static void move_iterator(client *s, leveldb_iterator_t *iterator) {
    static const struct {
        const char *name;
        void (*move)(leveldb_iterator_t *);
    } moves[] = {{"first", leveldb_iter_seek_to_first},
                 {"last", leveldb_iter_seek_to_last},
                 {"next", leveldb_iter_next},
                 {"prev", leveldb_iter_prev}};

    size_t choice = leveldb_iter_valid(iterator) && below(s, 4) > 0 ? 2 + below(s, 2) : below(s, 2);
    if (choice < 2 && below(s, 3) > 0) {
        text key = random_key(s);
        leveldb_iter_seek(iterator, key.bytes, key.size);
        show_position("seek", iterator);
    } else {
        moves[choice].move(iterator);
        show_position(moves[choice].name, iterator);
    }
}

static void compact_some(client *s) {
    text from = random_key(s);
    text to = random_key(s);
    const char *start = below(s, 3) ? from.bytes : NULL;
    const char *limit = below(s, 3) ? to.bytes : NULL;
    leveldb_compact_range(s->db, start, from.size, limit, to.size);
}

static void close_database(client *s) {
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (s->iterators[slot])
            toggle_iterator(s, slot);
        if (s->snapshots[slot])
            toggle_snapshot(s, slot);
    }
    leveldb_close(s->db);
}

static void step(client *s) {
    size_t slot = below(s, SLOTS);
    size_t roll = below(s, 1000);
    if (roll < 300) {
        write_one(s);
    } else if (roll < 360) {
        write_batch(s);
    } else if (roll < 620) {
        get_one(s);
    } else if (roll < 640) {
        toggle_snapshot(s, slot);
    } else if (roll < 660) {
        toggle_iterator(s, slot);
    } else if (roll < 662) {
        compact_some(s);
    } else if (roll < 663) {
        close_database(s);
        s->db = must_open(s->options, s->name);
    } else if (s->iterators[slot]) {
        move_iterator(s, s->iterators[slot]);
    }
}

/* Takes over the comparator and the policy, either of which may be NULL. */
static void play(uint64_t seed, const char *name, leveldb_comparator_t *comparator,
                 leveldb_filterpolicy_t *policy) {
    printf("== %s\n", name);
    client s = {
        .random = seed, .name = name, .options = creating(), .batch = leveldb_writebatch_create()};
    leveldb_cache_t *cache = leveldb_cache_create_lru(below(&s, 3) * 50000);
    if (comparator)
        leveldb_options_set_comparator(s.options, comparator);
    leveldb_options_set_filter_policy(s.options, policy);
    leveldb_options_set_cache(s.options, cache);
    leveldb_options_set_write_buffer_size(s.options, below(&s, 200000));
    leveldb_options_set_compression(s.options, (int)below(&s, 2));
    s.db = must_open(s.options, name);

    for (int i = 0; i < STEPS; i++)
        step(&s);
    show_all(s.db);

    close_database(&s);
    leveldb_writebatch_destroy(s.batch);
    leveldb_options_destroy(s.options);
    leveldb_cache_destroy(cache);
    if (comparator)
        leveldb_comparator_destroy(comparator);
    if (policy)
        leveldb_filterpolicy_destroy(policy);
    printf("%d destructors called\n", orders_destroyed);
}

void play_random(uint64_t seed) {
    play(seed, "plain", NULL, NULL);
    play(seed + 1, "custom-policy", NULL, caseless_policy("salt"));
    play(seed + 2, "reverse-bloom", reverse_comparator(), leveldb_filterpolicy_create_bloom(10));
    play(seed + 3, "caseless", caseless_comparator(), NULL);
    play(seed + 4, "caseless-policy", caseless_comparator(), caseless_policy("salt"));
}
