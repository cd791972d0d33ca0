/* Real reports in a real browser: what they draw, and how they answer mouse, finger and keys. */
#include "browser.h"
#include "commands.h"
#include "common/html/html.h"
#include "common/output.h"
#include "support/test.h"

#include <stdio.h>

#define MAP "[data-chart=map] "
#define STEPPER "[data-chart=stepper] "
#define HOSTILE "</script><img src=x onerror=hacked=1>"

#define assert_page(expression, expected)                                                          \
    do {                                                                                           \
        const char *found = browser_ask(expression);                                               \
        ck_assert_msg(strcmp(found, expected) == 0, "\"%.900s\", not \"%s\"", found, expected);    \
    } while (0)

/* The results that the page holds, for a test to compare with what it drew. */
#define RESULT(name)                                                                               \
    "[JSON.parse($('#results').textContent)].flat().find(r => r.benchmark === '" name "')"

static void make_reports(void) {
    enter_scratch();
    output_of("keys='--keys 4000 --lookups 2000'; bench='winnow-bench'; "
              "$bench readamp $keys --runs 1,3 --absent 0,100 --cache 0,64KiB --bits 4,10 "
              "  --filter blocked,ribbon --allocation uniform,by_size --json >1.json && "
              "$bench filters $keys --large-size 64KiB --bits 4,10 --json >2.json && "
              "$bench filters $keys --sweep k --json >3.json && "
              "$bench filters $keys --sweep load --json >4.json && "
              "$bench run --keys 2000 --workloads fillrandom,readrandom --json >5.json && "
              "$bench timeline $keys -o memtable_size=32KiB -o table_size=16KiB --json >6.json && "
              "$bench report ?.json --report all.html && $bench report 6.json --report steps.html");
}

static void assert_sound(void) {
    assert_page("$$('.failure').map(node => node.textContent)", "");
    assert_page("$('main').innerHTML.match(/.{0,60}(NaN|undefined|Infinity|\\[object).{0,60}/)",
                "null");
    assert_page("$$('figcaption').map(node => node.textContent).filter(text => /–/.test(text))",
                "");
    assert_page("document.documentElement.scrollWidth <= screen.width", "true");
    /* No label may stick out of its chart. */
    assert_page("$$('.plot text').filter(text => { const inner = text.getBoundingClientRect(), "
                "outer = text.closest('svg').getBoundingClientRect(); "
                "return inner.left < outer.left - 2 || inner.right > outer.right + 2; "
                "}).map(text => text.textContent)",
                "");
}

START_TEST(every_chart_has_axes_and_a_sentence) {
    browser_open("all.html", (device)_i);
    assert_sound();
    assert_page("$$('figure').map(node => node.dataset.chart)",
                "reads-per-bit,runs,absent-share,absent-share-time,cache,map,rate-per-bit,"
                "probe-small,probe-large,k-valley,load,peers,timeline,stepper");
    assert_page("$$('figure').filter(node => !/\\d.*\\.$/.test(node.lastChild.textContent) || "
                "!node.querySelector('svg .title')).map(node => node.dataset.chart)",
                "");
}
END_TEST

START_TEST(a_sentence_comes_from_its_data) {
    browser_open("all.html", DESKTOP);
    assert_page(
        "$('[data-chart=reads-per-bit] figcaption').textContent.includes(`against ${"
        "+" RESULT(
            "readamp") ".rows.find(r => r.filter === 'none' && r.runs === 3 && "
                       "r.absent_percent === 100 && !r.cache_bytes).reads_per_absent.toPrecision(3)"
                       "} with no filter`)",
        "true");
}
END_TEST

static void assert_at_step(const char *step) {
    char script[600];
    snprintf(script, sizeof script,
             "(steps => { const n = %s, [before, after] = $$('" STEPPER ".plot').map(plot => "
             "plot.querySelectorAll('[data-table]').length); "
             "return [$('output').textContent === `Step ${n} of ${steps.length}`, "
             "before === (steps[n - 2]?.tables ?? 0), after === steps[n - 1].tables, "
             "['event', 'reason'].every(field => "
             "$('" STEPPER "figcaption').textContent.includes(steps[n - 1][field]))]; "
             "})(" RESULT("timeline") ".steps)",
             step);
    assert_page(script, "true,true,true,true");
}

