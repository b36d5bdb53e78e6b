#include "schedule/recruiter.hpp"

#include <system_error>
#include <utility>

#include "schedule/shift.hpp"
#include "schedule/stopwatch.hpp"

namespace firth::schedule {

Recruiter::Recruiter(Search search, Opener open) {
  try {
    thread_ = std::thread([this, search = std::move(search), open = std::move(open)] {
      try {
        open_all(search, open);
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

double Recruiter::stop() noexcept {
  cancelled_ = true;
  if (thread_.joinable()) thread_.join();
  return open_seconds_;
}

void Recruiter::open_all(const Search& search, const Opener& open) {
  Stopwatch clock;
  for (const Device& device : search()) {
    open_seconds_ = clock.seconds();
    if (cancelled_) return;
    Recruit recruit{device};
    const auto go_on = [&] {
      if (recruit.open_seconds == 0) recruit.open_seconds = open_seconds_ = clock.seconds();
      return !cancelled_;
    };
    recruit.fault = device_fault([&] { recruit.member = open(device, go_on); });
    recruit.prepare_seconds = clock.seconds() - recruit.open_seconds;
    if (cancelled_) return;
    clock = {};
    const std::scoped_lock lock(mutex_);
    ready_.insert(ready_.begin(), std::move(recruit));
  }
}

bool Recruiter::is_spent() {
  const std::scoped_lock lock(mutex_);
  return ended_ && ready_.empty();
}

std::optional<Recruit> Recruiter::take() {
  const std::scoped_lock lock(mutex_);
  if (ready_.empty()) return std::nullopt;
  Recruit recruit = std::move(ready_.back());
  ready_.pop_back();
  return recruit;
}

}  // namespace firth::schedule
