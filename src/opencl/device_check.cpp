#include "opencl/device_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <vector>

#include "device_check.cl.hpp"
#include "firth/error.hpp"

namespace firth::opencl {
namespace {

constexpr std::uint32_t checked_values = 4096;
constexpr std::uint32_t scramble_factor = 2'654'435'761;  // Odd and large: every bit takes part.
constexpr std::uint64_t transfer_bytes = 32U << 20U;      // Enough to hide a transfer's latency.

template <class Action>
double median_seconds(std::size_t repeats, const Action& action) {
  std::vector<double> seconds(repeats);
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    action();
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[repeats / 2];
}

double check_and_time_kernel(const Context& context) {
  const Kernel scramble = context.build(kernels::device_check, {.cache = false}).kernel("scramble");
  std::vector<std::uint32_t> values(checked_values);
  std::iota(values.begin(), values.end(), 1U);
  const Buffer<std::uint32_t> buffer = context.upload(values);
  scramble(Range{checked_values}, buffer, scramble_factor);
  buffer.download(values);
  for (std::uint32_t i = 0; i < checked_values; ++i) {
    const std::uint32_t expected = ((i + 1) * scramble_factor) + i;
    if (values[i] != expected) {
      throw DeviceError(
          fmt::format("wrong result: value {} is {}, not {}", i, values[i], expected));
    }
  }
  return median_seconds(101, [&] {
    scramble(Range{1}, buffer, scramble_factor);
    context.queue().finish();
  });
}

void check_and_time_transfers(const Context& context, DeviceCheck& check) {
  const std::size_t count =
      std::min(transfer_bytes, context.device().info().max_allocation) / sizeof(std::uint32_t);
  const auto buffer = context.allocate<std::uint32_t>(count);
  const auto sent = context.allocate_pinned<std::uint32_t>(count);
  const auto received = context.allocate_pinned<std::uint32_t>(count);
  std::iota(sent.begin(), sent.end(), 1U);

  const auto bytes = static_cast<double>(count * sizeof(std::uint32_t));
  check.upload_bytes_per_second = bytes / median_seconds(5, [&] { buffer.upload(sent); });
  check.download_bytes_per_second = bytes / median_seconds(5, [&] { buffer.download(received); });
  if (!std::equal(sent.begin(), sent.end(), received.begin())) {
    throw DeviceError("wrong result: data changed on its way to the device and back");
  }
}

}  // namespace

DeviceCheck check_device(const Context& context) {
  const Device& device = context.device();
  DeviceCheck check{device.id(), device.name(), check_and_time_kernel(context)};
  check_and_time_transfers(context, check);
  return check;
}

}  // namespace firth::opencl
