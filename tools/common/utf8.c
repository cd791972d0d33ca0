/* UTF-8, one character at a time. */
#include "common/utf8.h"

size_t utf8_decode(const unsigned char *bytes, size_t size, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80) {
        *character = bytes[0];
        return 1;
    }
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    *character = code;
    return length;
}

bool utf8_valid(winnow_slice bytes) {
    const unsigned char *data = bytes.data;
    for (size_t at = 0, length = 0; at < bytes.size; at += length) {
        uint32_t character = 0;
        length = utf8_decode(data + at, bytes.size - at, &character);
        if (length == 0)
            return false;
    }
    return true;
}
