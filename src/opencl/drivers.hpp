// Where drivers come from, and loading one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "opencl/api.hpp"

namespace firth::opencl {

/// A library that may offer platforms.
struct DriverSource {
  enum class Kind : std::uint8_t {
    preloaded,     ///< A driver that stands in for the loader, as under `oclgrind PROGRAM`.
    registered,    ///< Named by a vendor file, or by OCL_ICD_VENDORS.
    listed,        ///< Named by OCL_ICD_FILENAMES, which many loaders ignore.
    loader,        ///< The system's loader, which may know of places that firth does not.
    unregistered,  ///< A GPU driver's usual name, tried in case it is installed.
  };

  Kind kind = Kind::registered;
  std::string library;  ///< Empty if a vendor file is empty or unreadable.
  std::string origin;   ///< For `registered` and `listed`: the vendor file or the variable.
  std::string vendor;   ///< For `unregistered`: the vendor_key() of the platform it would give.
};

/// What to try, in order.
struct DriverSearch {
  std::vector<DriverSource> sources;
  std::filesystem::path vendor_folder;  ///< Where vendor files were looked for, if anywhere.
  bool restricted = false;              ///< Whether OCL_ICD_VENDORS has ruled out all else.
};

/// The search that this process's environment asks for. Loads nothing.
[[nodiscard]] DriverSearch plan_driver_search();

struct LoadedDriver {
  enum class Status : std::uint8_t { loaded, not_loadable, not_a_driver };

  Status status = Status::loaded;
  std::string detail;  ///< The system's reason, or the driver's code for offering no platform.
  std::vector<cl_platform_id> platforms;
};

/// Loading a driver again is cheap, and gives the same handles.
[[nodiscard]] LoadedDriver load_driver(const DriverSource& source);

/// Whether this process has begun to use OpenCL, so that its forked children cannot.
[[nodiscard]] bool has_started() noexcept;
void mark_started();

}  // namespace firth::opencl
