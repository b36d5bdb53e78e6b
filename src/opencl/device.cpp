#include "firth/opencl/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "firth/error.hpp"
#include "opencl/properties.hpp"
#include "opencl/state.hpp"

namespace firth {
namespace {

using DeviceHandle = detail::Handle<_cl_device_id>;

Device make_sub_device(DeviceHandle handle, const Device& parent, std::size_t number) {
  cl_device_id id = handle.get();
  DeviceInfo info = opencl::describe_device(id);
  info.id = fmt::format("{}.{}", parent.id(), number);
  info.platform = parent.info().platform;
  info.index = parent.info().index;
  return Device(std::make_shared<detail::DeviceState>(
      detail::DeviceState{std::move(info), id, std::move(handle)}));
}

}  // namespace

std::string_view name_of(DeviceType type) noexcept {
  constexpr std::array names = {"gpu", "accelerator", "cpu", "other"};
  return names[static_cast<std::size_t>(type)];
}

Device::Device(std::shared_ptr<const detail::DeviceState> state) noexcept
    : state_(std::move(state)) {}

Device Device::from_native(cl_device_id device) {
  const auto get = opencl::required(opencl::api(device).clGetDeviceInfo, "clGetDeviceInfo");
  for (const Device& known : devices()) {
    if (known.native() == device) return known;
  }
  if (auto* parent = *opencl::query<cl_device_id>(get, device, CL_DEVICE_PARENT_DEVICE)) {
    return make_sub_device(DeviceHandle::share(device), from_native(parent), 0);
  }
  // The caller loaded its driver from somewhere that firth does not look.
  DeviceInfo info = opencl::describe_device(device);
  info.platform =
      opencl::describe_platform(*opencl::query<cl_platform_id>(get, device, CL_DEVICE_PLATFORM));
  info.id = opencl::make_device_id(info, {});
  return Device(std::make_shared<detail::DeviceState>(detail::DeviceState{info, device}));
}

cl_device_id Device::native() const noexcept {
  return state_->id;
}

const DeviceInfo& Device::info() const noexcept {
  return state_->info;
}

bool Device::has_extension(std::string_view extension) const noexcept {
  const std::vector<std::string>& all = info().extensions;
  return std::find(all.begin(), all.end(), extension) != all.end();
}

std::vector<Device> Device::split(std::size_t compute_units) const {
  if (compute_units == 0 || compute_units > info().compute_units) {
    throw InvalidArgument(fmt::format("cannot split {} into parts of {} compute units: it has {}",
                                      name(), compute_units, info().compute_units));
  }
  if (info().max_sub_devices <= 1) {
    throw DeviceError(fmt::format("{} cannot be split into sub-devices", name()));
  }
  const std::array<cl_device_partition_property, 3> equally{
      CL_DEVICE_PARTITION_EQUALLY, static_cast<cl_device_partition_property>(compute_units), 0};
  const opencl::DriverCall call;
  const auto create = opencl::api(native(), call).clCreateSubDevices;
  cl_uint count = 0;
  opencl::check(create(native(), equally.data(), 0, nullptr, &count), "clCreateSubDevices",
                native());
  std::vector<cl_device_id> ids(count);
  opencl::check(create(native(), equally.data(), count, ids.data(), nullptr), "clCreateSubDevices",
                native());

  std::vector<DeviceHandle> handles(ids.begin(), ids.end());
  std::vector<Device> parts;
  parts.reserve(handles.size());
  for (DeviceHandle& handle : handles) {
    parts.push_back(make_sub_device(std::move(handle), *this, parts.size()));
  }
  return parts;
}

}  // namespace firth
