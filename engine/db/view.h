/* A view is all that a reader needs: the memtables and a version. Views are immutable, and any
 * change publishes a new one, so readers never wait for it.
 *
 * To spare each get a shared lock and a shared count, a thread borrows a slot that keeps a
 * reference to the current view, along with buffers to read into. */
#ifndef WINNOW_DB_VIEW_H
#define WINNOW_DB_VIEW_H

#include "memtable/memtable.h"
#include "version/version.h"

#include <pthread.h>

/* Writes that no table holds yet. */
typedef struct {
    wn_memtable *memtable;
    wn_range_tombstones *range_tombstones;
} wn_unflushed;

/* Makes *held a reference to `with`, and releases what it was. */
void wn_unflushed_set(wn_unflushed *held, wn_unflushed with);

typedef struct {
    uint64_t sequence; /* readers of this view see at least the writes up to here */
    wn_unflushed active;
    wn_unflushed sealed; /* full, and waiting for its flush; or empty */
    uint64_t sealed_sequence;
    wn_version *version;
    wn_refs refs;
} wn_view;

wn_view *wn_view_retain(wn_view *view);
void wn_view_release(wn_view *view);

typedef struct {
    _Alignas(WN_CACHE_LINE) atomic_bool busy;
    wn_view *view; /* may be NULL */
    wn_block_reader reader;
} wn_slot;

enum {
    WN_SLOTS = 32
};

typedef struct {
    _Alignas(WN_CACHE_LINE) _Atomic uint64_t sequence; /* of the last write that readers may see */
    _Alignas(WN_CACHE_LINE) _Atomic(wn_view *) current;
    _Alignas(WN_CACHE_LINE) pthread_mutex_t lock; /* held to swap or retain `current`, no longer */
    wn_slot slots[WN_SLOTS];
} wn_views;

void wn_views_init(wn_views *views);
void wn_views_deinit(wn_views *views);

/* The current view, to be released. */
wn_view *wn_views_current(wn_views *views);

/* To change the view: allocate a draft, which may fail; begin, which copies the current view into
 * it; replace its parts; publish. Between the last two, do nothing slow. free() an unused draft. */
WN_MUST_USE winnow_status wn_view_draft(wn_view **draft);
void wn_views_begin(wn_views *views, wn_view *draft);
void wn_views_publish(wn_views *views, wn_view *draft);

/* A slot that holds the current view. If all that it tries are busy, `spare` serves instead. */
wn_slot *wn_views_borrow(wn_views *views, unsigned thread, wn_slot *spare);
void wn_views_return(wn_views *views, wn_slot *slot, const wn_slot *spare);

#endif
