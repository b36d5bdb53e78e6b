#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

namespace firth::ml {

/// Lets a function that only the caller's thread may call, such as a check for Ctrl-C, stop work
/// that runs on any threads. The function cancels the work by throwing.
class Cancellation {
 public:
  /// Made on the caller's thread. `while_running` may be empty, and outlives this.
  explicit Cancellation(const std::function<void()>& while_running) noexcept
      : while_running_(&while_running) {}

  [[nodiscard]] bool is_possible() const noexcept { return static_cast<bool>(*while_running_); }

  /// Any thread may call this often. It throws what `while_running` has thrown, and on the caller's
  /// thread calls `while_running` if that is due.
  void check();

  /// Runs `work` on another thread, so that this one can call `while_running` even while the work
  /// waits for a device. `work` must call check().
  void watch(const std::function<void()>& work);

 private:
  const std::function<void()>* while_running_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point due_;
  std::exception_ptr reason_;  // Written once, before the flag is set.
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace firth::ml
