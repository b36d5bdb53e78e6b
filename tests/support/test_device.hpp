#pragma once

#include "base/os/system.hpp"
#include "firth/opencl/device.hpp"

namespace firth::test {

/// The device that FIRTH_TEST_DEVICE names, or else the best one.
inline Device test_device() {
  return select_device(os::environment("FIRTH_TEST_DEVICE").value_or("opencl"));
}

}  // namespace firth::test
