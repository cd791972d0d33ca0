#include "db/view.h"

#include <stdlib.h>

enum {
    SLOTS_TRIED = 4
};

void wn_unflushed_set(wn_unflushed *held, wn_unflushed with) {
    wn_unflushed old = *held;
    *held = (wn_unflushed){wn_memtable_retain(with.memtable),
                           wn_range_tombstones_retain(with.range_tombstones)};
    wn_memtable_release(old.memtable);
    wn_range_tombstones_release(old.range_tombstones);
}

wn_view *wn_view_retain(wn_view *view) {
    wn_refs_retain(&view->refs);
    return view;
}

void wn_view_release(wn_view *view) {
    if (!view || !wn_refs_release(&view->refs))
        return;
    wn_unflushed_set(&view->active, (wn_unflushed){0});
    wn_unflushed_set(&view->sealed, (wn_unflushed){0});
    wn_version_release(view->version);
    free(view);
}

void wn_views_init(wn_views *views) {
    pthread_mutex_init(&views->lock, NULL);
}

static void empty_slot(wn_slot *slot) {
    wn_view_release(slot->view);
    wn_block_reader_deinit(&slot->reader);
}

void wn_views_deinit(wn_views *views) {
    for (size_t i = 0; i < WN_SLOTS; i++)
        empty_slot(&views->slots[i]);
    wn_view_release(atomic_load(&views->current));
    pthread_mutex_destroy(&views->lock);
}

wn_view *wn_views_current(wn_views *views) {
    pthread_mutex_lock(&views->lock);
    wn_view *view = wn_view_retain(atomic_load(&views->current));
    pthread_mutex_unlock(&views->lock);
    return view;
}

winnow_status wn_view_draft(wn_view **draft) {
    *draft = calloc(1, sizeof **draft);
    return *draft ? WINNOW_OK : wn_no_memory();
}

void wn_views_begin(wn_views *views, wn_view *draft) {
    pthread_mutex_lock(&views->lock);
    atomic_init(&draft->refs, 1);
    const wn_view *current = atomic_load(&views->current);
    if (!current)
        return;
    draft->sequence = wn_max(current->sequence, atomic_load(&views->sequence));
    wn_unflushed_set(&draft->active, current->active);
    wn_unflushed_set(&draft->sealed, current->sealed);
    draft->sealed_sequence = current->sealed_sequence;
    draft->version = wn_version_retain(current->version);
}

/* An idle slot must not keep an old view, and with it memtables and tables, alive. If the slot is
 * busy, whoever has it sees the new view when giving it back, and does this. */
static void clear_if_idle(wn_slot *slot) {
    if (atomic_exchange(&slot->busy, true))
        return;
    wn_view *old = slot->view;
    slot->view = NULL;
    atomic_store(&slot->busy, false);
    wn_view_release(old);
}

void wn_views_publish(wn_views *views, wn_view *draft) {
    wn_view *old = atomic_exchange(&views->current, draft);
    pthread_mutex_unlock(&views->lock);
    for (size_t i = 0; i < WN_SLOTS; i++)
        clear_if_idle(&views->slots[i]);
    wn_view_release(old);
}

wn_slot *wn_views_borrow(wn_views *views, unsigned thread, wn_slot *spare) {
    for (unsigned tried = 0; tried < SLOTS_TRIED; tried++) {
        wn_slot *slot = &views->slots[(thread + tried * 7) % WN_SLOTS];
        if (atomic_exchange(&slot->busy, true))
            continue;
        if (slot->view != atomic_load(&views->current)) {
            wn_view_release(slot->view);
            slot->view = wn_views_current(views);
        }
        return slot;
    }
    *spare = (wn_slot){.view = wn_views_current(views)};
    return spare;
}

void wn_views_return(wn_views *views, wn_slot *slot, const wn_slot *spare) {
    if (slot == spare) {
        empty_slot(slot);
        return;
    }
    wn_block_reader_drop(&slot->reader);
    uintptr_t held = (uintptr_t)slot->view;
    atomic_store(&slot->busy, false);
    if (held != (uintptr_t)atomic_load(&views->current))
        clear_if_idle(slot);
}
