// MinGW's std::filesystem::path gives its text as UTF-8, but takes text through mbrtowc(), which
// with its C library cannot be told to read UTF-8. The linker puts this in that function's place.
#include <algorithm>
#include <array>
#include <cwchar>
#include <utility>

#include "base/os/windows.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)
extern "C" std::size_t __wrap_mbrtowc(wchar_t* unit, const char* bytes, std::size_t size,
                                      std::mbstate_t* second_half) {
  if (bytes == nullptr) return 0;
  std::array<wchar_t, 2> units = {L'\uFFFD', 0};
  int length = 1;
  if (second_half != nullptr && *second_half != 0) {
    units[0] = static_cast<wchar_t>(std::exchange(*second_half, 0));
  } else {
    const auto most = static_cast<int>(std::min<std::size_t>(size, 4));
    std::array<wchar_t, 2> found{};
    for (int tried = 1; tried <= most; ++tried) {
      if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, bytes, tried, found.data(), 2) == 0) {
        continue;
      }
      units = found;
      length = tried;
      break;
    }
  }
  // A character of four bytes is two units. Its last byte is left for the second.
  if (length == 4 && second_half != nullptr) {
    *second_half = units[1];
    length = 3;
  }
  if (unit != nullptr) *unit = units[0];
  return units[0] == 0 ? 0 : length;
}
