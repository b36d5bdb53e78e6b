#include "formats/limits.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {

void check_count(std::string_view file, std::uint64_t count, std::string_view what,
                 std::uint64_t limit) {
  if (count <= limit) return;
  reject(file, fmt::format("has more than the limit of {} {}", with_commas(limit), what));
}

void check_claimed_frames(std::string_view header, std::int64_t frames) {
  constexpr std::int64_t most = 100'000'000'000;  // A month at 30 kHz.
  if (frames <= most) return;
  reject(header, fmt::format("claims {} frames, past the limit of {}; it is damaged, not merely "
                             "cut off",
                             with_commas(frames), with_commas(most)));
}

}  // namespace firth::formats
