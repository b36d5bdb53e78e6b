#pragma once

#include <cstddef>
#include <string>

namespace firth {

/// Where work may run.
struct Placement {
  /// "auto", "cpu" (native), "gpu" (the best one), "opencl" (the best OpenCL device of any type),
  /// "all", an id or unique part of a name from `firth devices`, or several of these with commas
  /// between. One that matches nothing is a DeviceError. Empty means FIRTH_DEVICE, or else "auto".
  std::string device;

  /// The most host threads to compute on; 0 means one for each core that the process may use.
  std::size_t threads = 0;
};

}  // namespace firth
