#include "memtable/btree.h"

#include <stdlib.h>

enum {
    FANOUT = 15,             /* so that the count and every slot's rank fit one word */
    LEFTMOST_CHILD = FANOUT, /* the child that has no record before it */
    MAX_HEIGHT = 24,
};

struct wn_node {
    _Atomic uint64_t ranks; /* four bits each: the count, then the slots in sorted order */
    uint16_t skip;          /* leading bytes shared by every key that can ever come here */
    uint16_t height;        /* 0 for a leaf */
    uint32_t abbreviations[FANOUT];
    union {
        const wn_packed *records[FANOUT];
        wn_node *next_spare;
    };
};

typedef struct {
    wn_node node;
    _Atomic(wn_node *) children[FANOUT + 1]; /* each holds its slot's record and those after it */
    _Atomic uint64_t newest[FANOUT + 1]; /* no entry in that child has a later sequence number */
} inner_node;

static inner_node *inner(wn_node *node) {
    return (inner_node *)node;
}

static size_t node_size(unsigned height) {
    return height > 0 ? sizeof(inner_node) : sizeof(wn_node);
}

static unsigned count_of(uint64_t ranks) {
    return ranks & 15;
}

static unsigned slot_of(uint64_t ranks, unsigned rank) {
    return ranks >> (4 * (rank + 1)) & 15;
}

/* The child that holds what comes just before the record of this rank. */
static unsigned child_before(uint64_t ranks, unsigned rank) {
    return rank > 0 ? slot_of(ranks, rank - 1) : LEFTMOST_CHILD;
}

static uint32_t abbreviate(const wn_btree *tree, winnow_slice key, size_t skip) {
    return (uint32_t)(wn_abbreviate_key(tree->order, key, skip) >> 32);
}

/* ---- Searching ---- */

