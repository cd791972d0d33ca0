/* Simulated files and directories: applying changes, syncing them and tearing them. */
#include "fault/sim/node.h"

#include "support/test.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *sim_resize(void *memory, size_t count, size_t size) {
    void *resized = reallocarray(memory, count ? count : 1, size); /* not one that is wrapped */
    if (!resized)
        abort();
    return resized;
}

static void *duplicate(const void *items, size_t count, size_t size) {
    assert(items || count == 0);
    return count ? memcpy(sim_resize(NULL, count, size), items, count * size) : NULL;
}

/* ---- Contents ---- */

static sim_content copy_content(const sim_content *content) {
    sim_content copy = *content;
    copy.bytes = duplicate(content->bytes, content->size, 1);
    copy.capacity = content->size;
    copy.entries = duplicate(content->entries, content->entry_count, sizeof(sim_entry));
    return copy;
}

static void set_size(sim_content *content, size_t size) {
    if (size > content->capacity) {
        content->capacity = 2 * size;
        content->bytes = sim_resize(content->bytes, content->capacity, 1);
    }
    if (size > content->size)
        memset(content->bytes + content->size, 0, size - content->size);
    content->size = size;
}

static void set_bytes(sim_content *content, size_t offset, const uint8_t *bytes, size_t size) {
    if (size == 0)
        return;
    if (offset + size > content->size)
        set_size(content, offset + size);
    assert(content->bytes && bytes);
    memcpy(content->bytes + offset, bytes, size);
}

static sim_entry *find_entry(const sim_content *content, const char *name) {
    for (size_t i = 0; i < content->entry_count; i++)
        if (strcmp(content->entries[i].name, name) == 0)
            return &content->entries[i];
    return NULL;
}

static void drop_entry(sim_content *content, const char *name) {
    sim_entry *entry = find_entry(content, name);
    assert(!entry || content->entries);
    if (entry)
        *entry = content->entries[--content->entry_count];
}

static void set_names(sim_content *content, const sim_change *change) {
    drop_entry(content, change->removed);
    if (!change->added.node)
        return;
    drop_entry(content, change->added.name);
    content->entries = sim_resize(content->entries, content->entry_count + 1, sizeof(sim_entry));
    content->entries[content->entry_count++] = change->added;
}

static void apply(sim_content *content, const sim_change *change) {
    if (change->kind == SIM_CHANGE_BYTES)
        set_bytes(content, change->offset, change->bytes, change->size);
    else if (change->kind == SIM_CHANGE_SIZE)
        set_size(content, change->size);
    else
        set_names(content, change);
}

/* ---- Changing and syncing ---- */

static void record(sim_node *node, const sim_change *change) {
    apply(&node->seen, change);
    node->pending = sim_resize(node->pending, node->pending_count + 1, sizeof *change);
    node->pending[node->pending_count++] = *change;
}

void sim_node_write(sim_node *file, size_t offset, const void *bytes, size_t size) {
    if (size > 0)
        record(file, &(sim_change){.kind = SIM_CHANGE_BYTES,
                                   .offset = offset,
                                   .size = size,
                                   .bytes = duplicate(bytes, size, 1)});
}

void sim_node_truncate(sim_node *file, size_t size) {
    record(file, &(sim_change){.kind = SIM_CHANGE_SIZE, .size = size});
}

sim_node *sim_node_find(const sim_node *dir, const char *name) {
    const sim_entry *entry = find_entry(&dir->seen, name);
    return entry ? entry->node : NULL;
}

static void release_name(const sim_node *dir, const char *name) {
    sim_node *named = name ? sim_node_find(dir, name) : NULL;
    if (named)
        named->users--;
}

void sim_node_rename(sim_node *dir, const char *removed, const char *added, sim_node *node) {
    sim_change change = {.kind = SIM_CHANGE_NAMES, .added.node = node};
    snprintf(change.removed, sizeof change.removed, "%s", removed ? removed : "");
    snprintf(change.added.name, sizeof change.added.name, "%s", added ? added : "");
    release_name(dir, removed);
    release_name(dir, added);
    if (node) {
        node->users++;
        node->parent = dir;
    }
    record(dir, &change);
}

void sim_node_forget_pending(sim_node *node) {
    for (size_t i = 0; i < node->pending_count; i++)
        free(node->pending[i].bytes);
    node->pending_count = 0;
}

