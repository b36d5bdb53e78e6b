// Letting other Python threads run while firth works.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <functional>

namespace firth::python {

/// Gives up the GIL while it lives. No Python object may be touched meanwhile.
class WithoutGil {
 public:
  WithoutGil() noexcept;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  /// Holds the GIL again for the length of `function()`.
  void with_gil(const std::function<void()>& function);

  /// Throws what a signal's handler raises, such as KeyboardInterrupt. It is for a thread that is
  /// within a WithoutGil, and costs next to nothing if it was called a moment ago.
  static void check_signals();

 private:
  void release() noexcept;
  void take_back() noexcept;

  WithoutGil* outer_;
  PyThreadState* state_ = nullptr;
  std::chrono::steady_clock::time_point released_;
};

/// What `function()` returns, run without the GIL.
template <class Function>
auto without_gil(const Function& function) {
  const WithoutGil released;
  return function();
}

/// Makes Python's exit wait for daemon threads that are within firth. The drivers and libraries
/// that they use would otherwise be shut down under them.
void wait_for_threads_at_exit();

}  // namespace firth::python
