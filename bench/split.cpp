// How much faster two devices run a compute-heavy SplitKernel than one.
//
// usage: bench_split [DEVICE DEVICE]        (prints one JSON object)
//
// Without names, the two are one-core sub-devices of the OpenCL CPU device.
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "fir/timing.hpp"
#include "firth/split_kernel.hpp"

namespace firth::bench {
namespace {

constexpr const char* stir_source = R"(
  kernel void stir(global uint* x, uint rounds) {
    uint value = x[get_global_id(0)];
    for (uint i = 0; i < rounds; ++i) value = (value ^ (value >> 15)) * 747796405u + 1;
    x[get_global_id(0)] = value;
  })";

constexpr std::size_t stirred_items = 1 << 18;
constexpr std::uint32_t stir_rounds = 1000;
constexpr int timed_calls = 7;

std::uint32_t stirred(std::uint32_t value) {
  for (std::uint32_t i = 0; i < stir_rounds; ++i)
    value = ((value ^ (value >> 15)) * 747796405U) + 1;
  return value;
}

// One set of devices, and the times of its calls.
class Contender {
 public:
  explicit Contender(const std::vector<Device>& devices)
      : stir_(stir_source, "stir", {.devices = devices}) {}

  void run(std::vector<std::uint32_t> x, const std::vector<std::uint32_t>& expected) {
    seconds_.push_back(seconds_of(
        [&] { first_share_ = stir_(x.size(), split_in_out(x), stir_rounds).front().share; }));
    if (x != expected) throw Error("a kernel's result is wrong");
    if (!stir_.warnings().empty()) throw Error(stir_.warnings().front());
  }

  /// Less the first call, in which a driver may still compile.
  [[nodiscard]] double median_seconds() const {
    return median({seconds_.begin() + 1, seconds_.end()});
  }

  [[nodiscard]] double first_share() const noexcept { return first_share_; }

 private:
  SplitKernel stir_;
  std::vector<double> seconds_;
  double first_share_ = 0;
};

void compare(const Device& first, const Device& second) {
  std::vector<std::uint32_t> x(stirred_items);
  std::vector<std::uint32_t> expected(stirred_items);
  for (std::uint32_t i = 0; i < stirred_items; ++i) expected[i] = stirred(x[i] = i);

  // In turn, so that drift falls on all alike.
  Contender first_alone({first});
  Contender second_alone({second});
  Contender both({first, second});
  for (int call = 0; call <= timed_calls; ++call) {
    for (Contender* each : {&first_alone, &second_alone, &both}) each->run(x, expected);
  }
  const double best_alone = std::min(first_alone.median_seconds(), second_alone.median_seconds());
  fmt::print(
      "{{\"devices\": [\"{}\", \"{}\"], \"alone_ms\": [{:.1f}, {:.1f}], \"both_ms\": {:.1f}, "
      "\"first_share\": {:.3f}, \"speedup\": {:.2f}}}\n",
      first.id(), second.id(), first_alone.median_seconds() * 1e3,
      second_alone.median_seconds() * 1e3, both.median_seconds() * 1e3, both.first_share(),
      best_alone / both.median_seconds());
}

}  // namespace
}  // namespace firth::bench

int main(int argc, char** argv) try {
  if (argc != 1 && argc != 3) throw firth::Error("name two devices, or none");
  const std::vector<firth::Device> pair =
      argc == 3 ? std::vector{firth::select_device(argv[1]), firth::select_device(argv[2])}
                : firth::select_device("cpu").split(1);
  firth::bench::compare(pair.at(0), pair.at(1));
} catch (const std::exception& error) {
  fmt::print(stderr, "bench_split: {}\n", error.what());
  return 1;
}
