/* The background error. While there is one, jobs and writes stop. Recovery is tried only after some
 * caller has been given the error, so that none goes unseen; and never after corruption. */
#ifndef WINNOW_SCHEDULER_ERROR_STATE_H
#define WINNOW_SCHEDULER_ERROR_STATE_H

#include "base/status.h"

#include <stdatomic.h>

/* Zeroed, there is no error. It changes only under the scheduler's lock. */
typedef struct {
    atomic_bool failed;
    atomic_bool out_of_space; /* every failure was for that, and the WAL can still take deletes */
    bool reported;
    wn_failure failure;
} wn_error_state;

/* Records this thread's last failure. The first one is kept, unless corruption follows it. */
static inline void wn_error_state_record(wn_error_state *state, winnow_status status,
                                         bool wal_is_sound, bool reported) {
    state->out_of_space =
        wal_is_sound && wn_is_out_of_space(status) && (state->out_of_space || !state->failed);
    if (!state->failed || (status == WINNOW_CORRUPT && state->failure.status != WINNOW_CORRUPT)) {
        wn_failure_keep(&state->failure, status);
        state->reported = false;
    }
    state->reported |= reported;
    state->failed = true;
}

/* Returns the error, if there is one, and notes that a caller has seen it. */
static inline winnow_status wn_error_state_report(wn_error_state *state) {
    state->reported |= state->failed;
    return state->failed ? wn_failure_raise(&state->failure) : WINNOW_OK;
}

static inline bool wn_error_state_allows_recovery(const wn_error_state *state) {
    return state->reported && state->failure.status != WINNOW_CORRUPT;
}

static inline void wn_error_state_clear(wn_error_state *state) {
    state->failed = state->out_of_space = false;
}

#endif
