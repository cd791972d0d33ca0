// RocksDB, from 7.8 on, behind the engine interface. docs/workloads.md gives the reason for each
// setting.
#include "engines/peer.hpp"
#include "engines/thread_reads.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/perf_context.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/db_ttl.h>
#include <rocksdb/utilities/optimistic_transaction_db.h>
#include <rocksdb/utilities/transaction.h>
#include <rocksdb/version.h>
#include <sstream>
#include <thread>
#include <vector>

using rocksdb::Slice;

struct engine_db {
    std::unique_ptr<rocksdb::DB> db;
    rocksdb::OptimisticTransactionDB *transactions = nullptr; // `db`, if it is one
    bool count_probes = false;
    bool has_prefixes = false;
    std::string description;
};

struct engine_client {
    rocksdb::DB *db = nullptr;
    rocksdb::OptimisticTransactionDB *transactions = nullptr;
    std::unique_ptr<rocksdb::Transaction> transaction; // used again and again
    rocksdb::ColumnFamilyHandle *family = nullptr;
    bool count_probes = false;
    rocksdb::ReadOptions read;
    rocksdb::WriteBatch batch;
    rocksdb::PinnableSlice value;
    std::vector<Slice> keys;
    std::vector<rocksdb::PinnableSlice> values;
    std::vector<rocksdb::Status> statuses;
};

namespace {

const char *version() {
    static const std::string text = rocksdb::GetRocksVersionAsString();
    return text.c_str();
}

// The best rate of a Bloom filter of 512-bit blocks, whose loads are Poisson.
double blocked_bloom_rate(double bits) {
    const double mean = 512 / bits;
    double best = 1;
    for (int probes = 1; probes <= 24; probes++) {
        double rate = 0;
        double share = std::exp(-mean);
        for (int keys = 1; keys < 1024; keys++) {
            share *= mean / keys;
            rate += share * std::pow(1 - std::exp(-keys * probes / 512.0), probes);
        }
        best = std::min(best, rate);
    }
    return best;
}

// RocksDB sizes a Ribbon filter by the Bloom filter whose rate it is to match, and then spends
// about 5% over the floor. This finds the request that makes it spend `bits`.
double bloom_equivalent(double bits) {
    const double rate = std::exp2(-bits / 1.05);
    double low = 1;
    double high = 100;
    while (high - low > 0.01) {
        const double middle = (low + high) / 2;
        (blocked_bloom_rate(middle) > rate ? low : high) = middle;
    }
    return low;
}

rocksdb::BlockBasedTableOptions table_options(const engine_settings &settings) {
    rocksdb::BlockBasedTableOptions table;
    table.checksum = rocksdb::kXXH3;
    table.whole_key_filtering = settings.filtered_prefix == 0;
    table.no_block_cache = settings.cache_size == 0;
    if (settings.cache_size > 0) {
#if ROCKSDB_MAJOR >= 9
        table.block_cache =
            rocksdb::HyperClockCacheOptions(settings.cache_size, 0).MakeSharedCache();
#else
        table.block_cache = rocksdb::NewLRUCache(settings.cache_size);
#endif
    }
    if (settings.filter == ENGINE_FILTER_BLOOM) {
        table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(settings.filter_bits));
    } else if (settings.filter == ENGINE_FILTER_RIBBON) {
        const int no_level_keeps_bloom = -1;
        table.filter_policy.reset(rocksdb::NewRibbonFilterPolicy(
            bloom_equivalent(settings.filter_bits), no_level_keeps_bloom));
    }
    return table;
}

