// Ends with work in flight, in the way that its argument names. test_opencl_programs.py runs it.
#include <atomic>
#include <cstdlib>
#include <firth/opencl.hpp>
#include <optional>
#include <string>
#include <thread>

namespace {

// Older than the driver's static objects, and so destroyed after them.
std::optional<firth::Context> context;
std::optional<firth::Kernel> kernel;
std::atomic<int> launches = 0;
std::jthread joined_at_exit;

// Each kernel is new to the driver, which has yet to compile it for the launch.
firth::Kernel launch_new_kernel(const firth::Context& on) {
  firth::Kernel built = on.build("kernel void k(global int* x) { x[get_global_id(0)] = " +
                                 std::to_string(launches.load()) + "; }")
                            .kernel("k");
  built(firth::Range{64}, on.allocate<int>(64));
  ++launches;
  return built;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string way = count > 1 ? arguments[1] : "";
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
  const char* const device = std::getenv("FIRTH_TEST_DEVICE");
  const firth::Context own(firth::select_device(device != nullptr ? device : "opencl"));
  if (way == "static" || way == "exit") {
    kernel = launch_new_kernel(context.emplace(own));
    if (way == "exit") std::exit(0);  // NOLINT(concurrency-mt-unsafe): that is what is tested.
    return 0;
  }
  if (way == "detached") {
    std::thread([own] {
      for (;;) launch_new_kernel(own);
    }).detach();
  } else {
    joined_at_exit = std::jthread([own](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++launches) own.queue().finish();
    });
  }
  while (launches == 0) std::this_thread::yield();
}
