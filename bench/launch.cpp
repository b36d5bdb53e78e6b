// What the OpenCL runtime costs: a launch against the raw C calls, and a start with and without the
// binary cache.
//
// usage: bench_launch [DEVICE [launches]]
//
// It prints one JSON object. With `launches` it leaves out the starts, which take half a minute.
#include <fmt/core.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/process.hpp"
#include "fir/timing.hpp"
#include "firth/opencl.hpp"
#include "opencl/api.hpp"

namespace firth::bench {
namespace {

constexpr const char* add_source = R"(
  kernel void add(global const int* in, global int* out, int amount) {
    out[get_global_id(0)] = in[get_global_id(0)] + amount;
  })";

constexpr std::size_t items = 64;

void require_all(const Buffer<int>& buffer, int expected) {
  if (buffer.download() != std::vector(items, expected)) throw Error("a kernel's result is wrong");
}

// From loading the drivers to a kernel's checked result, in a process that has done neither.
double seconds_to_start(const std::string& device, const BuildOptions& options) {
  const auto start = [&] {
    const Context context(select_device(device));
    const auto x = context.upload(std::vector(items, 0));
    context.build(add_source, options).kernel("add")(Range{items}, x, x, 1);
    require_all(x, 1);
  };
  const os::ChildResult child = os::run_in_child(
      [&]() -> std::string {
        try {
          return std::to_string(seconds_of(start));
        } catch (const Error& error) {
          return std::string("!") + error.what();
        }
      },
      std::chrono::minutes(1));
  if (child.end != os::ChildResult::End::returned) throw Error("a driver crashed or hung");
  if (child.text.starts_with('!')) throw Error(child.text.substr(1));
  return std::stod(child.text);
}

std::string measure_starts(const std::string& device) {
  const std::filesystem::path cache = std::filesystem::temp_directory_path() /
                                      fmt::format("firth-bench-{:x}", std::random_device()());
  setenv("FIRTH_CACHE_DIR", cache.c_str(), 1);
  setenv("POCL_KERNEL_CACHE", "0", 1);  // The drivers' own caches would hide the compiler.
  setenv("CUDA_CACHE_DISABLE", "1", 1);

  std::vector<double> uncached;
  std::vector<double> cold;
  std::vector<double> cached;
  for (int round = 0; round < 5; ++round) {
    uncached.push_back(seconds_to_start(device, {.cache = false}));
    cold.push_back(seconds_to_start(device, {}));
    cached.push_back(seconds_to_start(device, {}));
    remove_all(cache);
  }
  return fmt::format(
      R"({{"uncached_ms": {:.1f}, "cold_ms": {:.1f}, "cached_ms": {:.1f}, "speedup": {:.2f}}})",
      median(uncached) * 1e3, median(cold) * 1e3, median(cached) * 1e3,
      median(cold) / median(cached));
}

// What a C program does for one launch, straight into the driver with no loader between.
void launch_raw(const opencl::Api& cl, cl_command_queue queue, cl_kernel kernel, cl_mem buffer) {
  const int amount = 1;
  cl_int code = cl.clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
  code |= cl.clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffer);
  code |= cl.clSetKernelArg(kernel, 2, sizeof amount, &amount);
  code |=
      cl.clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr);
  if (code != CL_SUCCESS) throw Error("a raw launch failed");
}

// Times `batch` launches and one wait, both ways in turn, so that drift falls on both alike.
std::string measure_launches(const Context& context, int batch, int rounds) {
  const Kernel add = context.build(add_source, {.cache = false}).kernel("add");
  const auto x = context.upload(std::vector(items, 0));
  const Queue& queue = context.queue();
  const opencl::Api& cl = opencl::api(queue.native());
  cl_command_queue raw_queue = queue.native();
  cl_kernel raw_kernel = add.native();

  const auto through_c = [&] {
    for (int i = 0; i < batch; ++i) launch_raw(cl, raw_queue, raw_kernel, x.native());
    cl.clFinish(raw_queue);
  };
  const auto through_firth = [&] {
    for (int i = 0; i < batch; ++i) add(Range{items}, x, x, 1);
    queue.finish();
  };
  std::vector<double> raw;
  std::vector<double> ours;
  for (int round = 0; round < rounds; ++round) {
    if (round % 2 == 0) raw.push_back(seconds_of(through_c) / batch);
    ours.push_back(seconds_of(through_firth) / batch);
    if (round % 2 != 0) raw.push_back(seconds_of(through_c) / batch);
  }
  require_all(x, 2 * batch * rounds);
  return fmt::format(R"({{"raw_us": {:.3f}, "firth_us": {:.3f}, "ratio": {:.3f}}})",
                     median(raw) * 1e6, median(ours) * 1e6, median(ours) / median(raw));
}

}  // namespace
}  // namespace firth::bench

int main(int argc, char** argv) try {
  const std::string device = argc > 1 ? argv[1] : "opencl";
  // First, since a process that has used OpenCL cannot fork others that do.
  const bool only_launches = argc > 2 && std::string_view(argv[2]) == "launches";
  const std::string starts = only_launches ? "null" : firth::bench::measure_starts(device);
  const firth::Context context(firth::select_device(device));
  fmt::print(
      "{{\"device\": \"{}\",\n \"start\": {},\n \"launch_and_wait\": {},\n \"launch_in_batch\": "
      "{}}}\n",
      context.device().id(), starts, firth::bench::measure_launches(context, 1, 20'000),
      firth::bench::measure_launches(context, 100, 1000));
} catch (const std::exception& error) {
  fmt::print(stderr, "bench_launch: {}\n", error.what());
  return 1;
}
