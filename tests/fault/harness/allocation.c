/* The wrappers that the linker puts in place of the C library's allocators. */
#include "fault/harness/allocation.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool armed, keeps_failing;
static atomic_uint_fast64_t counted, first_to_fail;

void allocation_fail(uint64_t skip, bool lasting) {
    counted = 0;
    first_to_fail = skip;
    keeps_failing = lasting;
    armed = true;
}

bool allocation_mend(void) {
    return atomic_exchange(&armed, false) && counted > first_to_fail;
}

static bool fails(void) {
    if (!atomic_load_explicit(&armed, memory_order_relaxed))
        return false;
    uint64_t index = counted++;
    if (index < first_to_fail || (index > first_to_fail && !keeps_failing))
        return false;
    errno = ENOMEM;
    return true;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
char *__real_strdup(const char *text);

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size) {
    return fails() ? NULL : __real_realloc(memory, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return fails() ? NULL : __real_aligned_alloc(alignment, size);
}

char *__wrap_strdup(const char *text) {
    return fails() ? NULL : __real_strdup(text);
}
