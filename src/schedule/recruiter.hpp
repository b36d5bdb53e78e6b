#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "schedule/member.hpp"

namespace firth::schedule {

/// Opens devices on a thread of its own, so that a job never waits for a driver.
class Recruiter {
 public:
  using Search = std::function<std::vector<Device>()>;

  Recruiter(Search search, Opener open);
  Recruiter(const Recruiter&) = delete;
  Recruiter& operator=(const Recruiter&) = delete;

  ~Recruiter() { stop(); }

  /// Waits for the step in hand, since a driver cannot be interrupted. Returns how long the latest
  /// device took to open, or had taken so far.
  double stop() noexcept;

  /// Whether take() has given all that it ever will.
  [[nodiscard]] bool is_spent();

  /// The next device that is ready, if there is one now.
  [[nodiscard]] std::optional<Recruit> take();

 private:
  void open_all(const Search& search, const Opener& open);

  std::atomic<bool> cancelled_ = false;
  double open_seconds_ = 0;  // The thread's own until it is joined.
  std::mutex mutex_;         // Guards the next two.
  std::vector<Recruit> ready_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace firth::schedule
