#include "os/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *text;
    bool numbered;
} spellings[] = {
    [WN_FILE_WAL] = {"log", true},
    [WN_FILE_TABLE] = {"table", true},
    [WN_FILE_FILTER] = {"filter", true},
    [WN_FILE_RANGES] = {"ranges", true},
    [WN_FILE_MANIFEST] = {"MANIFEST", false},
    [WN_FILE_LOCK] = {"LOCK", false},
    [WN_FILE_CURRENT] = {"CURRENT", false},
    [WN_FILE_RESERVE] = {"winnow-reserve", false},
    [WN_FILE_STATS] = {"winnow-stats", false},
};

#define DRAFT_PREFIX "winnow-draft-"

wn_name wn_file_name(wn_file_type type, uint64_t number) {
    wn_name name;
    if (spellings[type].numbered)
        (void)snprintf(name.text, sizeof name.text, "%06" PRIu64 ".%s", number,
                       spellings[type].text);
    else
        (void)snprintf(name.text, sizeof name.text, "%s", spellings[type].text);
    return name;
}

wn_name wn_draft_name(wn_name name) {
    wn_name draft;
    (void)snprintf(draft.text, sizeof draft.text, DRAFT_PREFIX "%.34s", name.text);
    return draft;
}

wn_name wn_set_aside_name(wn_name name) {
    wn_name aside;
    (void)snprintf(aside.text, sizeof aside.text, "%.37s.set-aside", name.text);
    return aside;
}

wn_file_type wn_parse_file_name(const char *name, uint64_t *number) {
    *number = 0;
    if (strlen(name) >= sizeof(wn_name))
        return WN_FILE_FOREIGN;
    if (strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0)
        return WN_FILE_DRAFT;
    uint64_t leading = strtoull(name, NULL, 10);
    for (wn_file_type type = 0; type < sizeof spellings / sizeof *spellings; type++) {
        wn_name plain = wn_file_name(type, leading);
        size_t length = strlen(plain.text);
        if (strncmp(name, plain.text, length) != 0 || leading >= WN_MAX_FILE_NUMBER)
            continue;
        if (strcmp(name + length, ".tmp") == 0)
            return WN_FILE_TEMPORARY;
        if (strcmp(name, wn_set_aside_name(plain).text) == 0)
            return WN_FILE_SET_ASIDE;
        if (name[length] == '\0') {
            *number = leading;
            return type;
        }
    }
    return WN_FILE_FOREIGN;
}
