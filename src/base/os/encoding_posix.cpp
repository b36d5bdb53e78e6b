#include <iconv.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <mutex>
#include <type_traits>

#include "base/os/encoding.hpp"

namespace firth::os {
namespace {

// The C library locks its tables of encodings while a converter is opened or closed, and a child
// that was forked just then would wait for that lock for ever. So a fork waits for this one.
std::mutex opening_mutex;
[[maybe_unused]] const int fork_waits_for_converters = pthread_atfork(
    [] { opening_mutex.lock(); }, [] { opening_mutex.unlock(); }, [] { opening_mutex.unlock(); });

int close_converter(iconv_t converter) {
  const std::scoped_lock lock(opening_mutex);
  return iconv_close(converter);
}

iconv_t open_converter(const char* from, const char* to) {
  const std::scoped_lock lock(opening_mutex);
  return iconv_open(to, from);
}

// Input that does not convert becomes `replacement`, and `length_of` says how much of it to skip.
template <class Length>
std::optional<std::string> convert(std::string_view bytes, const char* from, const char* to,
                                   std::string_view replacement, const Length& length_of) {
  auto* const opened = open_converter(from, to);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(
      opened, close_converter);
  std::string result;
  std::array<char, 4096> buffer{};
  while (!bytes.empty()) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): iconv only reads through it.
    char* in = const_cast<char*>(bytes.data());
    std::size_t in_left = bytes.size();
    char* out = buffer.data();
    std::size_t out_left = buffer.size();
    const bool stuck = iconv(opened, &in, &in_left, &out, &out_left) == SIZE_MAX && errno != E2BIG;
    result.append(buffer.data(), out);
    bytes.remove_prefix(bytes.size() - in_left);
    if (!stuck) continue;
    result += replacement;
    bytes.remove_prefix(std::min(bytes.size(), length_of(bytes)));
  }
  return result;
}

// Of a character of UTF-8, whole or not: all up to the next one's first byte.
std::size_t character_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80) {
    ++length;
  }
  return length;
}

}  // namespace

std::optional<std::string> to_utf8(std::string_view bytes, const std::string& encoding) {
  // By way of UTF-32, since glibc lets values past U+10FFFF through from UTF-8 to UTF-8.
  const std::size_t unit =
      from_utf8("aa", encoding).value_or("").size() - from_utf8("a", encoding).value_or("").size();
  const auto one_unit = [unit](std::string_view /*rest*/) { return unit; };
  const std::optional<std::string> wide =
      convert(bytes, encoding.c_str(), "UTF-32LE", {"\xFD\xFF\0\0", 4}, one_unit);
  if (!wide) return std::nullopt;
  return convert(*wide, "UTF-32LE", "UTF-8", "\uFFFD",
                 [](std::string_view /*rest*/) { return sizeof(char32_t); });
}

std::optional<std::string> from_utf8(std::string_view text, const std::string& encoding) {
  const std::optional<std::string> mark =
      convert("?", "UTF-8", encoding.c_str(), "", character_length);
  if (!mark) return std::nullopt;
  return convert(text, "UTF-8", encoding.c_str(), *mark, character_length);
}

}  // namespace firth::os
