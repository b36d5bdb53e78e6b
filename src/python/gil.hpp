// Letting other Python threads run while firth works.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace firth::python {

/// Gives up the GIL while it lives. No Python object may be touched meanwhile.
class WithoutGil {
 public:
  WithoutGil() noexcept : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_back(); }

  /// Holds the GIL again for the length of `function()`.
  template <class Function>
  void with_gil(const Function& function) {
    take_back();
    try {
      function();
    } catch (...) {
      state_ = PyEval_SaveThread();
      throw;
    }
    state_ = PyEval_SaveThread();
  }

 private:
  // Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its
  // stack, which would abort the process here. Such a thread waits for the end instead.
  void take_back() noexcept {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

  PyThreadState* state_;
};

/// What `function()` returns, run without the GIL.
template <class Function>
auto without_gil(const Function& function) {
  const WithoutGil released;
  return function();
}

}  // namespace firth::python
