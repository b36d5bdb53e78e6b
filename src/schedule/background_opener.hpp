#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "opencl/trust.hpp"
#include "schedule/worker.hpp"

namespace firth::schedule {

/// Opens devices on a thread of its own, so that a job never waits for a driver.
class BackgroundOpener {
 public:
  using Search = std::function<opencl::TrustedDevices(const std::function<bool()>& is_wanted)>;

  BackgroundOpener(Search search, ExecutorOptions options, MakeWorker make_worker);
  BackgroundOpener(const BackgroundOpener&) = delete;
  BackgroundOpener& operator=(const BackgroundOpener&) = delete;

  ~BackgroundOpener() { stop(); }

  /// Waits for the step that the driver is in, which cannot be interrupted. Returns how long the
  /// latest device took to open, or had taken so far.
  double stop() noexcept;

  /// Whether take() has given all that it ever will.
  [[nodiscard]] bool is_done();

  /// The next device that is ready, if there is one now.
  [[nodiscard]] std::optional<OpenedDevice> take();

  /// Adds what has been said of devices that are passed over, once.
  void hand_over_warnings(std::vector<std::string>& warnings);

 private:
  void open_all(const Search& search);

  ExecutorOptions options_;
  MakeWorker make_worker_;
  std::atomic<bool> cancelled_ = false;
  double open_seconds_ = 0;  // The thread's own until it is joined.
  std::mutex mutex_;         // Guards the next three.
  std::vector<std::string> warnings_;
  std::deque<OpenedDevice> ready_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace firth::schedule
