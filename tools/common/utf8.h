/* UTF-8, one character at a time. */
#ifndef WINNOW_TOOLS_COMMON_UTF8_H
#define WINNOW_TOOLS_COMMON_UTF8_H

#include <stdbool.h>
#include <winnow/winnow.h>

/* Decodes the character at the start of `size` > 0 bytes. Returns its length, or 0 if malformed. */
size_t utf8_decode(const unsigned char *bytes, size_t size, uint32_t *character);

bool utf8_valid(winnow_slice bytes);

#endif
