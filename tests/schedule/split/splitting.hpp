#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "firth/split_kernel.hpp"
#include "support/faulty_driver.hpp"
#include "support/test_device.hpp"

namespace firth::test {

using Numbers = std::vector<std::uint32_t>;

inline Numbers distinct_numbers(std::size_t count) {
  Numbers numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = static_cast<std::uint32_t>(i + 1) * 40503U;
  return numbers;
}

class Splitting : public testing::Test {
 protected:
  [[nodiscard]] Device small(std::uint64_t max_allocation) const {
    return with_memory(device, 1 << 20, max_allocation);
  }

  const Device device = test_device();

  // Opening a driver's first context, and closing its last, take far longer than the others.
  const Context kept_open{device};

  const FaultyDriver driver{device};
};

}  // namespace firth::test
