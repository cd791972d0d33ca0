/* Fails the engine's allocations, through the linker's --wrap. */
#ifndef WINNOW_TESTS_FAULT_HARNESS_ALLOCATION_H
#define WINNOW_TESTS_FAULT_HARNESS_ALLOCATION_H

#include <stdbool.h>
#include <stdint.h>

/* Lets `skip` allocations succeed, then fails one, or all that follow if `lasting`. */
void allocation_fail(uint64_t skip, bool lasting);

/* Lets allocations succeed again. Returns whether any failed. */
bool allocation_mend(void);

#endif
