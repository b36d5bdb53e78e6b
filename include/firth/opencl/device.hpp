// Finding and choosing OpenCL devices. No driver is loaded until one of these functions is called.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "firth/opencl/handle.hpp"

namespace firth {

enum class DeviceType : std::uint8_t { gpu, accelerator, cpu, other };

/// "gpu", "accelerator", "cpu" or "other".
[[nodiscard]] std::string_view name_of(DeviceType type) noexcept;

/// One vendor's implementation of OpenCL.
struct Platform {
  /// Its place in platforms(), which is sorted by name because loaders disagree on an order.
  std::size_t index = 0;
  std::string name;
  std::string vendor;
  std::string version;
  std::vector<std::string> extensions;

  /// False for a driver that is installed without a vendor file, which other programs cannot see.
  bool registered = true;
};

/// What a device says of itself. Sizes of memory are in bytes.
struct DeviceInfo {
  /// Such as "nvidia-3f09a1c4". It is made from the device's UUID or PCI address, or else from its
  /// name and its place among its twins, so it is the same in every run.
  std::string id;
  Platform platform;
  std::size_t index = 0;  ///< Its place among its platform's devices.

  std::string name;
  std::string vendor;
  DeviceType type = DeviceType::other;
  std::string opencl_version;
  std::string opencl_c_version;
  std::string driver_version;
  std::string uuid;         ///< Empty if the driver gives none.
  std::string pci_address;  ///< Such as "0000:3b:00.0"; empty if the driver gives none.

  std::size_t compute_units = 0;
  std::size_t clock_mhz = 0;
  std::size_t max_group_size = 0;
  std::array<std::size_t, 3> max_group_shape{};
  std::size_t max_sub_devices = 0;

  std::uint64_t global_memory = 0;
  std::uint64_t cache_memory = 0;
  std::uint64_t local_memory = 0;
  std::uint64_t constant_memory = 0;
  std::uint64_t max_allocation = 0;
  std::size_t slice_alignment = 0;  ///< A Buffer::slice() starts at a multiple of this.

  bool float64 = false;
  bool unified_memory = false;  ///< Whether it shares the host's memory.
  bool available = false;       ///< Whether it accepts work and has a compiler.
  std::vector<std::string> extensions;
};

namespace detail {
struct DeviceState;
}

class Device {
 public:
  explicit Device(std::shared_ptr<const detail::DeviceState> state) noexcept;
  [[nodiscard]] static Device from_native(_cl_device_id* device);
  [[nodiscard]] _cl_device_id* native() const noexcept;

  [[nodiscard]] const DeviceInfo& info() const noexcept;
  [[nodiscard]] const std::string& id() const noexcept { return info().id; }
  [[nodiscard]] const std::string& name() const noexcept { return info().name; }
  [[nodiscard]] bool has_extension(std::string_view extension) const noexcept;

  /// As many sub-devices of `compute_units` each as fit, with the ids "ID.0", "ID.1" and so on.
  /// Throws DeviceError if the device cannot be divided, as most GPUs cannot.
  [[nodiscard]] std::vector<Device> split(std::size_t compute_units) const;

  friend bool operator==(const Device& a, const Device& b) noexcept {
    return a.native() == b.native();
  }

 private:
  std::shared_ptr<const detail::DeviceState> state_;
};

/// Every platform, those with no device included.
[[nodiscard]] std::vector<Platform> platforms();

/// Every device, platform by platform. Empty where there is no OpenCL, and in a process forked
/// after OpenCL was first used; select_device() then says why.
[[nodiscard]] std::vector<Device> devices();

/// The device that `text` names, in any letter case:
/// - "opencl" or "best": the best device, which is a GPU if there is one;
/// - "gpu", "accelerator" or "cpu": the best OpenCL device of that type;
/// - "1:0": a platform's index and a device's;
/// - an id or a name, or a part of one (or of a platform's name) that only one device has.
///
/// Throws DeviceError, listing the devices that there are and the likely causes, if none matches.
[[nodiscard]] Device select_device(std::string_view text = "opencl");

/// As select_device(), but with no device in place of the error.
[[nodiscard]] std::optional<Device> find_device(std::string_view text);

}  // namespace firth
