// Whole streams on a simulated machine and a simulated clock, under the real Planner and
// Dispatcher.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "schedule/planner.hpp"

namespace firth::schedule::simulation {

[[nodiscard]] Profile cores();
[[nodiscard]] Profile card(const char* key = "simulated card");

/// Equal blocks, and what one of them costs.
struct Stream {
  Work block;
  std::size_t units = 1;
  std::size_t blocks = 1;
  bool length_is_known = true;
  std::size_t threads = 16;

  double core_seconds = 0;  ///< On one thread.
  double gpu_seconds = 0;   ///< Beside moving the samples.
};

/// The defaults are those of an H100 in a virtual machine with 16 hyperthreads.
struct Machine {
  double open_seconds = 0.27;
  double compile_seconds = 0.05;
  double first_call_seconds = 0.003;
  double close_seconds = 0.08;
  double threads_to_halve_a_core = 27;  ///< So 16 threads do ten times what one does.
  double staged_bytes_per_thread_second = 5.5e9;
  double bus_bytes_per_second = 62e9;
  double crowding = 1.35;  ///< How many times as long each device takes beside the other.

  /// How many times as long the GPU takes over work that it starts at a given time.
  std::function<double(double now)> gpu_slowdown = [](double) { return 1.0; };
};

struct Outcome {
  double seconds = 0;
  std::optional<double> opened_at;
  Explanation why;
};

/// These learn from the cache folder, and add to it.
Outcome run_auto(const Stream& stream, const Machine& machine = {});
Outcome run_on_both(const Stream& stream, const Machine& machine = {});

/// The whole stream on one device, with its opening and closing.
[[nodiscard]] double seconds_on_cores(const Stream& stream, const Machine& machine = {});
[[nodiscard]] double seconds_on_gpu(const Stream& stream, const Machine& machine = {});

}  // namespace firth::schedule::simulation
