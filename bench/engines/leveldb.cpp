// LevelDB behind the engine interface. docs/workloads.md gives the reason for each setting.
#include "engines/leveldb_env.hpp"
#include "engines/peer.hpp"

#include <algorithm>
#include <cmath>
#include <leveldb/cache.h>
#include <leveldb/db.h>
#include <leveldb/filter_policy.h>
#include <leveldb/write_batch.h>
#include <sstream>
#include <vector>

using leveldb::Slice;

namespace {

// LevelDB's Bloom filter, with its answers counted by thread.
class CountedFilter final : public leveldb::FilterPolicy {
  public:
    explicit CountedFilter(int bits) : bloom_(leveldb::NewBloomFilterPolicy(bits)) {
    }

    static engine_reads &answers() {
        thread_local engine_reads counts{};
        return counts;
    }

    const char *Name() const override {
        return bloom_->Name();
    }

    void CreateFilter(const Slice *keys, int count, std::string *filter) const override {
        bloom_->CreateFilter(keys, count, filter);
    }

    bool KeyMayMatch(const Slice &key, const Slice &filter) const override {
        const bool passed = bloom_->KeyMayMatch(key, filter);
        (passed ? answers().passed : answers().rejected)++;
        return passed;
    }

  private:
    std::unique_ptr<const leveldb::FilterPolicy> bloom_;
};

} // namespace

struct engine_db {
    WatchedEnv env;
    std::unique_ptr<leveldb::Cache> cache;
    std::unique_ptr<const leveldb::FilterPolicy> filter;
    std::unique_ptr<leveldb::DB> db;
    leveldb::ReadOptions read;
    std::string description;
};

struct engine_client {
    leveldb::DB *db = nullptr;
    leveldb::ReadOptions read;
    leveldb::WriteBatch batch;
    std::string value;
    std::vector<std::string> values;
};

