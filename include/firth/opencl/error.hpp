#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "firth/error.hpp"

namespace firth {

/// An OpenCL call failed. The message names the call, the code and the device.
///
/// The codes that mean a lack of memory are thrown as OutOfMemory instead, whichever call gave
/// them.
class OpenClError : public DeviceError {
 public:
  OpenClError(const std::string& message, int code) : DeviceError(message), code_(code) {}

  /// OpenCL's own code, such as -5 for CL_OUT_OF_RESOURCES.
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// A program did not compile. The message ends with the compiler's log.
class BuildError : public OpenClError {
 public:
  BuildError(const std::string& summary, int code, const std::string& log)
      : OpenClError(summary + '\n' + log, code), log_start_(summary.size() + 1) {}

  /// The log alone. Its files and lines are those of the sources as they were written.
  [[nodiscard]] std::string_view log() const noexcept { return what() + log_start_; }

 private:
  std::size_t log_start_;
};

}  // namespace firth
