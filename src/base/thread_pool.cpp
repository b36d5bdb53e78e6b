#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/os/system.hpp"

namespace firth {

// The helper threads, and the job that they share with the caller.
class ThreadPool::Helpers {
 public:
  Helpers() = default;
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;

  ~Helpers() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    posted_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
  }

  void run(const Job& job, std::size_t workers) {
    hire(workers - 1);
    std::unique_lock lock(mutex_);
    job_ = job;
    next_task_ = 0;
    ++job_number_;
    invited_ = workers;
    lock.unlock();
    posted_.notify_all();

    take_tasks(0);

    // Helpers that have not woken by now are not waited for.
    lock.lock();
    invited_ = 0;
    finished_.wait(lock, [this] { return busy_ == 0; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void hire(std::size_t helpers) {
    while (may_hire_ && helpers_.size() < helpers) {
      try {
        helpers_.emplace_back([this, worker = helpers_.size() + 1] { serve(worker); });
      } catch (const std::system_error&) {
        may_hire_ = false;  // A limit on threads costs speed only.
      }
    }
  }

  void serve(std::size_t worker) {
    std::unique_lock lock(mutex_);
    for (std::uint64_t served = 0;;) {
      posted_.wait(lock, [&] { return stopping_ || (job_number_ != served && worker < invited_); });
      if (stopping_) return;
      served = job_number_;
      ++busy_;
      lock.unlock();
      take_tasks(worker);
      lock.lock();
      if (--busy_ == 0) finished_.notify_one();
    }
  }

  void take_tasks(std::size_t worker) noexcept {
    try {
      for (std::size_t task = next_task_++; task < job_.tasks; task = next_task_++) {
        job_.call(job_.callable, task, worker);
      }
    } catch (...) {
      next_task_ = job_.tasks;
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  std::vector<std::thread> helpers_;
  bool may_hire_ = true;
  std::atomic<std::size_t> next_task_ = 0;

  std::mutex mutex_;  // Guards all that follows. job_ changes only while no helper is busy.
  std::condition_variable posted_;
  std::condition_variable finished_;
  Job job_;
  std::uint64_t job_number_ = 0;
  std::size_t invited_ = 0;
  std::size_t busy_ = 0;
  std::exception_ptr failure_;
  bool stopping_ = false;
};

ThreadPool::ThreadPool(std::size_t threads)
    : threads_(threads == 0 ? os::usable_cores() : threads) {}

ThreadPool::~ThreadPool() {
  abandon_helpers_after_fork();
}

void ThreadPool::run(const Job& job) {
  const std::size_t workers = std::min(threads_, job.tasks);
  if (workers <= 1) {
    for (std::size_t task = 0; task < job.tasks; ++task) job.call(job.callable, task, 0);
    return;
  }
  abandon_helpers_after_fork();
  if (!helpers_) {
    helpers_ = std::make_unique<Helpers>();
    helpers_process_ = os::process_id();
  }
  helpers_->run(job, workers);
}

// A child has none of its parent's threads, so the helpers can be neither joined nor destroyed.
void ThreadPool::abandon_helpers_after_fork() noexcept {
  if (helpers_ && helpers_process_ != os::process_id()) {
    [[maybe_unused]] const Helpers* const abandoned = helpers_.release();
  }
}

}  // namespace firth
