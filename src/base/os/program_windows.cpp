#include "base/os/program.hpp"

#include <fmt/core.h>

#include <cstddef>
#include <system_error>

#include "base/os/process.hpp"
#include "base/os/system.hpp"
#include "base/os/windows.hpp"
#include "firth/error.hpp"

namespace firth::os {
namespace {

// Returns an error code. The child inherits `output` and no other handle.
DWORD create_writing_to(HANDLE output, const std::filesystem::path& executable, std::wstring line,
                        PROCESS_INFORMATION& child) {
  SIZE_T bytes = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &bytes);
  std::vector<std::byte> attributes(bytes);
  STARTUPINFOEXW start{};
  start.StartupInfo.cb = sizeof start;
  start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  start.StartupInfo.hStdOutput = output;
  start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
  if (InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &bytes) == 0) {
    return GetLastError();
  }
  const bool started =
      SetHandleInformation(output, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) != 0 &&
      UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                static_cast<void*>(&output), sizeof(HANDLE), nullptr,
                                nullptr) != 0 &&
      CreateProcessW(executable.c_str(), line.data(), nullptr, nullptr, TRUE,
                     CREATE_NO_WINDOW | EXTENDED_STARTUPINFO_PRESENT, nullptr, nullptr,
                     &start.StartupInfo, &child) != 0;
  const DWORD error = started ? 0 : GetLastError();
  DeleteProcThreadAttributeList(start.lpAttributeList);
  return error;
}

HANDLE as_system_handle(std::intptr_t number) {
  return reinterpret_cast<HANDLE>(number);
}

}  // namespace

std::optional<std::filesystem::path> own_module() {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      reinterpret_cast<LPCWSTR>(&create_writing_to), &module);
  std::wstring name =
      text_from([&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); });
  if (name.empty()) return std::nullopt;
  return name;
}

std::string installation_stamp() {
  // Each driver that is installed adds a folder there.
  const std::filesystem::path store =
      environment_path("SystemRoot").value_or("") / "System32/DriverStore/FileRepository";
  std::error_code error;
  return fmt::format("{} {}", environment("COMPUTERNAME").value_or(""),
                     last_write_time(store, error).time_since_epoch().count());
}

void crash_quietly() noexcept {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
}

ChildProgram::ChildProgram(const std::filesystem::path& executable,
                           const std::vector<std::string>& arguments) {
  std::wstring line = L"firth";
  for (const std::string& word : arguments) line += L' ' + widen(word);

  HANDLE from_child = nullptr;
  HANDLE to_parent = nullptr;
  PROCESS_INFORMATION child{};
  DWORD error = CreatePipe(&from_child, &to_parent, nullptr, 0) != 0 ? 0 : GetLastError();
  if (error == 0) {
    error = create_writing_to(to_parent, executable, line, child);
    CloseHandle(to_parent);
    CloseHandle(error == 0 ? child.hThread : from_child);
  }
  if (error != 0) {
    throw Error("cannot start a child process: " + system_message(error));
  }
  process_ = reinterpret_cast<std::intptr_t>(child.hProcess);
  output_ = reinterpret_cast<std::intptr_t>(from_child);
}

ChildProgram::~ChildProgram() {
  CloseHandle(as_system_handle(output_));
  CloseHandle(as_system_handle(process_));
}

std::string ChildProgram::read() const {
  DWORD count = 0;
  HANDLE pipe = as_system_handle(output_);
  if (PeekNamedPipe(pipe, nullptr, 0, nullptr, &count, nullptr) == 0 || count == 0) return {};
  std::string chunk(count, '\0');
  chunk.resize(ReadFile(pipe, chunk.data(), count, &count, nullptr) != 0 ? count : 0);
  return chunk;
}

const std::optional<std::string>& ChildProgram::end() {
  if (!end_ && WaitForSingleObject(as_system_handle(process_), 0) != WAIT_TIMEOUT) {
    DWORD status = 0;
    GetExitCodeProcess(as_system_handle(process_), &status);
    end_ = fmt::format("exit status {:#x}", status);
  }
  return end_;
}

void ChildProgram::kill() {
  TerminateProcess(as_system_handle(process_), 1);
}

}  // namespace firth::os
