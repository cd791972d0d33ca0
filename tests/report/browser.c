/* Speaks the DevTools protocol over two pipes: JSON messages that each end in a zero byte. */
#include "browser.h"

#include "support/test.h"

#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t browser;
static int requests, replies;
static char session[64];
static device current_device;

static _Noreturn void become_browser(int input, int output) {
    const char *chosen = getenv("WINNOW_CHROMIUM");
    const char *program = chosen ? chosen : "chromium";
    char profile[600];
    snprintf(profile, sizeof profile, "--user-data-dir=%s", test_scratch().text);
    /* Chromium wants the pipes as 3 and 4, where either may lie now. */
    input = fcntl(input, F_DUPFD_CLOEXEC, 5);
    output = fcntl(output, F_DUPFD_CLOEXEC, 5);
    dup2(input, 3);
    dup2(output, 4);
    execlp(program, program, "--headless", "--remote-debugging-pipe", profile, "--disable-gpu",
           "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
           "--log-level=3", "about:blank",
           geteuid() == 0 ? "--no-sandbox" : NULL, /* as root it starts no other way */
           NULL);
    perror(program);
    _exit(127);
}

/* Unbuffered, since each test is a process of its own that reads on where the last one ended. */
static json_t *receive(void) {
    static char text[1 << 18];
    for (size_t size = 0; size < sizeof text && read(replies, &text[size], 1) == 1; size++) {
        if (text[size] == '\0')
            return json_loads(text, JSON_ALLOW_NUL, NULL);
    }
    ck_abort_msg("the browser did not answer");
    return NULL;
}

/* Takes `parameters`. Returns the message's id. */
static int send_request(const char *method, json_t *parameters) {
    static int sent;
    const int id = getpid() % 100000 * 10000 + ++sent;
    json_t *request = json_pack("{s:i, s:s, s:o, s:s*}", "id", id, "method", method, "params",
                                parameters, "sessionId", *session ? session : NULL);
    ck_assert_msg(json_dumpfd(request, requests, 0) == 0 && write(requests, "", 1) == 1,
                  "the browser has gone");
    json_decref(request);
    return id;
}

/* The result is valid until the next call. Events that come before it are dropped. */
static const json_t *call(const char *method, json_t *parameters) {
    static json_t *reply;
    const int id = send_request(method, parameters);
    do {
        json_decref(reply);
        reply = receive();
    } while (json_integer_value(json_object_get(reply, "id")) != id);
    ck_assert_msg(json_object_get(reply, "result"), "%s: %s", method, json_dumps(reply, 0));
    return json_object_get(reply, "result");
}

void browser_start(void) {
    int to_browser[2];
    int from_browser[2];
    ck_assert(pipe2(to_browser, O_CLOEXEC) == 0 && pipe2(from_browser, O_CLOEXEC) == 0);
    signal(SIGPIPE, SIG_IGN);
    browser = fork();
    ck_assert_int_ge(browser, 0);
    if (browser == 0)
        become_browser(to_browser[0], from_browser[1]);
    close(to_browser[0]);
    close(from_browser[1]);
    requests = to_browser[1];
    replies = from_browser[0];

    const json_t *tab = call("Target.createTarget", json_pack("{s:s}", "url", "about:blank"));
    const json_t *attached =
        call("Target.attachToTarget",
             json_pack("{s:O, s:b}", "targetId", json_object_get(tab, "targetId"), "flatten", 1));
    snprintf(session, sizeof session, "%s",
             json_string_value(json_object_get(attached, "sessionId")));
}

void browser_stop(void) {
    *session = '\0';
    send_request("Browser.close", json_object());
    waitpid(browser, NULL, 0);
    close(requests);
    close(replies);
}

const char *browser_ask(const char *expression) {
    json_t *script = json_sprintf("(async () => { const $ = s => document.querySelector(s), "
                                  "$$ = s => [...document.querySelectorAll(s)]; "
                                  "return String(await (%s)); })()",
                                  expression);
    const json_t *answer =
        call("Runtime.evaluate", json_pack("{s:o, s:b}", "expression", script, "awaitPromise", 1));
    ck_assert_msg(!json_object_get(answer, "exceptionDetails"), "%s: %.600s", expression,
                  json_dumps(answer, 0));
    return json_string_value(json_object_get(json_object_get(answer, "result"), "value"));
}

void browser_open(const char *name, device kind) {
    char dir[PATH_MAX];
    ck_assert_ptr_nonnull(getcwd(dir, sizeof dir));
    current_device = kind;
    const int width = kind == PHONE ? 360 : 1200;
    call("Emulation.setDeviceMetricsOverride",
         json_pack("{s:i, s:i, s:i, s:i, s:i, s:b}", "width", width, "screenWidth", width, "height",
                   800, "screenHeight", 800, "deviceScaleFactor", 1, "mobile", kind == PHONE));
    call("Emulation.setTouchEmulationEnabled", json_pack("{s:b}", "enabled", kind == PHONE));
    browser_ask("window.isOldPage = true");
    const json_t *outcome =
        call("Page.navigate", json_pack("{s:o}", "url", json_sprintf("file://%s/%s", dir, name)));
    ck_assert_msg(!json_object_get(outcome, "errorText"), "cannot load %s", name);
    while (strcmp(browser_ask("!window.isOldPage && document.readyState"), "complete") != 0)
        usleep(20000);
}

/* Scrolls the element into view, and returns a new {x, y} of its middle. */
static json_t *middle_of(const char *selector) {
    char script[1024];
    snprintf(script, sizeof script,
             "(async node => { node.scrollIntoView({block: 'center'}); "
             "await new Promise(requestAnimationFrame); await new Promise(requestAnimationFrame); "
             "const box = node.getBoundingClientRect(); "
             "return JSON.stringify({x: box.x + box.width / 2, y: box.y + box.height / 2}); "
             "})($(`%s`))",
             selector);
    return json_loads(browser_ask(script), 0, NULL);
}

static void use_mouse(json_t *point, const char *type, const char *button) {
    json_t *event = json_pack("{s:s, s:s, s:i}", "type", type, "button", button, "clickCount", 1);
    json_object_update(event, point);
    call("Input.dispatchMouseEvent", event);
}

/* The click that follows a tap comes a little later, so this waits for it. */
void browser_touch(const char *selector) {
    json_t *point = middle_of(selector);
    browser_ask("void (window.clicked = new Promise(done => addEventListener('click', done)))");
    if (current_device == PHONE) {
        call("Input.dispatchTouchEvent",
             json_pack("{s:s, s:[O]}", "type", "touchStart", "touchPoints", point));
        call("Input.dispatchTouchEvent",
             json_pack("{s:s, s:[]}", "type", "touchEnd", "touchPoints"));
    } else {
        use_mouse(point, "mousePressed", "left");
        use_mouse(point, "mouseReleased", "left");
    }
    browser_ask("window.clicked");
    json_decref(point);
}

void browser_hover(const char *selector) {
    json_t *point = middle_of(selector);
    use_mouse(point, "mouseMoved", "none");
    json_decref(point);
}

void browser_press(key_code key) {
    static const char *const names[] = {[KEY_TAB] = "Tab",
                                        [KEY_ESCAPE] = "Escape",
                                        [KEY_END] = "End",
                                        [KEY_RIGHT] = "ArrowRight",
                                        [KEY_DOWN] = "ArrowDown"};
    for (int up = 0; up < 2; up++)
        call("Input.dispatchKeyEvent",
             json_pack("{s:s, s:s, s:i}", "type", up ? "keyUp" : "rawKeyDown", "key", names[key],
                       "windowsVirtualKeyCode", key));
}