START_TEST(the_stepper_steps) {
    browser_open("steps.html", (device)_i);
    assert_at_step("1");
    browser_touch(STEPPER "button:nth-child(1)");
    assert_at_step("1");
    browser_touch(STEPPER "button:nth-child(2)");
    browser_touch(STEPPER "button:nth-child(2)");
    assert_at_step("3");
    browser_press(KEY_TAB);
    browser_press(KEY_RIGHT);
    assert_at_step("4");
    browser_press(KEY_END);
    assert_at_step("steps.length");
    browser_touch(STEPPER "button:nth-child(1)");
    assert_at_step("steps.length - 1");
}
END_TEST

/* The page replays changes; the engine counted its runs at each step for itself. */
START_TEST(every_step_marks_what_changed) {
    output_of("winnow-bench timeline --keys 6000 --lookups 100 -o memtable_size=32KiB "
              "-o table_size=16KiB -o size_ratio=3 -o compaction=%s --report tree.html >/dev/null",
              _i == 0 ? "leveled" : "tiered");
    browser_open("tree.html", DESKTOP);
    assert_page(RESULT("timeline") ".steps.some(step => step.removed.length > 0)", "true");
    assert_page("$$('.event').length === " RESULT(
                    "timeline") ".steps.filter(step => step.event === 'compaction').length",
                "true");
    assert_page(
        RESULT(
            "timeline") ".steps.filter((step, i) => { "
                        "$('input').value = i + 1; $('input').dispatchEvent(new Event('input')); "
                        "return $$('.gone').length !== step.removed.length || "
                        "$$('.built').length !== step.added.length || "
                        "$$('" STEPPER ".plot')[1].querySelectorAll('.lane').length !== step.runs; "
                        "}).map(step => step.step)",
        "");
}
END_TEST

START_TEST(hostile_keys_and_names_stay_text) {
    output_of("db='<b>db'; winnow put \"$db\" '" HOSTILE "' v && "
              "winnow put \"$db\" \"$(printf 'z\\033\\342\\200\\256\\377')\" v && "
              "winnow flush \"$db\" && winnow compact \"$db\" && "
              "winnow tables \"$db\" --html hostile.html; status=$?; rm -r \"$db\"; exit $status");
    browser_open("hostile.html", (device)_i);
    browser_touch("[data-table]");
    assert_contains(browser_ask("$('.readout').textContent"), HOSTILE);
    assert_contains(browser_ask("$('.readout').textContent"), "z\\x1b\\xe2\\x80\\xae\\xff");
    assert_contains(browser_ask("$('main').textContent"), "<b>db");
    browser_ask("Promise.all($$('details').map(node => new Promise(opened => { "
                "node.addEventListener('toggle', opened); node.open = true; })))");
    assert_contains(browser_ask("$$('td').map(node => node.textContent)"), HOSTILE);
    assert_page("[window.hacked, $$('img, b').length, $$('script').length]", ",0,2");
    assert_sound();
}
END_TEST

/* One run for each of `widths`, of so many tables, numbered from 1. */
static void open_map(const int *widths, int runs, device kind) {
    json_t *result = json_pack("{s:[]}", "tables");
    json_t *tables = json_object_get(result, "tables");
    for (int run = 0; run < runs; run++) {
        for (int i = 0; i < widths[run]; i++) {
            const int span = 1000000 / widths[run];
            json_array_append_new(
                tables, json_pack("{s:i, s:i, s:i, s:o, s:o, s:i, s:s, s:f, s:f, s:f}", "table",
                                  (int)json_array_size(tables) + 1, "level", run, "run", run,
                                  "smallest", json_sprintf("%07d", i * span), "largest",
                                  json_sprintf("%07d", (i + 1) * span - 1), "keys", 10, "filter",
                                  "blocked", "filter_bits_per_key", 10.0, "predicted_rate",
                                  0.0097 / (runs - run), "observed_rate", 0.0123));
        }
    }
    ck_assert(html_write("map.html", result));
    json_decref(result);
    browser_open("map.html", kind);
    assert_sound();
}

