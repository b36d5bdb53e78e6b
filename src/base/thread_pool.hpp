#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace firth {

/// Runs numbered tasks on the calling thread and on helpers that start when first needed.
///
/// One thread at a time may call run(). A forked child starts helpers of its own.
class ThreadPool {
 public:
  /// `threads` counts the caller; 0 means one for each usable core.
  explicit ThreadPool(std::size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] std::size_t threads() const noexcept { return threads_; }

  /// Changes threads(), to at least 1. Helpers that are no longer needed stay asleep.
  void set_threads(std::size_t threads) noexcept { threads_ = threads; }

  /// Calls `function(task, worker)` for every task in [0, tasks) and waits for them all. Calls that
  /// overlap have different workers, which are below both threads() and `tasks`.
  ///
  /// If a task throws, those not yet begun are skipped and the first exception is rethrown.
  /// Nothing is allocated once the helpers are running.
  template <class Function>
  void run(std::size_t tasks, const Function& function) {
    run({tasks, &function, [](const void* callable, std::size_t task, std::size_t worker) {
           (*static_cast<const Function*>(callable))(task, worker);
         }});
  }

 private:
  struct Job {
    std::size_t tasks = 0;
    const void* callable = nullptr;
    void (*call)(const void* callable, std::size_t task, std::size_t worker) = nullptr;
  };
  class Helpers;

  void run(const Job& job);
  void abandon_helpers_after_fork() noexcept;

  std::size_t threads_;
  std::unique_ptr<Helpers> helpers_;
  std::uint64_t helpers_process_ = 0;
};

}  // namespace firth
