// LevelDB neither counts its reads nor says when it is idle. Both show at its seam to the
// operating system, so this Env passes every call on and watches those two things.
#ifndef WINNOW_BENCH_ENGINES_LEVELDB_ENV_HPP
#define WINNOW_BENCH_ENGINES_LEVELDB_ENV_HPP

#include <condition_variable>
#include <leveldb/env.h>
#include <memory>
#include <mutex>

// Counts reads by thread, which leaves out those of compaction. The file stays mapped.
class CountedFile final : public leveldb::RandomAccessFile {
  public:
    explicit CountedFile(leveldb::RandomAccessFile *file) : file_(file) {
    }

    static uint64_t &reads() {
        thread_local uint64_t count = 0;
        return count;
    }

    leveldb::Status Read(uint64_t offset, size_t size, leveldb::Slice *result,
                         char *scratch) const override {
        reads()++;
        return file_->Read(offset, size, result, scratch);
    }

  private:
    std::unique_ptr<leveldb::RandomAccessFile> file_;
};

// A database has at most one background job, and a job that leaves work behind schedules its
// successor before it returns. So the tree is settled exactly when no job is pending.
class WatchedEnv final : public leveldb::EnvWrapper {
  public:
    WatchedEnv() : EnvWrapper(leveldb::Env::Default()) {
    }

    leveldb::Status NewRandomAccessFile(const std::string &name,
                                        leveldb::RandomAccessFile **file) override {
        leveldb::Status status = target()->NewRandomAccessFile(name, file);
        if (status.ok()) {
            *file = new CountedFile(*file);
        }
        return status;
    }

    void Schedule(void (*function)(void *), void *argument) override {
        const std::lock_guard<std::mutex> guard(lock_);
        pending_++;
        target()->Schedule(run, new Job{this, function, argument});
    }

    void wait_until_idle() {
        std::unique_lock<std::mutex> guard(lock_);
        changed_.wait(guard, [this] { return pending_ == 0; });
    }

    // No job starts while frozen.
    void freeze(bool frozen) {
        const std::lock_guard<std::mutex> guard(lock_);
        frozen_ = frozen;
        changed_.notify_all();
    }

  private:
    struct Job {
        WatchedEnv *env;
        void (*function)(void *);
        void *argument;
    };

    static void run(void *scheduled) {
        const std::unique_ptr<Job> job(static_cast<Job *>(scheduled));
        WatchedEnv *env = job->env;
        std::unique_lock<std::mutex> guard(env->lock_);
        env->changed_.wait(guard, [env] { return !env->frozen_; });
        guard.unlock();
        job->function(job->argument);
        guard.lock();
        env->pending_--;
        env->changed_.notify_all();
    }

    std::mutex lock_;
    std::condition_variable changed_;
    unsigned pending_ = 0;
    bool frozen_ = false;
};

#endif
