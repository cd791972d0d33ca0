#include "os/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const spellings[WN_FILE_FOREIGN] = {
    "log", "table", "filter", "filter.tmp", "ranges", "MANIFEST", "MANIFEST.tmp", "LOCK",
};

wn_name wn_file_name(wn_file_type type, uint64_t number) {
    wn_name name;
    if (type < WN_FILE_MANIFEST)
        (void)snprintf(name.text, sizeof name.text, "%06" PRIu64 ".%s", number, spellings[type]);
    else
        (void)snprintf(name.text, sizeof name.text, "%s", spellings[type]);
    return name;
}

wn_file_type wn_parse_file_name(const char *name, uint64_t *number) {
    *number = strtoull(name, NULL, 10);
    for (wn_file_type type = 0; type < WN_FILE_FOREIGN && *number < WN_MAX_FILE_NUMBER; type++) {
        if (strcmp(name, wn_file_name(type, *number).text) == 0)
            return type;
    }
    *number = 0;
    return WN_FILE_FOREIGN;
}
