#include "base/os/windows.hpp"
// It needs windows.h first.
#include <shellapi.h>

#include <memory>

#include "base/os/folder.hpp"
#include "firth/error.hpp"
#include "firth/terminal.hpp"

namespace firth::detail {
namespace {

HANDLE handle_of(StandardStream stream) {
  return GetStdHandle(stream == StandardStream::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

// `write` is WriteFile or WriteConsoleW.
template <class Letter, class Write>
bool write_all(HANDLE handle, std::basic_string_view<Letter> text, Write write) {
  for (DWORD count = 0; !text.empty(); text.remove_prefix(count)) {
    if (write(handle, text.data(), static_cast<DWORD>(text.size()), &count, nullptr) == 0) {
      return false;
    }
  }
  return true;
}

// The one in \\?\ is no wildcard.
bool has_wildcard(const os::Path& path) {
  const std::wstring& text = path.native();
  return text.find_first_of(L"*?", text.starts_with(LR"(\\?)") ? 3 : 0) != std::wstring::npos;
}

// The system's own matching also tries short names, by which *.edf finds a.edfz.
bool matches(std::wstring_view pattern, std::wstring_view name) {
  if (pattern.empty()) return name.empty();
  if (pattern.front() == L'*') {
    return matches(pattern.substr(1), name) || (!name.empty() && matches(pattern, name.substr(1)));
  }
  return !name.empty() &&
         (pattern.front() == L'?' ||
          CompareStringOrdinal(&pattern.front(), 1, &name.front(), 1, TRUE) == CSTR_EQUAL) &&
         matches(pattern.substr(1), name.substr(1));
}

std::vector<os::Path> paths_matching(const os::Path& pattern) {
  if (!has_wildcard(pattern)) return {pattern};
  const os::Path last = pattern.filename();
  std::vector<os::Path> paths;
  for (const os::Path& folder : paths_matching(pattern.parent_path())) {
    if (!has_wildcard(last)) {
      if (os::status_of(folder / last).kind != os::FileKind::missing)
        paths.push_back(folder / last);
      continue;
    }
    for (const os::Path& name : os::names_in(folder)) {
      const bool is_hidden = name.native().starts_with(L'.') && !last.native().starts_with(L'.');
      if (!is_hidden && matches(last.native(), name.native())) paths.push_back(folder / name);
    }
  }
  return paths;
}

}  // namespace

bool is_terminal(StandardStream stream) noexcept {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

// A console would read bytes by its code page, and the C library would add a CR to each LF.
bool write_text(StandardStream stream, std::string_view text) noexcept {
  return is_terminal(stream) ? write_all<wchar_t>(handle_of(stream), os::widen(text), WriteConsoleW)
                             : write_all(handle_of(stream), text, WriteFile);
}

// main()'s words have lost every character that the system's code page lacks.
std::vector<std::string> command_words(int /*argc*/, char** /*argv*/) {
  int count = 0;
  const std::unique_ptr<LPWSTR, decltype(&LocalFree)> wide(
      CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(os::narrow(wide.get()[i]));
  return words;
}

std::vector<std::string> files_matching(const std::string& word) {
  std::vector<std::string> names;
  for (const os::Path& path : paths_matching(os::widen(word))) {
    names.push_back(os::narrow(path.native()));
  }
  if (names.empty()) {
    throw FileError(word + ": no file matches", std::errc::no_such_file_or_directory);
  }
  return names;
}

}  // namespace firth::detail
