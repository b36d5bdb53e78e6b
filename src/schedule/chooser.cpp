#include "schedule/chooser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/os/system.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::schedule {
namespace {

// Opening a GPU and building its kernels takes about a second, which a job must win back.
constexpr double seconds_worth_a_gpu = 4;

// This many cores filter host memory as fast as it can be staged for a GPU.
constexpr std::size_t threads_to_match_the_bus = 8;

std::size_t thread_count(std::size_t threads) {
  return threads == 0 ? os::usable_cores() : threads;
}

bool can_do(const Device& device, const Job& job) {
  return device.info().float64 || !job.float64;
}

}  // namespace

Chooser::Chooser(const Placement& placement) : threads_(thread_count(placement.threads)) {
  const std::string list = placement.device.empty()
                               ? os::environment("FIRTH_DEVICE").value_or("auto")
                               : placement.device;
  for (const std::string_view piece : split(list, ',')) {
    const std::string name = lower_case(trim(piece));
    if (name.empty()) throw InvalidArgument(fmt::format("'{}' has an empty device name", list));
    if (name == "auto" || name == "all") {
      native_ = any_gpu_ = true;
    } else if (name == "cpu") {
      native_ = true;
    } else {
      named_.push_back(select_device(trim(piece)));
    }
  }
}

Chooser::Chooser(const Device& device, std::size_t threads)
    : threads_(thread_count(threads)), named_{device} {}

bool Chooser::is_settled() const noexcept {
  return !native_ || (!any_gpu_ && named_.empty());
}

Target Chooser::choose(const Job& job) const {
  for (const Device& device : named_) {
    if (can_do(device, job)) continue;
    throw DeviceError(
        fmt::format("{} has no float64, which this job needs; choose another device, or float32 "
                    "samples and precision",
                    device.name()));
  }
  const auto gpu = std::ranges::find(named_, DeviceType::gpu,
                                     [](const Device& device) { return device.info().type; });
  if (!native_) return gpu != named_.end() ? *gpu : named_.front();

  const bool is_long = job.core_seconds / static_cast<double>(threads_) > seconds_worth_a_gpu;
  if (!is_long || threads_ >= threads_to_match_the_bus) return std::nullopt;
  if (gpu != named_.end()) return *gpu;

  // A GPU that shares the host's memory shares its limits too.
  const Target best = any_gpu_ ? find_device("gpu") : std::nullopt;
  return best && can_do(*best, job) && !best->info().unified_memory ? best : std::nullopt;
}

}  // namespace firth::schedule
