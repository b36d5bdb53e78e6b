#include "dsp/support/backends.hpp"

#include "base/os/system.hpp"
#include "firth/opencl.hpp"
#include "schedule/program_cache.hpp"
#include "support/taking_turns.hpp"

namespace firth::test {
namespace {

constexpr const char* device_variable = "FIRTH_TEST_DEVICE";

// Small enough to cut most tests' blocks several times, and a multiple of nothing.
constexpr std::size_t small_slice_samples = 3001;

// Opening a device and building its programs takes longer than most tests, so they share both.
class OpenedDevice : public testing::Environment {
 public:
  const std::shared_ptr<schedule::ProgramCache>& programs() {
    if (!programs_) {
      programs_ =
          std::make_shared<schedule::ProgramCache>(Context(select_device(opencl_backend().device)));
    }
    return programs_;
  }

  void TearDown() override { programs_.reset(); }

 private:
  std::shared_ptr<schedule::ProgramCache> programs_;
};

OpenedDevice* const opened_device = [] {
  auto* const environment = new OpenedDevice;  // GoogleTest owns it.
  testing::AddGlobalTestEnvironment(environment);
  return environment;
}();

}  // namespace

Backend native_backend() {
  return {.name = "native", .device = "cpu"};
}

Backend opencl_backend() {
  return {.name = "opencl", .device = os::environment(device_variable).value_or("opencl")};
}

Backend shared_backend(Sharing sharing) {
  return {.name = sharing == Sharing::in_turns ? "shared_in_turns" : "shared_planned",
          .device = "cpu," + opencl_backend().device,
          .overrides = {.make_planner = sharing == Sharing::in_turns ? taking_turns : nullptr}};
}

std::vector<Backend> backends() {
  std::vector<Backend> all;
  for (const std::string& target : schedule::simd_targets()) {
    all.push_back(native_backend());
    all.back().name += "_" + target;
    all.back().overrides.executors.simd_target = target;
  }
  all.push_back(opencl_backend());
  all.push_back(opencl_backend());
  all.back().name += "_slices";
  all.back().overrides.slice_samples = small_slice_samples;
  all.push_back(opencl_backend());
  all.back().name += "_resident";
  all.back().resident = true;
  return all;
}

bool opencl_is_absent() {
  return !os::environment(device_variable) && !find_device("opencl");
}

void BackendTest::SetUp() {
  backend_ = GetParam();
  if (!backend_.is_native() && opencl_is_absent()) GTEST_SKIP() << "there is no OpenCL device";
  if (backend_.is_native()) return;
  backend_.overrides.executors.programs = opened_device->programs();
  if (!backend_.is_shared()) backend_.context = opened_device->programs()->context();
}

}  // namespace firth::test
