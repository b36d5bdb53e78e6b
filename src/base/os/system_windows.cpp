#include "base/os/system.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/os/windows.hpp"

namespace firth::os {

std::size_t usable_cores() {
  // A mask describes one group of up to 64 cores, so it counts only where it leaves some out.
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return std::max<std::size_t>(
      1, allowed != all ? std::popcount(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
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
  const std::wstring value = text_from([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(widen(name).c_str(), text, size);
  });
  if (value.empty()) return std::nullopt;
  return narrow(value);
}

void set_environment_default(const char* name, const char* value) noexcept {
  if (GetEnvironmentVariableA(name, nullptr, 0) == 0) SetEnvironmentVariableA(name, value);
}

}  // namespace firth::os
