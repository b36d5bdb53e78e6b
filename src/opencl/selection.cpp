// From a user's words to one device.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "firth/error.hpp"
#include "firth/opencl/device.hpp"
#include "opencl/discovery.hpp"
#include "opencl/findings.hpp"

namespace firth {
namespace {

template <class Predicate>
std::vector<Device> devices_where(const std::vector<Device>& all, Predicate predicate) {
  std::vector<Device> chosen;
  std::copy_if(all.begin(), all.end(), std::back_inserter(chosen),
               [&](const Device& device) { return predicate(device.info()); });
  return chosen;
}

// Compute units mean different things to each vendor, so they only break ties: first comes the
// type, and then a card with its own memory before one that shares the host's.
auto merit(const Device& device) {
  const DeviceInfo& info = device.info();
  return std::tuple(-static_cast<int>(info.type), !info.unified_memory,
                    info.compute_units * info.clock_mhz, info.global_memory);
}

std::vector<Device> best_of(const std::vector<Device>& candidates) {
  if (candidates.empty()) return {};
  return {*std::max_element(candidates.begin(), candidates.end(),
                            [](const Device& a, const Device& b) { return merit(a) < merit(b); })};
}

std::vector<Device> matching_devices(const std::vector<Device>& all, std::string_view text) {
  const std::string wanted = lower_case(trim(text));
  if (wanted.empty()) return {};

  const bool any_type = wanted == "opencl" || wanted == "best";
  if (any_type || wanted == "gpu" || wanted == "accelerator" || wanted == "cpu") {
    return best_of(devices_where(all, [&](const DeviceInfo& info) {
      return info.available && (any_type || name_of(info.type) == wanted);
    }));
  }

  std::vector<Device> exact = devices_where(all, [&](const DeviceInfo& info) {
    return wanted == info.id || wanted == lower_case(info.name) ||
           wanted == fmt::format("{}:{}", info.platform.index, info.index);
  });
  if (!exact.empty()) return exact;

  // Ids match only from their start: their digits would hold almost any short text by chance.
  return devices_where(all, [&](const DeviceInfo& info) {
    const auto holds = [&](const std::string& name) {
      return lower_case(name).find(wanted) != std::string::npos;
    };
    return info.id.starts_with(wanted) || holds(info.name) || holds(info.platform.name);
  });
}

std::string list_of(const std::vector<Device>& listed) {
  std::string text;
  for (const Device& device : listed) {
    text += fmt::format("\n  {}  {} ({}{})", device.id(), device.name(),
                        name_of(device.info().type), device.info().available ? "" : ", unusable");
  }
  return text;
}

std::string explain_no_match(const opencl::Discovery& discovery, std::string_view text) {
  std::string message = fmt::format("no OpenCL device matches \"{}\"", text);
  message += discovery.devices.empty() ? ": there is none" : "; there are:";
  message += list_of(discovery.devices);
  for (const Finding& finding : opencl::explain(discovery)) {
    if (finding.severity != Severity::problem) continue;
    message += fmt::format("\n{}. {}", finding.message, finding.remedy);
  }
  return message;
}

}  // namespace

Device select_device(std::string_view text) {
  const opencl::Discovery discovery = opencl::discover();
  const std::vector<Device> matches = matching_devices(discovery.devices, text);
  if (matches.empty()) throw DeviceError(explain_no_match(discovery, text));
  if (matches.size() > 1) {
    throw DeviceError(
        fmt::format("\"{}\" matches several devices; use one's id:{}", text, list_of(matches)));
  }
  return matches.front();
}

std::optional<Device> find_device(std::string_view text) {
  const std::vector<Device> matches = matching_devices(devices(), text);
  if (matches.size() != 1) return std::nullopt;
  return matches.front();
}

}  // namespace firth