void sim_node_sync(sim_node *node) {
    for (size_t i = 0; i < node->pending_count; i++)
        apply(&node->stored, &node->pending[i]);
    set_size(&node->stored, node->seen.size);
    sim_node_forget_pending(node);
}

/* ---- Power cuts ---- */

static void keep_prefix(sim_content *content, const sim_node *node, uint64_t *random) {
    size_t whole = test_random(random) % (node->pending_count + 1);
    for (size_t i = 0; i < whole; i++)
        apply(content, &node->pending[i]);
    if (whole < node->pending_count && node->pending[whole].kind == SIM_CHANGE_BYTES) {
        const sim_change *torn = &node->pending[whole];
        set_bytes(content, torn->offset, torn->bytes, test_random(random) % torn->size);
    }
}

enum {
    SECTOR_SIZE = 512,
    BLOCK_SIZE = 4096
};

/* The file's new size reached the disk, and its bytes did not. A block that the file system had
 * only just given to the file may show what it held before. */
static void leave_hole(sim_content *content, size_t end, bool noisy, uint64_t *random) {
    size_t start = content->size;
    if (end > start)
        set_size(content, end);
    for (size_t i = (start + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE; noisy && i < end; i++)
        content->bytes[i] = (uint8_t)test_random(random);
}

/* Each sector ends up as it was after any one of the writes to it, or before them all. */
static void keep_scattered(sim_content *content, const sim_node *node, uint64_t *random) {
    bool noisy = test_random(random) % 2;
    size_t sector = noisy || test_random(random) % 4 == 0 ? BLOCK_SIZE : SECTOR_SIZE;
    uint64_t lose_one_in = node->is_dir ? 2 : 2 + test_random(random) % 16;
    uint64_t lost_for_good = test_random(random);
    lost_for_good &= test_random(random); /* a bit for each sector, set for one in four */
    sim_content cached = copy_content(content);
    for (size_t i = 0; i < node->pending_count; i++) {
        const sim_change *change = &node->pending[i];
        apply(&cached, change);
        if (change->kind != SIM_CHANGE_BYTES) {
            if (test_random(random) % lose_one_in)
                apply(content, change);
            continue;
        }
        for (size_t at = change->offset / sector * sector; at < change->offset + change->size;
             at += sector) {
            size_t end = at + sector < cached.size ? at + sector : cached.size;
            if (test_random(random) % lose_one_in && !(lost_for_good >> at / sector % 64 & 1))
                set_bytes(content, at, cached.bytes + at, end - at);
            else if (test_random(random) % 2)
                leave_hole(content, end, noisy, random);
        }
    }
    free(cached.bytes);
    free(cached.entries);
}

sim_node *sim_node_after_cut(const sim_node *node, sim_keep keep, uint64_t *random) {
    sim_node *copy = sim_node_new(node->is_dir);
    copy->stored = copy_content(&node->stored);
    if (keep == SIM_KEEP_ANY)
        keep = (sim_keep)(test_random(random) % SIM_KEEP_ANY);
    if (keep == SIM_KEEP_PREFIX)
        keep_prefix(&copy->stored, node, random);
    if (keep == SIM_KEEP_SCATTERED)
        keep_scattered(&copy->stored, node, random);
    for (size_t i = 0; keep == SIM_KEEP_ALL && i < node->pending_count; i++)
        apply(&copy->stored, &node->pending[i]);
    copy->seen = copy_content(&copy->stored);
    return copy;
}

/* ---- Lifetime ---- */

sim_node *sim_node_new(bool is_dir) {
    sim_node *node = sim_resize(NULL, 1, sizeof *node);
    *node = (sim_node){.is_dir = is_dir};
    return node;
}

sim_node *sim_node_copy(const sim_node *node) {
    sim_node *copy = sim_node_new(node->is_dir);
    copy->seen = copy_content(&node->seen);
    copy->stored = copy_content(&node->stored);
    copy->pending = duplicate(node->pending, node->pending_count, sizeof(sim_change));
    copy->pending_count = node->pending_count;
    for (size_t i = 0; i < copy->pending_count; i++)
        if (copy->pending[i].bytes)
            copy->pending[i].bytes = duplicate(node->pending[i].bytes, node->pending[i].size, 1);
    return copy;
}

void sim_node_free(sim_node *node) {
    sim_node_forget_pending(node);
    free(node->pending);
    free(node->seen.bytes);
    free(node->seen.entries);
    free(node->stored.bytes);
    free(node->stored.entries);
    free(node);
}
