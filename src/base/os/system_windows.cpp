#include "base/os/system.hpp"

#include <windows.h>

#include <limits>

namespace firth::os {

std::size_t usable_cores() {
  const DWORD cores = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  return cores == 0 ? 1 : cores;
}

std::uint64_t available_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  if (GlobalMemoryStatusEx(&status) == 0) return std::numeric_limits<std::uint64_t>::max();
  return status.ullAvailPhys;
}

// Windows gives them only to accounts with a special privilege.
void prefer_huge_pages(void* /*memory*/, std::size_t /*bytes*/) noexcept {}

std::uint64_t process_id() noexcept {
  return GetCurrentProcessId();
}

std::optional<std::string> environment(const char* name) {
  std::string value(GetEnvironmentVariableA(name, nullptr, 0), '\0');
  value.resize(GetEnvironmentVariableA(name, value.data(), static_cast<DWORD>(value.size())));
  if (value.empty()) return std::nullopt;
  return value;
}

void set_environment_default(const char* name, const char* value) noexcept {
  if (GetEnvironmentVariableA(name, nullptr, 0) == 0) SetEnvironmentVariableA(name, value);
}

}  // namespace firth::os
