#include "schedule/simd.hpp"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <cstdint>

#include "firth/error.hpp"

namespace firth::schedule {
namespace {

constexpr bool has_one_target = (HWY_TARGETS & (HWY_TARGETS - 1)) == 0;

// Highway gives each target a bit, and better ones lower bits.
std::vector<std::int64_t> target_bits() {
  std::vector<std::int64_t> bits;
  for (std::int64_t left = HWY_SUPPORTED_TARGETS & HWY_TARGETS; left != 0; left &= left - 1) {
    bits.push_back(left & -left);
  }
  return bits;
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const std::int64_t bit : target_bits()) names.emplace_back(hwy::TargetName(bit));
  return names;
}

std::size_t dispatch_index(std::string_view target) {
  for (const std::int64_t bit : target_bits()) {
    if (!target.empty() && target != hwy::TargetName(bit)) continue;
    if (has_one_target) return 0;
    hwy::ChosenTarget chosen;
    chosen.Update(bit);
    return chosen.GetIndex();
  }
  throw InvalidArgument(fmt::format("this build or this CPU lacks the instruction set {}", target));
}

}  // namespace firth::schedule
