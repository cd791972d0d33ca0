/* Keys, values, and matching a database's contents against a list of writes. */
#include "fault/harness/history.h"

#include "fault/harness/require.h"

#include <string.h>

key_text key_of(unsigned key) {
    key_text made = {"key"};
    for (unsigned place = 100, i = 3; place > 0; place /= 10, i++)
        made.text[i] = (char)('0' + key / place % 10);
    return made;
}

/* Mostly short, and one in 64 larger than a block. About half of each compresses. */
winnow_slice value_of(uint32_t stamp, uint8_t *room) {
    uint64_t random = stamp;
    uint64_t draw = test_random(&random);
    size_t size = sizeof stamp + (draw >> 8) % (draw % 64 ? 160 : MAX_VALUE_SIZE - sizeof stamp);
    memset(room, 'v', size);
    for (size_t at = 0; at + sizeof draw <= size / 2; at += sizeof draw) {
        draw = test_random(&random);
        memcpy(room + at, &draw, sizeof draw);
    }
    memcpy(room, &stamp, sizeof stamp);
    return (winnow_slice){room, size};
}

/* Crosses off the keys that this write is the last to touch. Returns false, and crosses off none,
 * if one of them shows something else. */
static bool cross_off(const history_write *write, contents *open) {
    contents left = *open;
    for (unsigned i = write->edit_count; i-- > 0;) {
        const edit *change = &write->edits[i];
        for (unsigned key = change->from; key < change->to; key++) {
            if (left.stamps[key] != UNREAD && left.stamps[key] != change->stamp)
                return false;
            left.stamps[key] = UNREAD;
        }
    }
    *open = left;
    return true;
}

/* Newest first. A failed write is taken whenever it fits, since that only leaves less to explain.
 */
bool history_explains(const history *past, size_t count, const contents *found) {
    contents open = *found;
    for (size_t i = count; i-- > 0;)
        if (!cross_off(&past->writes[i], &open) && !past->writes[i].failed)
            return false;
    for (unsigned key = 0; key < KEY_COUNT; key++)
        if (open.stamps[key] != UNREAD && open.stamps[key] != ABSENT)
            return false;
    return true;
}

size_t history_match(const history *past, size_t least, size_t most, const contents *found) {
    for (size_t count = most + 1; count-- > 0;)
        if (history_explains(past, count, found)) {
            REQUIRE(count >= least, "only %zu writes survive, of %zu that must", count, least);
            return count;
        }
    require_failed(__FILE__, __LINE__, "the contents are no prefix of the %zu writes", most);
}

void history_rewind(history *past, size_t count) {
    past->begun = count;
    past->acknowledged = count;
}
