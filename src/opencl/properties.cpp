#include "opencl/properties.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/hash.hpp"

namespace firth::opencl {
namespace {

// Extension queries that older Khronos headers lack.
constexpr cl_device_info query_uuid = 0x106A;         // cl_khr_device_uuid
constexpr cl_device_info query_pci_address = 0x410F;  // cl_khr_pci_bus_info
constexpr cl_device_info query_nvidia_bus = 0x4008;   // cl_nv_device_attribute_query
constexpr cl_device_info query_nvidia_slot = 0x4009;  // The device and function, packed.
constexpr cl_device_info query_nvidia_domain = 0x400A;
constexpr cl_device_info query_amd_topology = 0x4037;  // cl_amd_device_attribute_query

template <class T>
std::optional<T> device_value(cl_device_id device, cl_device_info key) {
  return query<T>(api(device).clGetDeviceInfo, device, key);
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

bool offers(const DeviceInfo& info, std::string_view extension) {
  return std::find(info.extensions.begin(), info.extensions.end(), extension) !=
         info.extensions.end();
}

DeviceType type_from_bits(cl_device_type bits) {
  if ((bits & CL_DEVICE_TYPE_GPU) != 0) return DeviceType::gpu;
  if ((bits & CL_DEVICE_TYPE_ACCELERATOR) != 0) return DeviceType::accelerator;
  return (bits & CL_DEVICE_TYPE_CPU) != 0 ? DeviceType::cpu : DeviceType::other;
}

std::string read_uuid(cl_device_id device, const DeviceInfo& info) {
  using Uuid = std::array<cl_uchar, 16>;
  if (!offers(info, "cl_khr_device_uuid")) return {};
  const Uuid uuid = device_value<Uuid>(device, query_uuid).value_or(Uuid{});
  if (uuid == Uuid{}) return {};
  std::string text;
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", uuid[i]);
  }
  return text;
}

std::string read_pci_address(cl_device_id device, const DeviceInfo& info) {
  using Address = std::array<cl_uint, 4>;  // Domain, bus, device, function.
  std::optional<Address> address;
  if (offers(info, "cl_khr_pci_bus_info")) {
    address = device_value<Address>(device, query_pci_address);
  } else if (offers(info, "cl_nv_device_attribute_query")) {
    const cl_uint domain = device_value<cl_uint>(device, query_nvidia_domain).value_or(0);
    const auto bus = device_value<cl_uint>(device, query_nvidia_bus);
    const auto slot = device_value<cl_uint>(device, query_nvidia_slot);
    if (bus && slot) address = {domain, *bus, *slot >> 3U, *slot & 7U};
  } else if (offers(info, "cl_amd_device_attribute_query")) {
    // A word that is 1 for PCIe, 17 unused bytes, and then the bus, device and function.
    const auto bytes = device_value<std::array<cl_uchar, 24>>(device, query_amd_topology);
    if (bytes && (*bytes)[0] == 1) address = {0, (*bytes)[21], (*bytes)[22], (*bytes)[23]};
  }
  if (!address) return {};
  const auto [domain, bus, slot, function] = *address;
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
}

// firth calls functions that came with OpenCL 1.2.
bool is_recent(std::string_view version) {
  return !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1");
}

}  // namespace

Platform describe_platform(cl_platform_id platform) {
  const auto text = [&](cl_platform_info key) {
    return query_text(api(platform).clGetPlatformInfo, platform, key);
  };
  return {.name = text(CL_PLATFORM_NAME),
          .vendor = text(CL_PLATFORM_VENDOR),
          .version = text(CL_PLATFORM_VERSION),
          .extensions = words_of(text(CL_PLATFORM_EXTENSIONS))};
}

std::vector<cl_device_id> list_devices(cl_platform_id platform) {
  const auto list = api(platform).clGetDeviceIDs;
  cl_uint count = 0;
  if (list(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_device_id> found(count);
  if (list(platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr) != CL_SUCCESS) return {};
  return found;
}

DeviceInfo describe_device(cl_device_id device) {
  // A driver may not know a query. One that is failing gives limits that are not the device's.
  bool is_failing = false;
  const auto get = [&, function = api(device).clGetDeviceInfo](auto... arguments) {
    const cl_int code = function(arguments...);
    if (code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY) is_failing = true;
    return code;
  };
  const auto text = [&](cl_device_info key) { return query_text(get, device, key); };
  const auto word = [&](cl_device_info key) {
    return query<cl_uint>(get, device, key).value_or(0);
  };
  const auto wide = [&](cl_device_info key) {
    return query<cl_ulong>(get, device, key).value_or(0);
  };

  DeviceInfo info{
      .name = text(CL_DEVICE_NAME),
      .vendor = text(CL_DEVICE_VENDOR),
      .type = type_from_bits(wide(CL_DEVICE_TYPE)),
      .opencl_version = text(CL_DEVICE_VERSION),
      .opencl_c_version = text(CL_DEVICE_OPENCL_C_VERSION),
      .driver_version = text(CL_DRIVER_VERSION),
      .compute_units = word(CL_DEVICE_MAX_COMPUTE_UNITS),
      .clock_mhz = word(CL_DEVICE_MAX_CLOCK_FREQUENCY),
      .max_group_size = query<std::size_t>(get, device, CL_DEVICE_MAX_WORK_GROUP_SIZE).value_or(1),
      .max_sub_devices = word(CL_DEVICE_PARTITION_MAX_SUB_DEVICES),
      .global_memory = wide(CL_DEVICE_GLOBAL_MEM_SIZE),
      .cache_memory = wide(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
      .local_memory = wide(CL_DEVICE_LOCAL_MEM_SIZE),
      .constant_memory = wide(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
      .max_allocation = wide(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .slice_alignment = std::max(1U, word(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8),
      .float64 = wide(CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
      .unified_memory = word(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
      .extensions = words_of(text(CL_DEVICE_EXTENSIONS)),
  };
  info.uuid = read_uuid(device, info);
  info.pci_address = read_pci_address(device, info);

  auto shape = query_array<std::size_t>(get, device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  shape.resize(info.max_group_shape.size(), 1);
  std::copy(shape.begin(), shape.end(), info.max_group_shape.begin());
  info.available = word(CL_DEVICE_AVAILABLE) != 0 && word(CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
                   is_recent(info.opencl_version) && !is_failing;
  return info;
}

std::string vendor_key(const Platform& platform) {
  const std::string name = lower_case(platform.name);
  if (name == "portable computing language") return "pocl";
  const std::string word =
      name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789"));
  return word.empty() ? "device" : word;
}

std::string make_device_id(const DeviceInfo& device, std::span<const Device> earlier) {
  const std::string& place = device.uuid.empty() ? device.pci_address : device.uuid;
  // The platform counts too, since two of them can serve the same card.
  const std::string identity = device.platform.name + '\n' + (place.empty() ? device.name : place);
  for (std::uint64_t twin = 0;; ++twin) {
    const auto hash = static_cast<std::uint32_t>(hash_bytes(as_bytes(std::span(identity)), twin));
    std::string id = fmt::format("{}-{:08x}", vendor_key(device.platform), hash);
    const auto has_it = [&](const Device& other) { return other.id() == id; };
    if (std::none_of(earlier.begin(), earlier.end(), has_it)) return id;
  }
}

}  // namespace firth::opencl