START_TEST(the_map_takes_no_table_one_and_two_thousand) {
    open_map(NULL, 0, (device)_i);
    assert_contains(browser_ask("$('figcaption').textContent"), "no tables");
    open_map((int[]){1}, 1, (device)_i);
    assert_contains(browser_ask("$('figcaption').textContent"), "1 table in 1 sorted run holds");
    open_map((int[]){2, 198, 1800}, 3, (device)_i);
    assert_contains(browser_ask("$('figcaption').textContent"), "2,000 tables in 3 sorted runs");
    assert_page("$$('[data-table]').filter(node => node.getBBox().width >= 1).length", "2000");
    assert_page("new Set($$('[data-table]').map(node => node.getAttribute('fill'))).size", "3");
}
END_TEST

/* Keys that only just differ must not be drawn far apart, nor a lone key lose its box. */
START_TEST(the_map_is_to_the_scale_of_the_data) {
    static const char *const bounds[][2] = {{"k0002", "k9997"},
                                            {"k0001", "k9998"},
                                            {"k7000", "k7000"},
                                            {"k0000", "k4999"},
                                            {"k5000", "k9999"}};
    json_t *result = json_pack("{s:[]}", "tables");
    for (int i = 0; i < 5; i++)
        json_array_append_new(json_object_get(result, "tables"),
                              json_pack("{s:i, s:i, s:i, s:s, s:s, s:i, s:s}", "table", i, "level",
                                        0, "run", i < 3 ? i : 3, "smallest", bounds[i][0],
                                        "largest", bounds[i][1], "keys", i == 2 ? 1 : 5000,
                                        "filter", "none"));
    ck_assert(html_write("map.html", result));
    json_decref(result);
    browser_open("map.html", DESKTOP);
    assert_page("$$('[data-table]').map(node => Math.round(node.getBBox().width / "
                "$('.lane').getBBox().width * 100))",
                "100,100,0,50,50");
    assert_page("$(`[data-table='2']`).getBBox().width", "1");
}
END_TEST

static void assert_reading(const char *part) {
    assert_contains(browser_ask("$('.readout').innerText"), part);
    assert_page("(box => box.width > 0 && box.left >= 0 && box.right <= innerWidth)"
                "($('.readout').getBoundingClientRect())",
                "true");
}

START_TEST(figures_are_reached_by_mouse_touch_and_keys) {
    open_map((int[]){2, 5}, 2, DESKTOP);
    browser_press(KEY_TAB);
    browser_press(KEY_RIGHT);
    assert_reading("Table 1,");
    browser_press(KEY_DOWN);
    browser_press(KEY_END);
    assert_reading("Table 7,");
    browser_press(KEY_ESCAPE);
    assert_page("$('.readout').hidden", "true");
    browser_hover(MAP "[data-table='4']");
    assert_reading("Table 4,");
    assert_reading("0.97%");
    assert_reading("1.23%");

    open_map((int[]){2, 5}, 2, PHONE);
    browser_touch(MAP "[data-table='7']");
    assert_reading("Table 7,");
}
END_TEST

#define TINY "--lookups 500 --value-size 8 -o memtable_size=16KiB "

START_TEST(a_sweep_overlays_its_series_beside_the_model) {
    output_of("winnow-bench sweep " TINY "--keys 1500 --vary compaction=leveled,tiered "
              "--vary size_ratio=2,4 --json >a && "
              "winnow-bench sweep " TINY "--keys 500 --vary filter=blocked,ribbon --json >b && "
              "winnow-bench plan --json >c && winnow-bench report a b c --report sweep.html");
    for (device kind = DESKTOP; kind <= PHONE; kind++) {
        browser_open("sweep.html", kind);
        assert_sound();
        assert_page("$$('section[id] figure').map(node => node.dataset.chart)",
                    "sweep,lookup-update,sweep,plan");
        assert_page("[...$('#result-1 .legend').children].map(node => node.textContent).join(';')",
                    "blocked, uniform, leveled;blocked, by_size, leveled;"
                    "blocked, uniform, tiered;blocked, by_size, tiered;model");
        assert_page("$('#result-1 h3').textContent", "Wasted reads against size ratio");
    }
}
END_TEST