rocksdb::Options configure(const engine_settings &settings, std::string &description) {
    const rocksdb::BlockBasedTableOptions table = table_options(settings);
    rocksdb::Options options;
    options.create_if_missing = true;
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
    options.write_buffer_size = settings.memtable_size;
    if (settings.table_size > 0) {
        options.target_file_size_base = settings.table_size;
    }
    options.max_bytes_for_level_base = 4 * settings.memtable_size; // as with its defaults
    options.level_compaction_dynamic_level_bytes = true;
    options.compaction_style =
        settings.tiered ? rocksdb::kCompactionStyleUniversal : rocksdb::kCompactionStyleLevel;
    options.compression = settings.compression ? rocksdb::kLZ4Compression : rocksdb::kNoCompression;
    options.use_direct_reads = settings.direct_io;
    options.max_background_jobs = int(std::max(2U, std::thread::hardware_concurrency()));
    options.max_subcompactions = uint32_t(options.max_background_jobs);
    options.keep_log_file_num = 1; // old diagnostics would count as size on disk
    options.memtable_whole_key_filtering = true;
    options.memtable_prefix_bloom_size_ratio = 0.02;
    if (settings.filtered_prefix > 0) {
        options.prefix_extractor.reset(rocksdb::NewCappedPrefixTransform(settings.filtered_prefix));
    }

    const char *const filters[] = {"none", "bloom", "ribbon"};
    std::ostringstream text;
    text << "write_buffer_size=" << peer::size_text(options.write_buffer_size)
         << " target_file_size_base=" << peer::size_text(options.target_file_size_base)
         << " max_bytes_for_level_base=" << peer::size_text(options.max_bytes_for_level_base)
         << " compaction=" << (settings.tiered ? "universal" : "level,dynamic")
         << " block_cache=" << peer::size_text(settings.cache_size) << ","
         << (ROCKSDB_MAJOR >= 9 ? "hyper_clock" : "lru")
         << " compression=" << (settings.compression ? "lz4" : "none")
         << " filter=" << filters[settings.filter] << "," << settings.filter_bits
         << " memtable_whole_key_filtering=true max_background_jobs=" << options.max_background_jobs
         << " max_subcompactions=" << options.max_subcompactions
         << " use_direct_reads=" << std::boolalpha << settings.direct_io
         << " checksum=xxh3 verify_checksums=true";
    description = text.str();
    return options;
}

rocksdb::Status open_in_mode(const rocksdb::Options &options, const char *dir, engine_mode mode,
                             engine_db &db) {
    rocksdb::Status status;
    if (mode == ENGINE_TRANSACTIONS) {
        status = rocksdb::OptimisticTransactionDB::Open(options, dir, &db.transactions);
        db.db.reset(db.transactions);
    } else if (mode == ENGINE_EXPIRY) {
        rocksdb::DBWithTTL *opened = nullptr;
        status = rocksdb::DBWithTTL::Open(options, dir, &opened, ENGINE_TTL_SECONDS);
        db.db.reset(opened);
    } else {
#if ROCKSDB_MAJOR >= 10
        status = rocksdb::DB::Open(options, dir, &db.db);
#else
        rocksdb::DB *opened = nullptr;
        status = rocksdb::DB::Open(options, dir, &opened);
        db.db.reset(opened);
#endif
    }
    return status;
}

winnow_status open(const char *dir, const engine_settings *settings, engine_db **result) {
    auto db = std::make_unique<engine_db>();
    db->count_probes = settings->count_probes;
    db->has_prefixes = settings->filtered_prefix > 0;
    const rocksdb::Options options = configure(*settings, db->description);
    const rocksdb::Status status = open_in_mode(options, dir, settings->mode, *db);
    *result = status.ok() ? db.release() : nullptr;
    return peer::require(status);
}

winnow_status close(engine_db *db) {
    const std::unique_ptr<engine_db> owned(db);
    return peer::require(db->db->Close());
}

const char *describe(engine_db *db) {
    return db->description.c_str();
}

winnow_status flush(engine_db *db) {
    rocksdb::FlushOptions options;
    options.allow_write_stall = true; // else it first waits for compaction
    return peer::require(db->db->Flush(options));
}

#if ROCKSDB_MAJOR >= 9
winnow_status settle(engine_db *db) {
    return peer::require(db->db->WaitForCompact(rocksdb::WaitForCompactOptions()));
}
#else
uint64_t property(engine_db *db, const char *name) {
    uint64_t value = 0;
    return db->db->GetIntProperty(name, &value) ? value : 0;
}

bool busy(engine_db *db) {
    return property(db, "rocksdb.num-immutable-mem-table") > 0 ||
           property(db, "rocksdb.num-running-flushes") > 0 ||
           property(db, "rocksdb.compaction-pending") > 0 ||
           property(db, "rocksdb.num-running-compactions") > 0;
}

