// What the files of this folder share on Windows. firth's text is UTF-8, and the system's UTF-16.
#pragma once

#include <windows.h>

#include <string>
#include <string_view>

#include "base/os/file.hpp"

namespace firth::os {

[[nodiscard]] std::wstring widen(std::string_view bytes, UINT page = CP_UTF8);
[[nodiscard]] std::string narrow(std::wstring wide, UINT page = CP_UTF8);

/// What an error of GetLastError() means, in the user's language.
[[nodiscard]] std::string system_message(DWORD error);

/// Throws FileError: "NAME: cannot ACTION: cause".
[[noreturn]] void fail_to(std::string_view action, std::string_view name, DWORD error);

/// The spelling of `path` that the system takes at any length, and not only up to 259 characters.
[[nodiscard]] std::wstring long_name(const Path& path);

/// Lets others read, write, rename and remove the file meanwhile. Gives INVALID_HANDLE_VALUE if it
/// fails.
[[nodiscard]] HANDLE open_handle(const Path& path, DWORD access, DWORD disposition = OPEN_EXISTING,
                                 DWORD flags = FILE_ATTRIBUTE_NORMAL);

[[nodiscard]] FileStatus status_of_handle(HANDLE handle);

/// The text of a call(buffer, size) that returns the length it wrote, or the size that it needs.
template <class Call>
[[nodiscard]] std::wstring text_from(const Call& call) {
  std::wstring text(MAX_PATH, L'\0');
  for (bool fits = false; !fits;) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    fits = length < text.size();
    text.resize(fits ? length : length + 1);
  }
  return text;
}

}  // namespace firth::os
