#include "schedule/background_opener.hpp"

#include <system_error>
#include <utility>

#include "schedule/stopwatch.hpp"

namespace firth::schedule {

BackgroundOpener::BackgroundOpener(Search search, ExecutorOptions options, MakeWorker make_worker)
    : options_(std::move(options)), make_worker_(std::move(make_worker)) {
  try {
    thread_ = std::thread([this, search = std::move(search)] {
      try {
        open_all(search);
      } catch (const std::exception&) {
        // The job goes on as on a machine that has no more devices.
      }
      const std::scoped_lock lock(mutex_);
      ended_ = true;
    });
  } catch (const std::system_error&) {
    ended_ = true;  // A limit on threads costs speed only.
  }
}

double BackgroundOpener::stop() noexcept {
  cancelled_ = true;
  if (thread_.joinable()) thread_.join();
  return open_seconds_;
}

void BackgroundOpener::open_all(const Search& search) {
  Stopwatch clock;  // The first device's time includes loading the drivers.
  opencl::TrustedDevices found = search([this] { return !cancelled_; });
  {
    const std::scoped_lock lock(mutex_);
    warnings_ = std::move(found.warnings);
  }
  for (const Device& device : found.devices) {
    open_seconds_ = clock.seconds() - std::exchange(found.checking_seconds, 0);
    if (cancelled_) return;
    OpenedDevice opened{.target = device, .open_seconds = open_seconds_};
    opened.open(options_, make_worker_, [this] { return !cancelled_; });
    open_seconds_ = opened.open_seconds;
    if (cancelled_) return;
    clock = {};
    const std::scoped_lock lock(mutex_);
    ready_.push_back(std::move(opened));
  }
}

bool BackgroundOpener::is_done() {
  const std::scoped_lock lock(mutex_);
  return ended_ && ready_.empty() && warnings_.empty();
}

void BackgroundOpener::hand_over_warnings(std::vector<std::string>& warnings) {
  const std::scoped_lock lock(mutex_);
  warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  warnings_.clear();
}

std::optional<OpenedDevice> BackgroundOpener::take() {
  const std::scoped_lock lock(mutex_);
  if (ready_.empty()) return std::nullopt;
  std::optional opened(std::move(ready_.front()));
  ready_.pop_front();
  return opened;
}

}  // namespace firth::schedule