// Older releases have no call that waits. Work can pass from one property to another between two
// questions, so all are asked twice.
winnow_status settle(engine_db *db) {
    for (int quiet = 0; quiet < 2;) {
        if (property(db, "rocksdb.background-errors") > 0) {
            return peer::fail(WINNOW_IO, "a flush or compaction failed");
        }
        quiet = busy(db) ? 0 : quiet + 1;
        if (quiet == 0) {
            std::this_thread::sleep_for(std::chrono::microseconds(500));
        }
    }
    return WINNOW_OK;
}
#endif

winnow_status shape(engine_db *db, engine_shape *shape) {
    *shape = engine_shape{};
    std::vector<rocksdb::LiveFileMetaData> files;
    db->db->GetLiveFilesMetaData(&files);
    for (const auto &file : files) {
        auto &level = shape->levels[file.level];
        shape->runs += file.level == 0 || level.tables == 0 ? 1 : 0;
        shape->level_count = std::max(shape->level_count, size_t(file.level) + 1);
        shape->tables++;
        shape->table_bytes += file.size;
        level.tables++;
        level.table_bytes += file.size;
    }
    rocksdb::TablePropertiesCollection tables;
    const rocksdb::Status status = db->db->GetPropertiesOfAllTables(&tables);
    for (const auto &table : tables) {
        shape->keys += table.second->num_entries;
        shape->filter_bytes += table.second->filter_size;
    }
    return peer::require(status);
}

winnow_status client_open(engine_db *db, engine_client **client) {
    rocksdb::SetPerfLevel(db->count_probes ? rocksdb::kEnableCount : rocksdb::kDisable);
    *client = new engine_client;
    (*client)->db = db->db.get();
    (*client)->transactions = db->transactions;
    (*client)->family = db->db->DefaultColumnFamily();
    (*client)->count_probes = db->count_probes;
    (*client)->read.total_order_seek = db->has_prefixes;
    return WINNOW_OK;
}

void client_close(engine_client *client) {
    if (client->read.snapshot != nullptr) {
        client->db->ReleaseSnapshot(client->read.snapshot);
    }
    delete client;
}

void reads(engine_client *client, engine_reads *reads) {
    const rocksdb::PerfContext *counts = rocksdb::get_perf_context();
    reads->file_reads = counts->block_read_count;
    reads->uncounted = !client->count_probes && !thread_reads(&reads->file_reads);
    reads->rejected = counts->bloom_sst_miss_count;
    reads->passed = counts->bloom_sst_hit_count;
}

// Put would allocate a new batch each time.
winnow_status commit(engine_client *client, rocksdb::Status status, bool sync) {
    rocksdb::WriteOptions options;
    options.sync = sync;
    if (status.ok()) {
        status = client->db->Write(options, &client->batch);
    }
    client->batch.Clear();
    return peer::require(status);
}

winnow_status put(engine_client *client, winnow_slice key, winnow_slice value, bool sync) {
    return commit(client, client->batch.Put(peer::to<Slice>(key), peer::to<Slice>(value)), sync);
}

winnow_status remove(engine_client *client, winnow_slice key) {
    return commit(client, client->batch.Delete(peer::to<Slice>(key)), false);
}

winnow_status remove_range(engine_client *client, winnow_slice from, winnow_slice to) {
    return commit(client, client->batch.DeleteRange(peer::to<Slice>(from), peer::to<Slice>(to)),
                  false);
}

winnow_status put_batch(engine_client *client, size_t count, const winnow_slice *keys,
                        const winnow_slice *values) {
    rocksdb::Status status;
    for (size_t i = 0; i < count && status.ok(); i++) {
        status = client->batch.Put(peer::to<Slice>(keys[i]), peer::to<Slice>(values[i]));
    }
    return commit(client, status, false);
}

rocksdb::Transaction &begin(engine_client *client, bool sync) {
    rocksdb::WriteOptions options;
    options.sync = sync;
    client->transaction.reset(client->transactions->BeginTransaction(
        options, rocksdb::OptimisticTransactionOptions(), client->transaction.release()));
    return *client->transaction;
}

rocksdb::Status get_for_update(engine_client *client, winnow_slice key) {
    client->value.Reset();
    return client->transaction->GetForUpdate(client->read, client->family, peer::to<Slice>(key),
                                             &client->value);
}

// TryAgain says that the memtables no longer reach back to the transaction's reads.
winnow_status end(engine_client *client, rocksdb::Status status) {
    if (status.ok()) {
        status = client->transaction->Commit();
    }
    return status.IsBusy() || status.IsTryAgain() ? WINNOW_CONFLICT : peer::require(status);
}