/* How many of the node's records sort before `target`. NULL is past them all. */
static unsigned rank_in(const wn_btree *tree, const wn_node *node, uint64_t ranks,
                        const wn_entry *target) {
    unsigned count = count_of(ranks);
    if (!target)
        return count;
    /* Counting needs no order, and has no branch to mispredict. */
    uint32_t wanted = abbreviate(tree, target->key, node->skip);
    unsigned low = 0;
    unsigned high = 0;
    for (unsigned slot = 0; slot < count; slot++) {
        low += node->abbreviations[slot] < wanted;
        high += node->abbreviations[slot] <= wanted;
    }
    while (low < high) {
        unsigned middle = (low + high) / 2;
        wn_entry tied = wn_packed_entry(node->records[slot_of(ranks, middle)]);
        if (wn_entry_before(tree->order, &tied, target))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void prefetch_node(const wn_node *node, unsigned height) {
    wn_prefetch_bytes(node, height > 0 ? offsetof(inner_node, newest) : sizeof(wn_node));
}

/* One node on the way down, with the records that bound it (NULL at the tree's edges). */
typedef struct {
    wn_node *node;
    uint64_t ranks;
    unsigned rank;
    const wn_packed *lower, *upper;
} visit;

struct wn_paths {
    visit of[WN_INSERT_GROUP][MAX_HEIGHT];
    unsigned root_height;
};

/* Searches the node of path[height], and unless that is a leaf, starts path[height - 1]. */
static inline void search_node(const wn_btree *tree, const wn_entry *target, bool to_start,
                               visit *path, unsigned height) {
    visit *at = &path[height];
    wn_node *node = at->node;
    wn_node *child;
    do {
        at->ranks = atomic_load_explicit(&node->ranks, memory_order_acquire);
        at->rank = to_start ? 0 : rank_in(tree, node, at->ranks, target);
        if (height == 0)
            return;
        child = atomic_load_explicit(&inner(node)->children[child_before(at->ranks, at->rank)],
                                     memory_order_acquire);
        /* If the child split meanwhile, this may be the wrong half. */
    } while (atomic_load_explicit(&node->ranks, memory_order_acquire) != at->ranks);

    prefetch_node(child, height - 1);
    visit *below = &path[height - 1];
    *below = (visit){.node = child, .lower = at->lower, .upper = at->upper};
    if (at->rank > 0)
        below->lower = node->records[slot_of(at->ranks, at->rank - 1)];
    if (at->rank < count_of(at->ranks))
        below->upper = node->records[slot_of(at->ranks, at->rank)];
}

/* Starts a path at the root, and returns the root's height. */
static unsigned begin_path(const wn_btree *tree, visit path[MAX_HEIGHT]) {
    wn_node *root = atomic_load_explicit(&tree->root, memory_order_acquire);
    path[root->height] = (visit){.node = root};
    return root->height;
}

static void descend(const wn_btree *tree, const wn_entry *target, bool to_start, visit *path,
                    unsigned height) {
    do
        search_node(tree, target, to_start, path, height);
    while (height-- > 0);
}

static wn_place find_place(const wn_btree *tree, const wn_entry *target, bool to_start) {
    visit path[MAX_HEIGHT];
    descend(tree, target, to_start, path, begin_path(tree, path));
    return (wn_place){path->node, path->ranks, path->rank, count_of(path->ranks), path->upper};
}

wn_place wn_btree_locate(const wn_btree *tree, const wn_entry *target) {
    return find_place(tree, target, false);
}

wn_place wn_btree_start(const wn_btree *tree) {
    return find_place(tree, NULL, true);
}

wn_place wn_btree_end(const wn_btree *tree) {
    return find_place(tree, NULL, false);
}

const wn_packed *wn_place_entry(const wn_place *place, unsigned rank) {
    return place->leaf->records[slot_of(place->ranks, rank)];
}

static bool has_newer(const visit *at, unsigned rank, uint64_t sequence) {
    return atomic_load_explicit(&inner(at->node)->newest[child_before(at->ranks, rank)],
                                memory_order_relaxed) > sequence;
}

/* Goes down into each child that has something newer, and sideways past the others. */
const wn_packed *wn_btree_pass(const wn_btree *tree, const wn_packed *edge, uint64_t sequence,
                               bool forward) {
    visit path[MAX_HEIGHT];
    for (unsigned height = begin_path(tree, path); edge && height > 0;) {
        wn_entry target = wn_packed_entry(edge);
        target.tag -= forward;
        search_node(tree, &target, false, path, height);
        const visit *at = &path[height];
        unsigned last = forward ? count_of(at->ranks) : 0;
        unsigned rank = at->rank;
        while (rank != last && !has_newer(at, rank, sequence))
            rank = forward ? rank + 1 : rank - 1;
        if (!has_newer(at, rank, sequence)) {
            edge = forward ? at->upper : at->lower;
            height = begin_path(tree, path);
        } else if (rank != at->rank) {
            edge = at->node->records[slot_of(at->ranks, forward ? rank - 1 : rank)];
        } else {
            height--;
        }
    }
    return edge;
}

/* ---- Inserting ---- */

typedef struct {
    const wn_packed *record;
    uint32_t abbreviation;
    wn_node *child;
    uint64_t newest; /* in that child */
} item;

/* A record on its way into a node. After a split below, also the halves on either side of it. */
typedef struct {
    const wn_packed *record;
    wn_node *left, *right;
    uint64_t sequence; /* of the entry that is being inserted, which is the newest of all */
} arrival;

static item item_for(const wn_btree *tree, const arrival *incoming, size_t skip) {
    return (item){incoming->record, abbreviate(tree, wn_packed_entry(incoming->record).key, skip),
                  incoming->right, incoming->sequence};
}

static void set_child(wn_node *node, unsigned slot, item content) {
    if (node->height == 0)
        return;
    atomic_store_explicit(&inner(node)->children[slot], content.child, memory_order_relaxed);
    atomic_store_explicit(&inner(node)->newest[slot], content.newest, memory_order_relaxed);
}

static void fill_slot(wn_node *node, unsigned slot, item content) {
    node->abbreviations[slot] = content.abbreviation;
    node->records[slot] = content.record;
    set_child(node, slot, content);
}

static void add_to(const wn_btree *tree, const visit *at, const arrival *incoming) {
    unsigned slot = count_of(at->ranks);
    fill_slot(at->node, slot, item_for(tree, incoming, at->node->skip));

    unsigned shift = 4 * (at->rank + 1);
    uint64_t before = at->ranks & (((uint64_t)1 << shift) - 1);
    uint64_t ranks = ((at->ranks - before) << 4 | (uint64_t)slot << shift | before) + 1;
    atomic_store_explicit(&at->node->ranks, ranks, memory_order_release);
    /* Until this store, readers find the old node, which still holds all that they need. */
    if (incoming->left)
        atomic_store_explicit(&inner(at->node)->children[child_before(at->ranks, at->rank)],
                              incoming->left, memory_order_release);
}

typedef struct {
    unsigned height, skip; /* the items' abbreviations were cut after `skip` bytes */
    item leftmost;
    const item *items;
    unsigned count;
    const wn_packed *lower, *upper;
} blueprint;

/* Closer bounds share more bytes. Cutting new abbreviations means reading every key, so leaves,
 * which split most often, wait until the old ones have lost half their use. */
static unsigned skip_for(const wn_btree *tree, const blueprint *plan) {
    if (!plan->lower || !plan->upper || !wn_is_bytewise(tree->order))
        return plan->skip;
    size_t shared =
        wn_common_prefix(wn_packed_entry(plan->lower).key, wn_packed_entry(plan->upper).key);
    return shared > plan->skip + (plan->height == 0) ? (unsigned)wn_min(shared, UINT16_MAX)
                                                     : plan->skip;
}

static wn_node **spares_for(wn_btree *tree, unsigned height) {
    return height > 0 ? &tree->spare_inner_nodes : &tree->spare_leaves;
}

static wn_node *take_node(wn_btree *tree, unsigned height) {
    wn_node **spares = spares_for(tree, height);
    wn_node *node = *spares;
    if (!node)
        return wn_arena_alloc(&tree->nodes, node_size(height));
    *spares = node->next_spare;
    return node;
}

/* Takes back the lowest `count` nodes of the path, whose replacements have been published. */
static void recycle(wn_btree *tree, const visit *path, unsigned count) {
    /* Adding 0, unlike a load, makes sure that any later reader sees the replacements. */
    if (count == 0 || atomic_fetch_add_explicit(&tree->readers, 0, memory_order_acq_rel) > 0)
        return;
    for (unsigned height = 0; height < count; height++) {
        wn_node **spares = spares_for(tree, height);
        path[height].node->next_spare = *spares;
        *spares = path[height].node;
    }
}

static wn_node *build_node(wn_btree *tree, blueprint plan) {
    wn_node *node = take_node(tree, plan.height);
    if (!node)
        return NULL;
    node->height = (uint16_t)plan.height;
    node->skip = (uint16_t)skip_for(tree, &plan);
    uint64_t ranks = plan.count;
    for (unsigned slot = 0; slot < plan.count; slot++) {
        item content = plan.items[slot];
        if (node->skip != plan.skip)
            content.abbreviation =
                abbreviate(tree, wn_packed_entry(content.record).key, node->skip);
        fill_slot(node, slot, content);
        ranks |= (uint64_t)slot << (4 * (slot + 1));
    }
    set_child(node, LEFTMOST_CHILD, plan.leftmost);
    atomic_store_explicit(&node->ranks, ranks, memory_order_relaxed);
    return node;
}

static item item_at(wn_node *node, unsigned slot) {
    item found = {0};
    if (slot != LEFTMOST_CHILD)
        found = (item){.record = node->records[slot], .abbreviation = node->abbreviations[slot]};
    if (node->height > 0) {
        found.child = atomic_load_explicit(&inner(node)->children[slot], memory_order_relaxed);
        found.newest = atomic_load_explicit(&inner(node)->newest[slot], memory_order_relaxed);
    }
    return found;
}

/* Copies a full node and the arrival into two new nodes, which become the next arrival. */
static bool split(wn_btree *tree, const visit *at, arrival *incoming) {
    wn_node *full = at->node;
    item items[FANOUT + 1];
    for (unsigned rank = 0; rank < FANOUT; rank++)
        items[rank + (rank >= at->rank)] = item_at(full, slot_of(at->ranks, rank));
    items[at->rank] = item_for(tree, incoming, full->skip);
    item leftmost = item_at(full, LEFTMOST_CHILD);
    (at->rank > 0 ? &items[at->rank - 1] : &leftmost)->child = incoming->left;

    /* Keys that arrive in order leave full nodes behind, not half-empty ones. */
    unsigned cut = !at->upper && at->rank == FANOUT ? FANOUT : (FANOUT + 1) / 2;
    unsigned resume = full->height > 0 ? cut + 1 : cut; /* only leaves keep the middle record */
    incoming->record = items[cut].record;
    incoming->left = build_node(tree, (blueprint){full->height, full->skip, leftmost, items, cut,
                                                  at->lower, incoming->record});
    incoming->right =
        build_node(tree, (blueprint){full->height, full->skip, items[cut], items + resume,
                                     FANOUT + 1 - resume, incoming->record, at->upper});
    return incoming->left && incoming->right;
}

static const wn_packed *pack(wn_btree *tree, const wn_entry *entry) {
    size_t size = sizeof entry->tag + wn_varint_size(entry->key.size) +
                  wn_varint_size(entry->value.size) + entry->key.size + entry->value.size;
    uint8_t *packed = wn_arena_alloc(&tree->records, size);
    if (!packed)
        return NULL;
    uint8_t *at = wn_store64(packed, entry->tag);
    at = wn_store_varint(wn_store_varint(at, entry->key.size), entry->value.size);
    wn_store_bytes(wn_store_bytes(at, entry->key), entry->value);
    return (const wn_packed *)packed;
}

static _Atomic uint64_t *newest_below(const visit *at) {
    return &inner(at->node)->newest[child_before(at->ranks, at->rank)];
}

static winnow_status insert_at(wn_btree *tree, const wn_entry *entry, const visit *path,
                               unsigned root_height) {
    arrival incoming = {.record = pack(tree, entry), .sequence = wn_entry_sequence(entry)};
    if (!incoming.record)
        return wn_no_memory();
    for (const visit *at = path + 1; at <= path + root_height; at++)
        atomic_store_explicit(newest_below(at), incoming.sequence, memory_order_relaxed);
    for (unsigned height = 0; height <= root_height; height++) {
        if (count_of(path[height].ranks) < FANOUT) {
            add_to(tree, &path[height], &incoming);
            recycle(tree, path, height);
            return WINNOW_OK;
        }
        if (!split(tree, &path[height], &incoming))
            return wn_no_memory();
    }
    item only = item_for(tree, &incoming, 0);
    wn_node *root = build_node(
        tree, (blueprint){.height = root_height + 1,
                          .leftmost = {.child = incoming.left, .newest = incoming.sequence},
                          .items = &only,
                          .count = 1});
    if (!root)
        return wn_no_memory();
    atomic_store_explicit(&tree->root, root, memory_order_release);
    recycle(tree, path, root_height + 1);
    return WINNOW_OK;
}

/* Finishes a path that was followed down to its leaf before some other inserts. A node is replaced
 * only by a change to its parent, so the path holds down to the first node that has changed. */
static unsigned finish_path(const wn_btree *tree, const wn_entry *entry, visit *path,
                            unsigned old_root_height) {
    unsigned root_height = atomic_load_explicit(&tree->root, memory_order_relaxed)->height;
    unsigned height = root_height;
    if (root_height != old_root_height)
        begin_path(tree, path);
    else
        while (height > 0 && atomic_load_explicit(&path[height].node->ranks,
                                                  memory_order_relaxed) == path[height].ranks)
            height--;
    descend(tree, entry, false, path, height);
    return root_height;
}

/* What an insert writes, and what a split of its leaf reads. */
static void prefetch_for_insert(const wn_btree *tree, const visit *path) {
    enum {
        USUAL_SIZE = 256 /* of a record, or a node */
    };
    wn_prefetch_bytes(tree->records.free_space, wn_min(tree->records.left, USUAL_SIZE));
    wn_prefetch_bytes(tree->nodes.free_space, wn_min(tree->nodes.left, USUAL_SIZE));
    __builtin_prefetch(path->lower);
    __builtin_prefetch(path->upper);
}

void wn_btree_find_leaves(wn_btree *tree, const wn_entry *entries, size_t count) {
    struct wn_paths *paths = tree->paths;
    for (size_t i = 0; i < count; i++)
        paths->root_height = begin_path(tree, paths->of[i]);
    for (unsigned height = paths->root_height; height > 0; height--) {
        for (size_t i = 0; i < count; i++) {
            search_node(tree, &entries[i], false, paths->of[i], height);
            __builtin_prefetch((const void *)newest_below(&paths->of[i][height]));
        }
    }
    /* A larger group has enough misses under way. */
    if (count == 1)
        prefetch_for_insert(tree, paths->of[0]);
}

winnow_status wn_btree_insert(wn_btree *tree, const wn_entry *entries, size_t count) {
    struct wn_paths *paths = tree->paths;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = insert_at(tree, &entries[i], paths->of[i],
                           finish_path(tree, &entries[i], paths->of[i], paths->root_height));
    return status;
}

winnow_status wn_btree_init(wn_btree *tree, const wn_order *order) {
    *tree = (wn_btree){.order = order, .paths = calloc(1, sizeof *tree->paths)};
    wn_node *root = build_node(tree, (blueprint){0});
    atomic_init(&tree->root, root);
    return root && tree->paths ? WINNOW_OK : wn_no_memory();
}

void wn_btree_deinit(wn_btree *tree) {
    wn_arena_deinit(&tree->nodes);
    wn_arena_deinit(&tree->records);
    free(tree->paths);
}