namespace {

const char *version() {
    static const std::string text =
        std::to_string(leveldb::kMajorVersion) + "." + std::to_string(leveldb::kMinorVersion);
    return text.c_str();
}

winnow_status check_settings(const engine_settings &settings) {
    const char *missing = settings.filter == ENGINE_FILTER_RIBBON ? "Ribbon filter"
                          : settings.tiered                       ? "tiered compaction"
                          : settings.direct_io                    ? "direct I/O"
                                                                  : nullptr;
    return missing == nullptr
               ? WINNOW_OK
               : peer::fail(WINNOW_UNSUPPORTED, std::string("LevelDB has no ") + missing);
}

leveldb::Options configure(engine_db &db, const engine_settings &settings) {
    const int bits =
        settings.filter == ENGINE_FILTER_NONE ? 0 : int(std::lround(settings.filter_bits));
    if (bits > 0) {
        db.filter.reset(settings.count_probes ? new CountedFilter(bits)
                                              : leveldb::NewBloomFilterPolicy(bits));
    }
    db.cache.reset(leveldb::NewLRUCache(settings.cache_size));
    db.read.verify_checksums = true;
    db.read.fill_cache = settings.cache_size > 0;

    leveldb::Options options;
    options.create_if_missing = true;
    options.paranoid_checks = true; // else compaction verifies no checksum
    options.env = &db.env;
    options.block_cache = db.cache.get();
    options.filter_policy = db.filter.get();
    // LevelDB would apply these limits silently, and the description would be wrong.
    options.write_buffer_size = std::clamp<uint64_t>(settings.memtable_size, 64 << 10, 1 << 30);
    if (settings.table_size > 0) {
        options.max_file_size = std::clamp<uint64_t>(settings.table_size, 1 << 20, 1 << 30);
    }
    options.max_open_files = 50000; // the most it takes
    options.compression =
        settings.compression ? leveldb::kSnappyCompression : leveldb::kNoCompression;

    db.description = "write_buffer_size=" + peer::size_text(options.write_buffer_size) +
                     " max_file_size=" + peer::size_text(options.max_file_size) +
                     " block_cache=" + peer::size_text(settings.cache_size) +
                     " compression=" + (settings.compression ? "snappy" : "none") +
                     " bloom_bits=" + std::to_string(bits) +
                     " max_open_files=50000 verify_checksums=true paranoid_checks=true";
    return options;
}

winnow_status open(const char *dir, const engine_settings *settings, engine_db **result) {
    if (check_settings(*settings) != WINNOW_OK) {
        return WINNOW_UNSUPPORTED;
    }
    auto db = std::make_unique<engine_db>();
    leveldb::DB *opened = nullptr;
    const leveldb::Status status = leveldb::DB::Open(configure(*db, *settings), dir, &opened);
    db->db.reset(opened);
    *result = status.ok() ? db.release() : nullptr;
    return peer::require(status);
}

winnow_status close(engine_db *db) {
    db->env.freeze(false);
    db->db.reset();
    db->env.wait_until_idle();
    delete db;
    return WINNOW_OK;
}

const char *describe(engine_db *db) {
    return db->description.c_str();
}

// There is no call for this, but compacting a range begins with it, and this range has no table.
winnow_status flush(engine_db *db) {
    const Slice nothing;
    db->db->CompactRange(&nothing, &nothing);
    return WINNOW_OK;
}

// A background failure shows only in the next write, hence the empty one.
winnow_status settle(engine_db *db) {
    db->env.wait_until_idle();
    leveldb::WriteBatch empty;
    return peer::require(db->db->Write(leveldb::WriteOptions(), &empty));
}

// The property is a line "--- level N ---" for each level, then " NUMBER:BYTES[...]" for each
// table.
winnow_status shape(engine_db *db, engine_shape *shape) {
    std::string listing;
    if (!db->db->GetProperty("leveldb.sstables", &listing)) {
        return peer::fail(WINNOW_UNSUPPORTED, "LevelDB does not list its tables");
    }
    *shape = engine_shape{};
    std::istringstream lines(listing);
    size_t headings = 0;
    for (std::string line; std::getline(lines, line);) {
        if (line[0] == '-') {
            headings++;
            continue;
        }
        const uint64_t bytes = std::stoull(line.substr(line.find(':') + 1));
        auto &level = shape->levels[headings - 1];
        shape->runs += headings == 1 || level.tables == 0 ? 1 : 0;
        shape->level_count = headings;
        shape->tables++;
        shape->table_bytes += bytes;
        level.tables++;
        level.table_bytes += bytes;
    }
    return WINNOW_OK;
}

void freeze(engine_db *db, bool frozen) {
    db->env.freeze(frozen);
}

winnow_status client_open(engine_db *db, engine_client **client) {
    *client = new engine_client;
    (*client)->db = db->db.get();
    (*client)->read = db->read;
    return WINNOW_OK;
}

void client_close(engine_client *client) {
    if (client->read.snapshot != nullptr) {
        client->db->ReleaseSnapshot(client->read.snapshot);
    }
    delete client;
}

void reads(engine_client * /*client*/, engine_reads *reads) {
    *reads = CountedFilter::answers();
    reads->file_reads = CountedFile::reads();
}

// Put would allocate a new batch each time.
winnow_status commit(engine_client *client, bool sync) {
    leveldb::WriteOptions options;
    options.sync = sync;
    const leveldb::Status status = client->db->Write(options, &client->batch);
    client->batch.Clear();
    return peer::require(status);
}

winnow_status put(engine_client *client, winnow_slice key, winnow_slice value, bool sync) {
    client->batch.Put(peer::to<Slice>(key), peer::to<Slice>(value));
    return commit(client, sync);
}

winnow_status remove(engine_client *client, winnow_slice key) {
    client->batch.Delete(peer::to<Slice>(key));
    return commit(client, false);
}

winnow_status put_batch(engine_client *client, size_t count, const winnow_slice *keys,
                        const winnow_slice *values) {
    for (size_t i = 0; i < count; i++) {
        client->batch.Put(peer::to<Slice>(keys[i]), peer::to<Slice>(values[i]));
    }
    return commit(client, false);
}

winnow_status get_into(engine_client *client, winnow_slice key, std::string &room,
                       winnow_slice *value) {
    const leveldb::Status status = client->db->Get(client->read, peer::to<Slice>(key), &room);
    *value = peer::from(room);
    return peer::translate(status);
}

winnow_status hold_snapshot(engine_client *client) {
    client->read.snapshot = client->db->GetSnapshot();
    return WINNOW_OK;
}

winnow_status get(engine_client *client, winnow_slice key, winnow_slice *value) {
    return get_into(client, key, client->value, value);
}

// LevelDB has no multi-get.
winnow_status multi_get(engine_client *client, size_t count, const winnow_slice *keys,
                        winnow_slice *values, winnow_status *found) {
    client->values.resize(count);
    for (size_t i = 0; i < count; i++) {
        found[i] = get_into(client, keys[i], client->values[i], &values[i]);
        if (found[i] != WINNOW_OK && found[i] != WINNOW_NOT_FOUND) {
            return found[i];
        }
    }
    return WINNOW_OK;
}

winnow_status scan(engine_client *client, winnow_slice from, bool bulk, engine_visitor *visit,
                   void *context) {
    leveldb::ReadOptions read = client->read;
    read.fill_cache = read.fill_cache && !bulk;
    return peer::scan<Slice>(client->db->NewIterator(read), from, visit, context);
}

} // namespace

const engine *winnow_bench_engine() {
    static const engine table = {
        .name = "leveldb",
        .version = version,
        .error = peer::error,
        .open = open,
        .close = close,
        .describe = describe,
        .flush = flush,
        .settle = settle,
        .shape = shape,
        .freeze = freeze,
        .client_open = client_open,
        .client_close = client_close,
        .reads = reads,
        .put = put,
        .remove = remove,
        .remove_range = nullptr,
        .put_batch = put_batch,
        .transact = nullptr,
        .put_if_absent = nullptr,
        .put_expiring = nullptr,
        .hold_snapshot = hold_snapshot,
        .get = get,
        .multi_get = multi_get,
        .scan = scan,
        .scan_range = nullptr,
    };
    return &table;
}
