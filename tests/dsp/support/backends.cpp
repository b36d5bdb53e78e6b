#include "dsp/support/backends.hpp"

#include "base/os/system.hpp"
#include "firth/opencl.hpp"

namespace firth::test {
namespace {

constexpr const char* device_variable = "FIRTH_TEST_DEVICE";

// Small enough to cut most tests' blocks several times, and a multiple of nothing.
constexpr std::size_t small_piece_samples = 3001;

// Opening a device and building its programs takes longer than most tests, so they share both.
class OpenedDevice : public testing::Environment {
 public:
  dsp::ProgramShelf& shelf() {
    if (!shelf_) shelf_ = dsp::ProgramShelf{Context(select_device(opencl_backend().device))};
    return *shelf_;
  }

  void TearDown() override { shelf_.reset(); }

 private:
  std::optional<dsp::ProgramShelf> shelf_;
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

Backend shared_backend(dsp::Sharing sharing) {
  return {.name = sharing == dsp::Sharing::in_turns ? "shared_in_turns" : "shared_planned",
          .device = "cpu," + opencl_backend().device,
          .overrides = {.sharing = sharing}};
}

std::vector<Backend> backends() {
  std::vector<Backend> all;
  for (const std::string& target : dsp::simd_targets()) {
    all.push_back(native_backend());
    all.back().name += "_" + target;
    all.back().overrides.simd_target = target;
  }
  all.push_back(opencl_backend());
  all.push_back(opencl_backend());
  all.back().name += "_pieces";
  all.back().overrides.piece_samples = small_piece_samples;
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
  backend_.overrides.programs = &opened_device->shelf();
  if (!backend_.is_shared()) backend_.context = opened_device->shelf().context;
}

}  // namespace firth::test
