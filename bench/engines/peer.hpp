// What the modules for LevelDB and RocksDB share. RocksDB began as a fork of LevelDB, so their
// slices, statuses, batches and iterators still have one shape.
#ifndef WINNOW_BENCH_ENGINES_PEER_HPP
#define WINNOW_BENCH_ENGINES_PEER_HPP

#include "engines/engine.h"

#include <memory>
#include <string>

namespace peer {

inline std::string &last_error() {
    thread_local std::string text;
    return text;
}

inline const char *error() {
    return last_error().c_str();
}

inline winnow_status fail(winnow_status status, const std::string &why) {
    last_error() = why;
    return status;
}

template <typename Status>
winnow_status translate(const Status &status) {
    if (status.ok()) {
        return WINNOW_OK;
    }
    if (status.IsNotFound()) {
        return WINNOW_NOT_FOUND;
    }
    return fail(status.IsCorruption() ? WINNOW_CORRUPT : WINNOW_IO, status.ToString());
}

// For calls that look for no key, where "not found" means a missing file.
template <typename Status>
winnow_status require(const Status &status) {
    return status.IsNotFound() ? fail(WINNOW_IO, status.ToString()) : translate(status);
}

template <typename Slice>
Slice to(winnow_slice bytes) {
    return Slice(static_cast<const char *>(bytes.data), bytes.size);
}

template <typename Bytes>
winnow_slice from(const Bytes &bytes) {
    return {bytes.data(), bytes.size()};
}

// Takes ownership of the iterator.
template <typename Slice, typename Iterator>
winnow_status scan(Iterator *opened, winnow_slice start, engine_visitor *visit, void *context) {
    const std::unique_ptr<Iterator> cursor(opened);
    cursor->Seek(to<Slice>(start));
    while (cursor->Valid() && visit(context, from(cursor->key()), from(cursor->value()))) {
        cursor->Next();
    }
    return require(cursor->status());
}

inline std::string size_text(uint64_t bytes) {
    const uint64_t mebibyte = 1U << 20U;
    return bytes % mebibyte == 0 ? std::to_string(bytes / mebibyte) + "MiB" : std::to_string(bytes);
}

} // namespace peer

#endif
