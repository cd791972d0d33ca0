/* One tab of headless Chromium, driven with real mouse, touch and key events. The browser is
 * $WINNOW_CHROMIUM, or `chromium` on PATH. Any failure fails the test. */
#ifndef WINNOW_TESTS_REPORT_BROWSER_H
#define WINNOW_TESTS_REPORT_BROWSER_H

typedef enum {
    DESKTOP, /* 1,200 pixels wide, with a mouse */
    PHONE    /* 360 pixels wide, with a finger */
} device;

/* For an unchecked fixture: the tests, which Check forks, then share one browser. */
void browser_start(void);
void browser_stop(void);

/* Loads a file of the current directory. */
void browser_open(const char *name, device kind);

/* The value of a JavaScript expression, as text; valid until the next call. In the expression,
 * $(selector) is an element and $$(selector) an array of them. */
const char *browser_ask(const char *expression);

/* Clicks or taps the middle of the first element that matches. */
void browser_touch(const char *selector);

/* Moves the mouse there. */
void browser_hover(const char *selector);

typedef enum {
    KEY_TAB = 9,
    KEY_ESCAPE = 27,
    KEY_END = 35,
    KEY_RIGHT = 39,
    KEY_DOWN = 40
} key_code;

void browser_press(key_code key);

#endif
