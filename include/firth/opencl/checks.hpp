// For the firth command alone, which is the program that tries drivers for the library.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "firth/opencl/queue.hpp"

namespace firth::detail {

/// A small job that a device must get right before "auto" uses it.
struct KernelCheck {
  std::string activity;  ///< As in "crashed while filtering by FFT".

  /// Whether the device's result is the CPU's.
  std::function<bool(const Queue& queue)> passes;
};

/// The first thing for the command to call. If its `words` are a request from another firth
/// process, this answers it and ends the process.
void serve_driver_checks(std::span<const std::string> words,
                         std::vector<KernelCheck> (*kernel_checks)());

}  // namespace firth::detail
