#include "opencl/discovery.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>
#include <utility>

#include "base/os/system.hpp"
#include "firth/opencl/start.hpp"
#include "opencl/properties.hpp"
#include "opencl/state.hpp"

namespace firth {
namespace opencl {
namespace {

struct FoundPlatform {
  cl_platform_id id;
  Platform platform;
};

struct Listing {
  std::mutex mutex;  // Some drivers start up unsafely when two threads list them at once.
  std::set<std::string> skipped_libraries;
};

// Never destroyed, since a thread may be opening a GPU while the process ends.
Listing& listing() {
  static Listing& one = *std::make_unique<Listing>().release();
  return one;
}

// A second copy of a GPU driver would list its devices twice, and may clash with the first.
bool is_served(const DriverSource& source, const std::vector<FoundPlatform>& found) {
  return std::any_of(found.begin(), found.end(), [&](const FoundPlatform& other) {
    // Intel has platforms for its CPUs and FPGAs too.
    const bool for_gpus =
        source.vendor != "intel" || other.platform.name.find("Graphics") != std::string::npos;
    return vendor_key(other.platform) == source.vendor && for_gpus;
  });
}

// A loader from before cl_khr_icd 2.0 would call through a table that is empty.
bool would_crash(const DriverSource& source, const std::vector<FoundPlatform>& found) {
  return source.kind == DriverSource::Kind::loader &&
         std::any_of(found.begin(), found.end(), [](const FoundPlatform& other) {
           return own_table(other.id).clGetDeviceIDs == nullptr;
         });
}

void add_platforms(DriverAttempt& attempt, std::vector<FoundPlatform>& found) {
  for (cl_platform_id id : attempt.driver.platforms) {
    const auto is_same = [&](const FoundPlatform& other) { return other.id == id; };
    if (std::any_of(found.begin(), found.end(), is_same)) continue;
    Platform platform = describe_platform(id);
    platform.registered = attempt.source.kind != DriverSource::Kind::unregistered &&
                          attempt.source.kind != DriverSource::Kind::listed;
    if (!platform.registered) attempt.unregistered_vendor = vendor_key(platform);
    found.push_back({id, std::move(platform)});
  }
}

void add_devices(const FoundPlatform& found, std::vector<Device>& all) {
  std::size_t index = 0;
  for (cl_device_id id : list_devices(found.id)) {
    DeviceInfo info = describe_device(id);
    info.platform = found.platform;
    info.index = index++;
    info.id = make_device_id(info, all);
    all.emplace_back(std::make_shared<detail::DeviceState>(detail::DeviceState{info, id}));
  }
}

}  // namespace

Discovery discover(const DriverSearch& search) {
  Discovery result{.search = search};
  if (os::was_forked()) return result;
  mark_started();  // Before the lock, which a child forked from now on must never wait for.

  const DriverCall call;
  const std::lock_guard lock(listing().mutex);

  std::vector<FoundPlatform> found;
  for (const DriverSource& source : search.sources) {
    if (listing().skipped_libraries.contains(source.library)) continue;
    if (is_served(source, found) || would_crash(source, found)) continue;
    result.attempts.push_back({source, load_driver(source)});
    add_platforms(result.attempts.back(), found);
  }

  std::stable_sort(found.begin(), found.end(), [](const FoundPlatform& a, const FoundPlatform& b) {
    return std::tie(a.platform.name, a.platform.version) <
           std::tie(b.platform.name, b.platform.version);
  });
  for (FoundPlatform& each : found) {
    each.platform.index = result.platforms.size();
    result.platforms.push_back(each.platform);
    add_devices(each, result.devices);
  }
  return result;
}

void load_only(const DriverSearch& search, std::string_view sound) {
  mark_started();  // As in discover().
  const std::lock_guard lock(listing().mutex);
  std::set<std::string>& skipped = listing().skipped_libraries;
  skipped.clear();
  for (const DriverSource& source : search.sources) skipped.insert(source.library);
  // Two sources may name one library, which is then tried under each.
  for (std::size_t i = 0; i < std::min(sound.size(), search.sources.size()); ++i) {
    if (sound[i] == '1') skipped.erase(search.sources[i].library);
  }
}

}  // namespace opencl

// NVIDIA's driver makes eight hardware queues for each context unless it is told otherwise, and
// each takes time. A chain needs one for its kernels and one for each direction of the bus.
void detail::favour_quick_gpu_start() noexcept {
  os::set_environment_default("CUDA_DEVICE_MAX_CONNECTIONS", "3");
}

std::vector<Platform> platforms() {
  return opencl::discover().platforms;
}

std::vector<Device> devices() {
  return opencl::discover().devices;
}

}  // namespace firth
