// LevelDB has no read-only open: it turns its log into a table, writes a new manifest, deletes
// files and starts compacting. So it is given an Env that reads the real directory and writes to
// memory.
#include "import/leveldb.h"

#include "import/leveldb_log.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/helpers/memenv.h>
#include <memory>
#include <sys/file.h>
#include <unistd.h>

using leveldb::Env;
using leveldb::Slice;
using leveldb::Status;

namespace {

Status io_error(const std::string &path) {
    return Status::IOError(path, std::strerror(errno));
}

// LevelDB would map the file, and a bad sector would then be a signal and not an error.
class TableFile final : public leveldb::RandomAccessFile {
  public:
    TableFile(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {
    }
    ~TableFile() override {
        close(descriptor_);
    }
    Status Read(uint64_t offset, size_t size, Slice *result, char *room) const override {
        const ssize_t got = pread(descriptor_, room, size, static_cast<off_t>(offset));
        *result = Slice(room, got > 0 ? static_cast<size_t>(got) : 0);
        return got < 0 ? io_error(path_) : Status::OK();
    }

  private:
    std::string path_;
    int descriptor_;
};

// A log without its torn end, which LevelDB's paranoid checks could take for damage.
class WholeRecords final : public leveldb::SequentialFile {
  public:
    WholeRecords(leveldb::SequentialFile *file, uint64_t size) : file_(file), left_(size) {
    }
    Status Read(size_t size, Slice *result, char *room) override {
        Status status = file_->Read(std::min<uint64_t>(size, left_), result, room);
        left_ -= result->size();
        return status;
    }
    Status Skip(uint64_t size) override {
        left_ -= std::min(size, left_);
        return file_->Skip(size);
    }

  private:
    std::unique_ptr<leveldb::SequentialFile> file_;
    uint64_t left_;
};

bool has_log(const std::string &dir, uint64_t number) {
    char name[32];
    std::snprintf(name, sizeof name, "/%06" PRIu64 ".log", number);
    return Env::Default()->FileExists(dir + name);
}

// A file in memory hides a real one of the same name. Only the calls below reach the real files.
class OverlayEnv final : public leveldb::EnvWrapper {
  public:
    OverlayEnv() : EnvWrapper(leveldb::NewMemEnv(Env::Default())), memory_(target()) {
    }

    // Once set, a compaction fails at its first output, and LevelDB starts no other.
    std::atomic<bool> frozen{false};
    bool saw_log = false;
    std::string note;

    Status NewWritableFile(const std::string &path, leveldb::WritableFile **file) override {
        return frozen ? Status::NotSupported("read-only") : memory_->NewWritableFile(path, file);
    }
    bool FileExists(const std::string &path) override {
        return memory_->FileExists(path) || Env::Default()->FileExists(path);
    }
    Status GetChildren(const std::string &dir, std::vector<std::string> *names) override {
        return Env::Default()->GetChildren(dir, names);
    }
    Status NewRandomAccessFile(const std::string &path, leveldb::RandomAccessFile **file) override {
        if (memory_->FileExists(path))
            return memory_->NewRandomAccessFile(path, file);
        const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
        *file = descriptor >= 0 ? new TableFile(path, descriptor) : nullptr;
        return descriptor >= 0 ? Status::OK() : io_error(path);
    }

    // LevelDB reads CURRENT, the manifest and the live logs this way, all while it opens.
    Status NewSequentialFile(const std::string &path, leveldb::SequentialFile **file) override {
        const std::string dir = path.substr(0, path.rfind('/'));
        const std::string name = path.substr(dir.size() + 1);
        if (name == "CURRENT")
            return Env::Default()->NewSequentialFile(path, file);
        log_extent whole;
        const log_ending ending = find_log_ending(path.c_str(), &whole);
        const std::string from = " from byte " + std::to_string(whole.size);
        if (ending == LOG_UNREADABLE)
            return io_error(path);
        if (ending == LOG_DAMAGED)
            return Status::Corruption(path, "unreadable" + from);

        // LevelDB deletes the log or the tables that an edit replaces only once the edit is synced.
        // So a torn edit lost nothing if they are all there. It looks for the tables itself.
        const bool is_log = name.rfind("MANIFEST", 0) != 0;
        if (ending == LOG_TORN && !is_log && !has_log(dir, whole.log_number))
            return Status::Corruption(path, "cut short" + from +
                                                ", and the log that it needs is gone. LevelDB may "
                                                "open a copy, but without that log's writes");
        // A later log without the oldest live one: that was deleted, or the manifest lost its end.
        if (!is_log)
            lost_log_ = whole.log_number > 0 && !has_log(dir, whole.log_number);
        else if (lost_log_)
            return Status::Corruption(dir, "the log that its manifest names is missing");
        saw_log = saw_log || is_log;
        Status status = Env::Default()->NewSequentialFile(path, file);
        if (status.ok() && ending == LOG_TORN) {
            *file = new WholeRecords(*file, whole.size);
            add_note(path + " ends in an unfinished write," + from + ", which was left out");
        }
        return status;
    }