winnow_status transact(engine_client *client, size_t count, const winnow_slice *keys,
                       engine_updater *update, void *context, bool sync) {
    rocksdb::Transaction &transaction = begin(client, sync);
    rocksdb::Status status;
    for (size_t i = 0; i < count && status.ok(); i++) {
        status = get_for_update(client, keys[i]);
        if (status.ok() || status.IsNotFound()) {
            const winnow_slice old = peer::from(client->value);
            const winnow_slice value = update(context, i, status.ok() ? &old : nullptr);
            status = transaction.Put(peer::to<Slice>(keys[i]), peer::to<Slice>(value));
        }
    }
    return end(client, status);
}

winnow_status put_if_absent(engine_client *client, winnow_slice key, winnow_slice value) {
    rocksdb::Transaction &transaction = begin(client, false);
    const rocksdb::Status status = get_for_update(client, key);
    if (!status.IsNotFound()) {
        return status.ok() ? WINNOW_CONFLICT : peer::require(status);
    }
    return end(client, transaction.Put(peer::to<Slice>(key), peer::to<Slice>(value)));
}

// The database gives every key the same time to live.
winnow_status put_expiring(engine_client *client, winnow_slice key, winnow_slice value) {
    return put(client, key, value, false);
}

winnow_status hold_snapshot(engine_client *client) {
    client->read.snapshot = client->db->GetSnapshot();
    return WINNOW_OK;
}

winnow_status get(engine_client *client, winnow_slice key, winnow_slice *value) {
    client->value.Reset();
    const rocksdb::Status status =
        client->db->Get(client->read, client->family, peer::to<Slice>(key), &client->value);
    *value = peer::from(client->value);
    return peer::translate(status);
}

winnow_status multi_get(engine_client *client, size_t count, const winnow_slice *keys,
                        winnow_slice *values, winnow_status *found) {
    client->keys.resize(count);
    client->values.resize(count);
    client->statuses.resize(count);
    for (size_t i = 0; i < count; i++) {
        client->keys[i] = peer::to<Slice>(keys[i]);
        client->values[i].Reset();
    }
    client->db->MultiGet(client->read, client->family, count, client->keys.data(),
                         client->values.data(), client->statuses.data());
    for (size_t i = 0; i < count; i++) {
        values[i] = peer::from(client->values[i]);
        found[i] = peer::translate(client->statuses[i]);
        if (found[i] != WINNOW_OK && found[i] != WINNOW_NOT_FOUND) {
            return found[i];
        }
    }
    return WINNOW_OK;
}

winnow_status scan(engine_client *client, winnow_slice from, bool bulk, engine_visitor *visit,
                   void *context) {
    client->read.fill_cache = !bulk;
    client->read.readahead_size = bulk ? 256U << 10U : 0;
    const winnow_status status =
        peer::scan<Slice>(client->db->NewIterator(client->read), from, visit, context);
    client->read.fill_cache = true;
    client->read.readahead_size = 0;
    return status;
}

winnow_status scan_range(engine_client *client, winnow_slice from, winnow_slice to,
                         engine_visitor *visit, void *context) {
    const auto end = peer::to<Slice>(to);
    rocksdb::ReadOptions read;
    read.iterate_upper_bound = &end;
    read.auto_prefix_mode = true;
    return peer::scan<Slice>(client->db->NewIterator(read), from, visit, context);
}

} // namespace

const engine *winnow_bench_engine() {
    static const engine table = {
        .name = "rocksdb",
        .version = version,
        .error = peer::error,
        .open = open,
        .close = close,
        .describe = describe,
        .flush = flush,
        .settle = settle,
        .shape = shape,
        .freeze = nullptr,
        .client_open = client_open,
        .client_close = client_close,
        .reads = reads,
        .put = put,
        .remove = remove,
        .remove_range = remove_range,
        .put_batch = put_batch,
        .transact = transact,
        .put_if_absent = put_if_absent,
        .put_expiring = put_expiring,
        .hold_snapshot = hold_snapshot,
        .get = get,
        .multi_get = multi_get,
        .scan = scan,
        .scan_range = scan_range,
    };
    return &table;
}
