// A Blackrock .nev file, of which firth takes the events and leaves the spikes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/reading/cursor.hpp"

namespace firth::formats {

struct NevEvent {
  std::uint64_t stamp = 0;
  std::size_t resets = 0;  ///< How often the clock has gone back before it.
  std::string text;
};

struct NevContents {
  double stamps_per_second = 0;
  std::map<std::uint32_t, double> steps;  ///< In µV, by electrode. NSx 2.1 has no other scale.
  std::vector<NevEvent> events;
  std::size_t resets = 0;
};

/// `encoding` is that of the comments that are not UTF-16. Throws FileError.
[[nodiscard]] NevContents read_blackrock_nev(Cursor& file, std::string_view encoding,
                                             std::vector<std::string>& warnings);

}  // namespace firth::formats
