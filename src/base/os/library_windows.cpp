#include "base/os/library.hpp"

#include "base/os/windows.hpp"

namespace firth::os {

std::unique_lock<std::mutex> lock_libraries() {
  static std::mutex library_calls;
  return std::unique_lock(library_calls);
}

Library Library::load(const std::string& name) {
  Library library;
  // The program's folder and System32, but never the working directory.
  library.handle_ = LoadLibraryExW(widen(name).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (!library) {
    const DWORD error = GetLastError();
    library.error_ = name + ": " + system_message(error);
  }
  return library;
}

Library Library::already_loaded() {
  Library library;
  library.handle_ = GetModuleHandleW(nullptr);
  return library;
}

Library::AnyFunction Library::find_function(const char* name) const noexcept {
  return reinterpret_cast<AnyFunction>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

}  // namespace firth::os
