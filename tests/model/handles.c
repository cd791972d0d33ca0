/* The operations that must change no answer: opening and closing, and shaping the tree. */
#include "model/trial.h"
#include "options/options.h"

#include <string.h>

static winnow_db *open_with(trial *t, const char *dir, trial_settings settings) {
    winnow_options *options = test_options(settings.text);
    EXPECT_OK(t, winnow_options_set_comparator(options, t->model->order));
    options->config.clock = trial_clock;
    winnow_db *db = NULL;
    winnow_status status = winnow_open(dir, options, &db);
    if (status == WINNOW_UNSUPPORTED && strstr(settings.text, "io=direct")) {
        EXPECT_OK(t, winnow_options_set(options, "io", "buffered"));
        status = winnow_open(dir, options, &db);
    }
    EXPECT(t, status == WINNOW_OK, "open with '%s': %s", settings.text, winnow_error());
    winnow_options_free(options);
    return db;
}

static void close_snapshot(trial_source *source) {
    winnow_snapshot_close(source->snapshot);
    source->snapshot = NULL;
    source->db = NULL;
}

static void close_handle(trial *t, trial_source *source) {
    if (!source->db)
        return;
    close_cursors_of(t, source->db);
    for (size_t i = 0; i < TRIAL_SNAPSHOTS; i++)
        if (t->snapshots[i].db == source->db)
            close_snapshot(&t->snapshots[i]);
    EXPECT_OK(t, winnow_close(source->db));
    source->db = NULL;
}

void trial_open(trial *t) {
    t->settings = pick_open_settings(&t->option_random, false);
    t->writer.db = open_with(t, t->dir.text, t->settings);
}

void trial_close(trial *t) {
    close_handle(t, &t->writer);
    for (size_t i = 0; i < TRIAL_READERS; i++)
        close_handle(t, &t->readers[i]);
}

/* Cursors opened on a snapshot stay open when it closes. */
void do_snapshot(trial *t) {
    trial_source *slot = &t->snapshots[pick(&t->random, TRIAL_SNAPSHOTS)];
    if (slot->db) {
        if (one_in(&t->random, 8))
            expect_whole_state(t, slot);
        close_snapshot(slot);
    } else if (one_in(&t->random, 2)) {
        const trial_source *source = pick_source(t);
        *slot = source->snapshot ? t->writer : *source;
        EXPECT_OK(t, winnow_snapshot_open(slot->db, &slot->snapshot));
    }
}

/* Read-only handles stay open while the writer compacts, closes and opens again. */
void do_reader(trial *t) {
    trial_source *slot = &t->readers[pick(&t->random, TRIAL_READERS)];
    if (slot->db) {
        expect_whole_state(t, slot);
        close_handle(t, slot);
    } else {
        slot->state = t->writer.state;
        slot->db = open_with(t, t->dir.text, pick_open_settings(&t->option_random, true));
    }
}

void do_reopen(trial *t) {
    close_handle(t, &t->writer);
    trial_open(t);
    expect_whole_state(t, &t->writer);
}

void do_checkpoint(trial *t) {
    static trial_source copy;
    const trial_source *source = pick_source(t);
    copy = source->snapshot ? t->writer : *source;
    test_path dir = test_scratch();
    EXPECT_OK(t, winnow_checkpoint(copy.db, dir.text));

    if (source == &t->writer && one_in(&t->random, 2)) {
        trial_close(t);
        test_remove_tree(t->dir.text);
        t->dir = dir;
        do_reopen(t);
        return;
    }
    bool read_only = one_in(&t->random, 2);
    copy.db = open_with(t, dir.text, pick_open_settings(&t->option_random, read_only));
    expect_whole_state(t, &copy);
    if (!read_only) {
        /* The two share tables, and nothing done to the copy may reach the original. */
        EXPECT_OK(t, winnow_delete_range(copy.db, NULL, NULL, 0));
        EXPECT_OK(t, winnow_compact(copy.db, NULL, NULL));
    }
    close_handle(t, &copy);
    test_remove_tree(dir.text);
}

void do_verify(trial *t) {
    winnow_options *options = test_options("");
    EXPECT_OK(t, winnow_options_set_comparator(options, t->model->order));
    winnow_report *report = NULL;
    EXPECT_OK(t, winnow_verify(t->dir.text, options, &report));
    winnow_report_free(report);
    winnow_options_free(options);
}

void do_flush(trial *t) {
    EXPECT_OK(t, winnow_flush(t->writer.db));
}

void do_sync(trial *t) {
    EXPECT_OK(t, winnow_sync(t->writer.db));
}

/* A settled tree holds still, so its sizes can be compared with each other. */
void do_settle(trial *t) {
    EXPECT_OK(t, winnow_settle(t->writer.db));
    model_range range;
    model_pick_range(t->model, t->model->count, &t->random, &range);
    winnow_slice bounds[2];
    uint64_t part = 0;
    EXPECT_OK(t, winnow_approximate_size(t->writer.db, model_bound(&range.from, &bounds[0]),
                                         model_bound(&range.to, &bounds[1]), &part));
    EXPECT(t, part <= test_count(t->writer.db, "table_bytes"),
           "keys [%zu, %zu) are said to take more than all tables", range.first, range.end);
}

void do_compact(trial *t) {
    model_range range;
    if (one_in(&t->random, 10))
        model_whole_range(t->model, &range);
    else
        model_pick_range(t->model, t->model->count / (1 + pick(&t->random, 50)), &t->random,
                         &range);
    winnow_slice bounds[2];
    EXPECT_OK(t, winnow_compact(t->writer.db, model_bound(&range.from, &bounds[0]),
                                model_bound(&range.to, &bounds[1])));
}

void do_refilter(trial *t) {
    winnow_options *options = test_options(pick_filter_settings(&t->option_random).text);
    unsigned flags = one_in(&t->random, 5) ? WINNOW_DRY_RUN : 0;
    winnow_report *report = NULL;
    EXPECT_OK(t, winnow_refilter(pick_source(t)->db, options, flags, &report));
    winnow_report_free(report);
    winnow_options_free(options);
}
