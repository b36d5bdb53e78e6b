#include "dsp/fir/recruiter.hpp"

#include <system_error>
#include <utility>

#include "base/os/process.hpp"
#include "dsp/opencl/opencl_backend.hpp"
#include "firth/opencl/context.hpp"
#include "opencl/hardware.hpp"
#include "schedule/shift.hpp"
#include "schedule/stopwatch.hpp"

namespace firth::dsp {
namespace {

std::vector<Device> candidates(const BackendSetup& setup) {
  if (setup.overrides->sharing == Sharing::in_turns) return devices();
  // Merely listing devices loads every driver, which for one on the CPU means a whole compiler.
  if (!firth::opencl::may_have_gpu()) return {};
  return schedule::accelerators({.float64 = setup.coding->has_float64()});
}

}  // namespace

Recruiter::Recruiter(const BackendSetup& setup, std::size_t outputs) {
  os::watch_for_fork();
  try {
    thread_ = std::thread([this, setup, outputs] {
      try {
        open_all(setup, outputs);
      } catch (const std::exception&) {
        // With no list of devices, the stream goes on as on a machine that has none.
      }
      const std::scoped_lock lock(mutex_);
      ended_ = true;
    });
  } catch (const std::system_error&) {
    ended_ = true;  // A limit on threads costs speed only.
  }
}

Recruiter::~Recruiter() {
  cancelled_ = true;
  if (thread_.joinable()) thread_.join();
}

void Recruiter::open_all(const BackendSetup& setup, std::size_t outputs) {
  schedule::Stopwatch clock;
  for (const Device& device : candidates(setup)) {
    Recruit recruit{device};
    recruit.fault = schedule::device_fault([&] {
      if (cancelled_) return;
      const Context context(device);
      recruit.open_seconds = clock.seconds();
      if (cancelled_) return;
      recruit.backend = opencl::make_backend(setup, device, context.queue());
      if (cancelled_) return;
      recruit.backend->prepare(outputs);
      recruit.compile_seconds = clock.seconds() - recruit.open_seconds;
    });
    if (cancelled_) return;
    clock = {};
    const std::scoped_lock lock(mutex_);
    ready_.insert(ready_.begin(), std::move(recruit));
  }
}

bool Recruiter::is_spent() {
  const std::scoped_lock lock(mutex_);
  return ended_ && ready_.empty();
}

std::optional<Recruit> Recruiter::take() {
  const std::scoped_lock lock(mutex_);
  if (ready_.empty()) return std::nullopt;
  Recruit recruit = std::move(ready_.back());
  ready_.pop_back();
  return recruit;
}

}  // namespace firth::dsp
