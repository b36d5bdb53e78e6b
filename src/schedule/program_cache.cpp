#include "schedule/program_cache.hpp"

#include <memory>
#include <tuple>

#include "firth/shared_context.hpp"
#include "opencl/api.hpp"
#include "schedule/device_selection.hpp"
#include "schedule/worker.hpp"

namespace firth {
namespace schedule {
namespace {

struct SharedCaches {
  std::mutex mutex;
  std::map<_cl_device_id*, std::shared_ptr<ProgramCache>> by_device;
};

// Never destroyed, since no driver may be called during exit.
SharedCaches& shared_caches() {
  if (os::was_forked()) opencl::refuse_handle();  // Another thread may have held the lock.
  static SharedCaches& caches = *std::make_unique<SharedCaches>().release();
  return caches;
}

}  // namespace

std::shared_ptr<ProgramCache> ProgramCache::shared(const Device& device) {
  SharedCaches& caches = shared_caches();
  const std::scoped_lock lock(caches.mutex);
  std::shared_ptr<ProgramCache>& cache = caches.by_device[device.native()];
  if (!cache) cache = std::make_shared<ProgramCache>(Context(device));
  return cache;
}

std::shared_ptr<ProgramCache> ProgramCache::shared_if_open(const Device& device) {
  SharedCaches& caches = shared_caches();
  const std::scoped_lock lock(caches.mutex);
  const auto found = caches.by_device.find(device.native());
  return found == caches.by_device.end() ? nullptr : found->second;
}

}  // namespace schedule

Context shared_context(const Device& device) {
  return schedule::ProgramCache::shared(device)->context();
}

void keep_devices_open(const Placement& placement) {
  const schedule::DeviceSelection selection(Placement{placement.device, 1});
  for (const schedule::Target& target : selection.targets({})) {
    if (!target) continue;
    std::ignore = schedule::device_fault([&] { std::ignore = shared_context(*target); });
  }
}

}  // namespace firth
