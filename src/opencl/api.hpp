// The OpenCL C interface as this layer calls it: `check(api(queue).clFlush(queue), "clFlush", …)`.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/os/process.hpp"
#include "base/text.hpp"
#include "opencl/process_exit.hpp"

namespace firth::opencl {

using Api = cl_icd_dispatch;

inline constexpr const char* forked_message =
    "OpenCL cannot be used in a process that was forked after OpenCL had started; start processes "
    "before using it, or start them afresh (in Python, with the \"spawn\" method)";

/// Throws DeviceError in a forked child, and otherwise InvalidArgument for a null handle.
[[noreturn]] void refuse_handle();

/// The functions that OpenCL.dll exports.
[[nodiscard]] const Api& windows_loader_api();

/// The functions that serve a handle of any kind. For destructors; all else uses api().
///
/// The default DriverCall lasts for the statement. Code that keeps the result passes its own.
[[nodiscard]] inline const Api& table_of(const void* handle,
                                         const DriverCall& /*call*/ = {}) noexcept {
  // Wine hands out the host's handles, whose own tables follow another calling convention.
  if constexpr (os::is_windows) return windows_loader_api();
  // Every object of an installable driver starts with a pointer to its driver's table, so a driver
  // that no loader knows of works like any other.
  return **static_cast<const Api* const*>(handle);
}

/// As table_of(), but keeps a forked child from waiting for driver threads that it does not have.
[[nodiscard]] inline const Api& api(const void* handle, const DriverCall& call = {}) {
  if (handle == nullptr || os::was_forked()) refuse_handle();
  return table_of(handle, call);
}

/// Such as "CL_OUT_OF_RESOURCES (-5)".
[[nodiscard]] std::string describe_code(cl_int code);

/// Throws OutOfMemory or OpenClError. `device` may be null.
[[noreturn]] void fail(cl_int code, const std::string& call, cl_device_id device);

inline void check(cl_int code, const char* call, cl_device_id device) {
  if (code != CL_SUCCESS) fail(code, call, device);
}

/// Calls a clGet…Info function for a value of fixed size. Empty if the driver does not know it.
template <class T, class Function, class... Keys>
[[nodiscard]] std::optional<T> query(Function function, Keys... keys) {
  T value{};
  if (function(keys..., sizeof(T), &value, nullptr) != CL_SUCCESS) return std::nullopt;
  return value;
}

/// The same for an array.
template <class T, class Function, class... Keys>
[[nodiscard]] std::vector<T> query_array(Function function, Keys... keys) {
  std::size_t bytes = 0;
  if (function(keys..., 0, nullptr, &bytes) != CL_SUCCESS || bytes == 0) return {};
  std::vector<T> values(bytes / sizeof(T));
  if (function(keys..., values.size() * sizeof(T), values.data(), nullptr) != CL_SUCCESS) return {};
  return values;
}

/// The same for text, less the padding that some drivers put around it.
template <class Function, class... Keys>
[[nodiscard]] std::string query_text(Function function, Keys... keys) {
  const std::vector<char> text = query_array<char>(function, keys...);
  return std::string(trim({text.data(), text.size()}));
}

/// `function`, made to throw if it fails: for a query whose answer cannot be done without.
template <class Function>
[[nodiscard]] auto required(Function function, const char* call) noexcept {
  return [function, call](auto... arguments) {
    check(function(arguments...), call, nullptr);
    return CL_SUCCESS;
  };
}

}  // namespace firth::opencl
