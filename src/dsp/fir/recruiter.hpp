#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "dsp/backend.hpp"

namespace firth::dsp {

/// A device that has been opened for a stream, or that failed to open.
struct Recruit {
  schedule::Target target;
  std::unique_ptr<Backend> backend;
  std::exception_ptr fault;
  double open_seconds = 0;
  double compile_seconds = 0;
};

/// Opens the machine's GPUs on a thread of its own, and builds the kernels that they will need, so
/// that the stream never waits for a driver.
class Recruiter {
 public:
  /// Tiles will have about `outputs` outputs.
  Recruiter(const BackendSetup& setup, std::size_t outputs);
  Recruiter(const Recruiter&) = delete;
  Recruiter& operator=(const Recruiter&) = delete;

  /// Waits for the step in hand, since a driver cannot be interrupted.
  ~Recruiter();

  /// Whether take() has given all that it ever will.
  [[nodiscard]] bool is_spent();

  /// The next device that is ready, if there is one now.
  [[nodiscard]] std::optional<Recruit> take();

 private:
  void open_all(const BackendSetup& setup, std::size_t outputs);

  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;  // Guards the next two.
  std::vector<Recruit> ready_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace firth::dsp
