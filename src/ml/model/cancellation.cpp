#include "ml/model/cancellation.hpp"

#include <future>

namespace firth::ml {
namespace {

constexpr std::chrono::milliseconds check_interval(20);

}  // namespace

void Cancellation::check() {
  if (is_cancelled_) std::rethrow_exception(reason_);
  if (!is_possible() || std::this_thread::get_id() != caller_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < due_) return;
  due_ = now + check_interval;
  try {
    (*while_running_)();
  } catch (...) {
    reason_ = std::current_exception();
    is_cancelled_ = true;
    throw;
  }
}

void Cancellation::watch(const std::function<void()>& work) {
  // Where no thread can be started, the work is deferred, and get() runs it on this one. If check()
  // throws, the future's destructor waits for the work to notice.
  std::future<void> done = std::async(std::launch::async | std::launch::deferred, work);
  while (done.wait_for(check_interval) == std::future_status::timeout) check();
  done.get();
}

}  // namespace firth::ml
