/* Assertions for hot loops. Unlike Check's they cost nothing, and allocate nothing, when they hold;
 * and a failure says which of many thousand cases was being tried. */
#ifndef WINNOW_TESTS_FAULT_HARNESS_REQUIRE_H
#define WINNOW_TESTS_FAULT_HARNESS_REQUIRE_H

#include "support/test.h"

#include <winnow/winnow.h>

#define REQUIRE(condition, ...)                                                                    \
    ((condition) ? (void)0 : require_failed(__FILE__, __LINE__, __VA_ARGS__))
#define REQUIRE_STATUS(call, wanted) require_status(__FILE__, __LINE__, #call, (call), (wanted))
#define REQUIRE_OK(call) REQUIRE_STATUS(call, WINNOW_OK)
/* The thread's last error must mention `text`. */
#define REQUIRE_MENTION(text) require_mention(__FILE__, __LINE__, (text))

/* Names the case that later failures are about. */
__attribute__((format(printf, 1, 2))) void require_case(const char *format, ...);

__attribute__((format(printf, 3, 4))) _Noreturn void require_failed(const char *file, int line,
                                                                    const char *format, ...);
void require_status(const char *file, int line, const char *call, winnow_status status,
                    winnow_status wanted);
void require_mention(const char *file, int line, const char *text);

#endif
