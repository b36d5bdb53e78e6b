#include "base/os/process.hpp"

#include <io.h>
#include <windows.h>

#include <cstring>

#include "base/os/waiting.hpp"
#include "base/os/windows.hpp"

namespace firth::os {

std::optional<std::filesystem::path> executable_folder() {
  constexpr DWORD longest_path = 32'768;
  std::wstring executable(longest_path, L'\0');
  executable.resize(GetModuleFileNameW(nullptr, executable.data(), longest_path));
  if (executable.empty()) return std::nullopt;
  return std::filesystem::path(executable).parent_path();
}

std::optional<std::filesystem::path> environment_path(const char* name) {
  const std::wstring wide_name(name, name + std::strlen(name));
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  value.resize(
      GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size())));
  if (value.empty()) return std::nullopt;
  return value;
}

std::optional<std::filesystem::path> user_cache_folder() {
  return environment_path("LOCALAPPDATA");
}

bool may_read_and_write(const std::filesystem::path& path) {
  constexpr int read_and_write = 6;
  return _waccess(path.c_str(), read_and_write) == 0;
}

void watch_for_fork() {}

bool was_forked() noexcept {
  return false;
}

void call_at_start_of_exit(void (* /*function*/)()) {}

ChildResult run_in_child(const std::function<std::string()>& work,
                         std::chrono::milliseconds /*patience*/) {
  return {ChildResult::End::returned, work()};
}

void run_sheltered(const std::function<void()>& /*work*/) noexcept {}

FileLock::FileLock(Path path, const WhileWaiting& while_waiting) : path_(std::move(path)) {
  constexpr DWORD no_sharing = 0;
  for (Waiting waiting(while_waiting);; waiting.pause()) {
    handle_ = reinterpret_cast<std::intptr_t>(CreateFileW(long_name(path_).c_str(), GENERIC_WRITE,
                                                          no_sharing, nullptr, OPEN_ALWAYS,
                                                          FILE_FLAG_DELETE_ON_CLOSE, nullptr));
    if (handle_ != -1 || GetLastError() != ERROR_SHARING_VIOLATION) return;
  }
}

FileLock::~FileLock() {
  if (handle_ != -1) CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

}  // namespace firth::os