START_TEST(separate_results_are_overlaid_along_what_differs) {
    output_of("for n in 500 1000 4000; do winnow-bench readamp " TINY
              "--bits 10 --keys $n --json >$n; done; "
              "winnow-bench report 500 1000 4000 5.json 5.json --report both.html");
    browser_open("both.html", DESKTOP);
    assert_sound();
    assert_page("$$('.overlay h3').map(node => node.textContent)",
                "Wasted reads against keys,Speed beside the peers");
    assert_contains(browser_ask("$('.overlay figcaption').textContent"), "keys from 500 to 4K");
}
END_TEST

/* The file is caught on its way to the download, and read back as XML. */
START_TEST(a_chart_saves_as_svg_that_needs_no_page) {
    browser_open("all.html", DESKTOP);
    browser_ask("void (URL.createObjectURL = file => { window.saved = file; return '#'; })");
    browser_ask(
        "void (HTMLAnchorElement.prototype.click = function () { window.name = this.download; })");
    browser_touch("[data-chart=reads-per-bit] .save");
    assert_page("saved.text().then(text => { const file = new DOMParser().parseFromString(text, "
                "'image/svg+xml'); "
                "return [name, file.documentElement.tagName, text.includes('var('), "
                "text.includes('ribbon, by_size'), file.querySelectorAll('path').length === "
                "$$('[data-chart=reads-per-bit] path').length]; })",
                "reads-per-bit.svg,svg,false,true,true");
}
END_TEST

static void type_key(const char *key) {
    char script[200];
    snprintf(script, sizeof script,
             "$('input').value = '%s', $('input').dispatchEvent(new Event('input'))", key);
    browser_ask(script);
}

START_TEST(a_typed_key_shows_its_probes) {
    open_map((int[]){2, 5}, 2, DESKTOP);
    type_key("06\\\\x300000");
    assert_page("$$('.built').map(node => node.dataset.table)", "2,6");
    assert_contains(browser_ask("$('.probes').textContent"), "probes 2 of 7 tables");
    type_key("zebra");
    assert_contains(browser_ask("$('.probes').textContent"), "no probe");
    type_key("");
    assert_page("[$$('.built, .unprobed').length, $('.probes').textContent]", "0,");
}
END_TEST

START_TEST(a_broken_result_spares_the_others) {
    output_of("echo '{\"benchmark\": \"readamp\"}' | winnow-bench report - 3.json --report b.html");
    browser_open("b.html", DESKTOP);
    assert_page("[$$('.failure').length, $('figure').dataset.chart]", "1,k-valley");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("report in a browser");
    TCase *tests = tcase_create("all");
    tcase_add_unchecked_fixture(tests, make_reports, NULL);
    tcase_add_unchecked_fixture(tests, browser_start, browser_stop);
    tcase_add_loop_test(tests, every_chart_has_axes_and_a_sentence, DESKTOP, PHONE + 1);
    tcase_add_test(tests, a_sentence_comes_from_its_data);
    tcase_add_loop_test(tests, the_stepper_steps, DESKTOP, PHONE + 1);
    tcase_add_loop_test(tests, every_step_marks_what_changed, 0, 2);
    tcase_add_loop_test(tests, hostile_keys_and_names_stay_text, DESKTOP, PHONE + 1);
    tcase_add_loop_test(tests, the_map_takes_no_table_one_and_two_thousand, DESKTOP, PHONE + 1);
    tcase_add_test(tests, the_map_is_to_the_scale_of_the_data);
    tcase_add_test(tests, figures_are_reached_by_mouse_touch_and_keys);
    tcase_add_test(tests, a_sweep_overlays_its_series_beside_the_model);
    tcase_add_test(tests, separate_results_are_overlaid_along_what_differs);
    tcase_add_test(tests, a_chart_saves_as_svg_that_needs_no_page);
    tcase_add_test(tests, a_typed_key_shows_its_probes);
    tcase_add_test(tests, a_broken_result_spares_the_others);
    suite_add_tcase(suite, tests);
    return suite;
}
