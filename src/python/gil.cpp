#include "gil.hpp"

#include <atomic>
#include <thread>
#include <utility>

namespace firth::python {
namespace {

namespace nb = nanobind;
using Clock = std::chrono::steady_clock;

// Taking the GIL can mean waiting some milliseconds for another thread.
constexpr std::chrono::milliseconds signal_check_interval{50};

// A user's kernel may never end.
constexpr std::chrono::seconds longest_wait_at_exit{30};

// Exit handlers and the library's callbacks can reach nothing but globals.
std::atomic<int> threads_at_work = 0;
thread_local WithoutGil* innermost = nullptr;

// By now no other thread can get the GIL, so none starts new work.
void wait_for_threads() {
  const Clock::time_point limit = Clock::now() + longest_wait_at_exit;
  while (threads_at_work > 0 && Clock::now() < limit) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

WithoutGil::WithoutGil() noexcept : outer_(std::exchange(innermost, this)) {
  release();
}

WithoutGil::~WithoutGil() {
  take_back();
  innermost = outer_;
}

void WithoutGil::with_gil(const std::function<void()>& function) {
  take_back();
  try {
    function();
  } catch (...) {
    release();
    throw;
  }
  release();
}

void WithoutGil::check_signals() {
  if (innermost == nullptr || Clock::now() - innermost->released_ < signal_check_interval) return;
  innermost->with_gil([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

void WithoutGil::release() noexcept {
  ++threads_at_work;
  released_ = Clock::now();
  state_ = PyEval_SaveThread();
}

// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its
// stack, which would abort the process here. Such a thread waits for the end instead.
void WithoutGil::take_back() noexcept {
  --threads_at_work;
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void wait_for_threads_at_exit() {
  static_cast<void>(Py_AtExit(wait_for_threads));  // It fails only if 32 others were first.
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("after_in_child") = nb::cpp_function([] { threads_at_work = 0; }));
}

}  // namespace firth::python
