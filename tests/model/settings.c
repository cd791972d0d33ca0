/* Random combinations of options, small enough for a short trial to grow a deep tree. */
#include "model/trial.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *values[9]; /* ends with NULL; "" leaves the option unset */
} choice;

static const choice tree_choices[] = {
    {"memtable_size", {"4KiB", "8KiB", "16KiB", "16KiB", "64KiB", "1MiB"}},
    {"table_size", {"4KiB", "4KiB", "4KiB", "10000", "32KiB", ""}},
    {"size_ratio", {"2", "2", "3", "4", "10", ""}},
    {"level0_trigger", {"1", "2", "8", "", ""}},
    {"compaction", {"leveled", "leveled", "leveled", "tiered", "tiered", "none", ""}},
    {"compression", {"lz4", "none", ""}},
    {"background_threads", {"0", "0", "1", "4", ""}},
    {NULL, {NULL}},
};

static const choice handle_choices[] = {
    {"cache_size", {"0", "1", "16KiB", "256KiB", ""}},
    {"max_open_files", {"16", "24", ""}},
    {NULL, {NULL}},
};

static const choice filter_choices[] = {
    {"filter", {"", "none", "classic", "blocked", "split_block", "cuckoo", "quotient", "fuse"}},
    {"filter", {"ribbon", "", "", "", "", "", ""}},
    {"filter_bits", {"0", "0.5", "3", "7.25", "10", "20", "64", ""}},
    {"filter_allocation", {"uniform", "by_size", "by_reads", ""}},
    {"filter_memory", {"0", "0", "0", "100", "2KiB", ""}},
    {"filter_prefix", {"0", "1", "2", "3", "5", "6", ""}},
    {"range_filter_bits", {"0", "3", "4.5", "10", "10", "20", "64", ""}},
    {NULL, {NULL}},
};

static void append(trial_settings *settings, const char *name, const char *value) {
    size_t used = strlen(settings->text);
    snprintf(settings->text + used, sizeof settings->text - used, "%s=%s ", name, value);
}

static void append_choices(trial_settings *settings, const choice *choices, uint64_t *random) {
    for (const choice *option = choices; option->name; option++) {
        size_t count = 1;
        while (option->values[count])
            count++;
        const char *value = option->values[pick(random, count)];
        if (*value)
            append(settings, option->name, value);
    }
}

trial_settings pick_filter_settings(uint64_t *random) {
    trial_settings settings = {""};
    append_choices(&settings, filter_choices, random);
    return settings;
}

trial_settings pick_open_settings(uint64_t *random, bool read_only) {
    trial_settings settings = {""};
    if (read_only)
        append(&settings, "read_only", "true");
    else
        append_choices(&settings, tree_choices, random);
    append_choices(&settings, handle_choices, random);
    if (!one_in(random, 3))
        append_choices(&settings, filter_choices, random);
    if (one_in(random, 8))
        append(&settings, "io", "direct");
    return settings;
}
