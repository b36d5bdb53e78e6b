// Lets heat spread around a ring, on all OpenCL devices at once.
#include <firth/split_kernel.hpp>
#include <iostream>
#include <vector>

// With a halo of one cell on each side, cell i of the input is at i + 1.
constexpr const char* source = R"(
  kernel void spread(global const float* before, global float* after, float rate) {
    const size_t i = get_global_id(0);
    after[i] = before[i + 1] + rate * (before[i] - 2 * before[i + 1] + before[i + 2]);
  })";

int main() try {
  std::vector<float> ring(50'000);
  ring.front() = 256;

  firth::SplitKernel spread(source, "spread");
  const firth::Halo neighbours{.before = 1, .after = 1, .ends = firth::Ends::wrap};
  std::vector<firth::DeviceShare> shares;
  for (int step = 0; step < 4; ++step) {
    shares = spread(ring.size(), firth::split_in(ring, neighbours), firth::split_out(ring), 0.25F);
  }

  std::cout << "... " << ring.back() << ' ' << ring[0] << ' ' << ring[1] << " ...\n";
  for (const auto& each : shares) std::cout << 100 * each.share << "% on " << each.device << '\n';
  for (const std::string& warning : spread.warnings()) std::cerr << warning << '\n';
} catch (const firth::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
