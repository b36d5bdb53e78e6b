#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstddef>

namespace firth::formats {

/// Runs `check` with each instruction set, at each length around the size of a vector.
template <class Check>
void for_each_target_and_length(const Check& check) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (std::size_t length = 1; length <= 40; ++length) {
      SCOPED_TRACE(fmt::format("{}, {} samples", hwy::TargetName(target), length));
      check(length);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace firth::formats
