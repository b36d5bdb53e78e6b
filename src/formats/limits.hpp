// Refusing input that is past a parser's limits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace firth::formats {

/// Of a recording's events, and of its breaks: ten a second for a day.
inline constexpr std::size_t most_events = 1'000'000;

/// Refuses a file with more than `limit` of `what`.
void check_count(std::string_view file, std::uint64_t count, std::string_view what,
                 std::uint64_t limit = most_events);

/// Refuses a header that claims more frames than any recording has: it is damaged, where a smaller
/// claim that the file falls short of only shows that the recording was cut off.
void check_claimed_frames(std::string_view header, std::int64_t frames);

}  // namespace firth::formats