    void add_note(const std::string &text) {
        note += (note.empty() ? "" : "; ") + text;
    }

  private:
    std::unique_ptr<Env> memory_;
    bool lost_log_ = false;
};

} // namespace

struct leveldb_source {
    std::string dir, error;
    int lock = -1;
    uint64_t entries = 0;
    OverlayEnv env;
    std::unique_ptr<leveldb::DB> db;
    std::unique_ptr<leveldb::Iterator> iterator;
};

// A shared lock needs no right to write. LevelDB locks with fcntl, and its Go port with flock.
static bool lock_out_writers(leveldb_source *source) {
    const std::string path = source->dir + "/LOCK";
    source->lock = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (source->lock < 0 && errno != ENOENT)
        source->error = io_error(path).ToString();
    struct flock whole = {};
    whole.l_type = F_RDLCK;
    if (source->lock >= 0 &&
        (fcntl(source->lock, F_SETLK, &whole) != 0 ||
         flock(source->lock, LOCK_SH | LOCK_NB) != 0) &&
        (errno == EAGAIN || errno == EACCES))
        source->error = source->dir + " is in use; stop the program that has it open";
    return source->error.empty();
}

static void check(leveldb_source *source, const Status &status) {
    if (status.ok())
        return;
    source->error = "LevelDB cannot read " + source->dir + ": " + status.ToString();
    if (source->env.FileExists(source->dir + "/IDENTITY"))
        source->error += "; it looks like RocksDB's, which --format ldb is for";
    else if (status.IsCorruption())
        source->error += "; to save what is left, import a copy that LevelDB has repaired";
}

leveldb_source *leveldb_source_open(const char *dir) {
    auto *source = new leveldb_source;
    source->dir = dir;
    if (access((source->dir + "/CURRENT").c_str(), R_OK) != 0) {
        source->error = source->dir + " is no LevelDB database: CURRENT: " + std::strerror(errno);
        return source;
    }
    if (access((source->dir + "/MANIFEST").c_str(), F_OK) == 0) {
        source->error = source->dir + " is no LevelDB database, but winnow's";
        return source;
    }
    if (!lock_out_writers(source))
        return source;
    leveldb::Options options;
    options.env = &source->env;
    options.paranoid_checks = true; // or it skips a damaged log record
    options.max_open_files = 0;     // the least that it allows; each table is read once
    leveldb::DB *db = nullptr;
    check(source, leveldb::DB::Open(options, source->dir, &db));
    source->env.frozen = true;
    source->db.reset(db);
    if (db != nullptr && !source->env.saw_log)
        source->env.add_note(source->dir +
                             " has no .log file; if one was lost, so were its writes");
    return source;
}

bool leveldb_source_next(leveldb_source *source, winnow_slice *key, winnow_slice *value) {
    if (!source->error.empty())
        return false;
    if (!source->iterator) {
        leveldb::ReadOptions read;
        read.verify_checksums = true;
        read.fill_cache = false;
        source->iterator.reset(source->db->NewIterator(read));
        source->iterator->SeekToFirst();
    } else {
        source->iterator->Next();
    }
    // An iterator steps over a damaged block, and only its status tells.
    const leveldb::Iterator &at = *source->iterator;
    if (!at.Valid() || ++source->entries % 1024 == 0)
        check(source, at.status());
    if (!at.Valid() || !source->error.empty())
        return false;
    *key = {at.key().data(), at.key().size()};
    *value = {at.value().data(), at.value().size()};
    return true;
}

const char *leveldb_source_error(const leveldb_source *source) {
    return source->error.empty() ? nullptr : source->error.c_str();
}

const char *leveldb_source_note(const leveldb_source *source) {
    return source->env.note.empty() ? nullptr : source->env.note.c_str();
}

void leveldb_source_close(leveldb_source *source) {
    if (source->lock >= 0)
        close(source->lock);
    delete source;
}
