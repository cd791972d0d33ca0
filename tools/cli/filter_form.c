/* Reads keys, and hashes them as each form of filter file needs. */
#include "filter_form.h"

#include "common/escape.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <winnow/filter.h>
#include <xxhash.h>

const flag form_flags[] = {
    {"parquet", NULL, NULL, "The filter is a bare Parquet bitset, and keys are hashed with XXH64"},
    {"bip158", "BLOCK_HASH", NULL, "The filter is the bare BIP 158 set of this Bitcoin block"},
    {"hex", NULL, NULL, "The keys are in hexadecimal"},
    {0}};

filter_form filter_form_of(const invocation *call) {
    if (flag_given(call, "parquet") && flag_given(call, "bip158")) {
        die("give --parquet or --bip158, not both");
    }
    if (flag_given(call, "parquet")) {
        return FORM_PARQUET;
    }
    return flag_given(call, "bip158") ? FORM_BIP158 : FORM_SAVED;
}

/* ---- SipHash-2-4 (Aumasson and Bernstein 2012) ---- */

static uint64_t rotate(uint64_t word, unsigned by) {
    return word << by | word >> (64 - by);
}

static void sip_rounds(uint64_t v[4], unsigned rounds) {
    for (; rounds > 0; rounds--) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[0] = rotate(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

static uint64_t siphash(const uint64_t key[2], winnow_slice message) {
    uint64_t v[4] = {key[0] ^ 0x736f6d6570736575U, key[1] ^ 0x646f72616e646f6dU,
                     key[0] ^ 0x6c7967656e657261U, key[1] ^ 0x7465646279746573U};
    for (size_t at = 0; at <= message.size; at += 8) {
        /* The last word has the bytes left over, and the length in its highest. */
        uint64_t word = message.size - at < 8 ? (uint64_t)message.size << 56 : 0;
        for (size_t i = 0; i < 8 && at + i < message.size; i++) {
            word |= (uint64_t)((const uint8_t *)message.data)[at + i] << (8 * i);
        }
        v[3] ^= word;
        sip_rounds(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

/* The key is the first 16 bytes of the block's hash, which Bitcoin shows last byte first. */
static void read_sip_key(const char *block_hash, uint64_t key[2]) {
    uint64_t words[4];
    char *bytes = must(strdup(block_hash));
    size_t size = strlen(bytes);
    if (!unhex(bytes, &size) || size != sizeof words) {
        die("--bip158 takes a block's hash of 64 hex digits, not '%.70s'", block_hash);
    }
    memcpy(words, bytes, sizeof words);
    free(bytes);
    key[0] = be64toh(words[3]);
    key[1] = be64toh(words[2]);
}

/* ---- Reading ---- */

hashed_input hashed_input_open(const invocation *call, const char *path, input_shape shape) {
    input_settings settings = input_settings_of(call, shape);
    hashed_input keys = {
        .path = path, .form = filter_form_of(call), .hex = flag_given(call, "hex")};
    if (keys.form == FORM_BIP158) {
        read_sip_key(flag_text(call, "bip158"), keys.sip_key);
    }
    keys.in = must(input_open(path, &settings));
    return keys;
}

static uint64_t hash_of(const hashed_input *keys, winnow_slice key) {
    switch (keys->form) {
    case FORM_PARQUET:
        return XXH64(key.data, key.size, 0);
    case FORM_BIP158:
        return siphash(keys->sip_key, key);
    case FORM_SAVED:
        break;
    }
    return winnow_filter_hash(key.data, key.size);
}

bool hashed_input_next(hashed_input *keys, input_record *record, uint64_t *hash) {
    if (keys->failed || !input_next(keys->in, record)) {
        return false;
    }
    if (!keys->hex) {
        *hash = hash_of(keys, record->key);
        return true;
    }
    size_t size = record->key.size;
    char *bytes = must(calloc(size + 1, 1));
    if (size > 0) {
        memcpy(bytes, record->key.data, size);
    }
    bool is_hex = unhex(bytes, &size);
    *hash = hash_of(keys, (winnow_slice){bytes, size});
    free(bytes);
    return is_hex || hashed_input_refuse(keys, record->line, record->key,
                                         "is not pairs of hex digits, which --hex needs");
}

bool hashed_input_refuse(hashed_input *keys, uint64_t line, winnow_slice cell,
                         const char *problem) {
    char *shown = escaped(cell, 60);
    complain("%s, line %" PRIu64 ": '%s' %s", keys->path, line, shown, problem);
    free(shown);
    keys->failed = true;
    return false;
}

bool hashed_input_close(hashed_input *keys) {
    if (keys->failed) {
        input_close(keys->in);
        return false;
    }
    return input_finish(keys->in);
}
