// Windows has no iconv. Its own converter knows encodings by number.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/os/encoding.hpp"
#include "base/os/windows.hpp"
#include "base/text.hpp"

namespace firth::os {
namespace {

constexpr UINT utf16_little = 1200;
constexpr UINT utf16_big = 1201;

std::optional<UINT> code_page(const std::string& encoding) {
  constexpr auto pages = std::to_array<std::pair<std::string_view, UINT>>({
      {"utf-8", CP_UTF8},
      {"utf8", CP_UTF8},
      {"utf-16le", utf16_little},
      {"utf-16be", utf16_big},
      {"latin1", 28591},
      {"latin-1", 28591},
      {"shift_jis", 932},
      {"gbk", 936},
      {"euc-kr", 949},
      {"big5", 950},
  });
  const std::string name = lower_case(encoding);
  const auto* const found = std::ranges::find(pages, name, &decltype(pages)::value_type::first);
  if (found != pages.end()) return found->second;
  constexpr auto families = std::to_array<std::pair<std::string_view, UINT>>(
      {{"cp", 0}, {"windows-", 0}, {"iso-8859-", 28590}});
  for (const auto& [prefix, base] : families) {
    if (!name.starts_with(prefix)) continue;
    const auto page = base + static_cast<UINT>(std::strtoul(&name[prefix.size()], nullptr, 10));
    if (IsValidCodePage(page) != 0) return page;
  }
  return std::nullopt;
}

void swap_bytes(std::wstring& wide) {
  for (wchar_t& unit : wide) unit = static_cast<wchar_t>((unit << 8U) | (unit >> 8U));
}

}  // namespace

std::wstring widen(std::string_view bytes, UINT page) {
  std::wstring wide(bytes.size(), 0);
  if (page == utf16_little || page == utf16_big) {
    wide.resize(bytes.size() / 2);
    std::memcpy(wide.data(), bytes.data(), wide.size() * 2);
    if (page == utf16_big) swap_bytes(wide);
  } else {
    const auto size = static_cast<int>(bytes.size());
    wide.resize(MultiByteToWideChar(page, 0, bytes.data(), size, wide.data(), size));
  }
  return wide;
}

std::string narrow(std::wstring wide, UINT page) {
  if (page == utf16_big) swap_bytes(wide);
  if (page == utf16_little || page == utf16_big) {
    return {reinterpret_cast<const char*>(wide.data()), wide.size() * 2};
  }
  std::string bytes(wide.size() * 4, 0);
  bytes.resize(WideCharToMultiByte(page, 0, wide.data(), static_cast<int>(wide.size()),
                                   bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

std::string system_message(DWORD error) {
  std::wstring text(1024, L'\0');
  text.resize(FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, error, 0, text.data(), static_cast<DWORD>(text.size()), nullptr));
  text.erase(text.find_last_not_of(L". \r\n") + 1);
  return text.empty() ? "error " + std::to_string(error) : narrow(text);
}

std::optional<std::string> to_utf8(std::string_view bytes, const std::string& encoding) {
  const std::optional<UINT> page = code_page(encoding);
  if (!page) return std::nullopt;
  return narrow(widen(bytes, *page), CP_UTF8);
}

std::optional<std::string> from_utf8(std::string_view text, const std::string& encoding) {
  const std::optional<UINT> page = code_page(encoding);
  if (!page) return std::nullopt;
  return narrow(widen(text, CP_UTF8), *page);
}

}  // namespace firth::os
