#include "formats/open_ephys/companions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "formats/npy_header.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

// Sums of such numbers cannot overflow, and no recording comes near them.
constexpr std::int64_t largest_sample_number = std::int64_t{1} << 60U;

// Open Ephys writes an array's length when it stops, so after a crash only the file's size has it.
struct TimeArray {
  explicit TimeArray(const os::File& file) : header(read_npy_dictionary(file)) {
    if (header.shape.size() != 1 || (header.descr != "<i8" && header.descr != "<f8")) {
      reject(file.name(), "should be one row of int64 sample numbers or float64 seconds");
    }
    count = (file.status().size - header.data_offset) / sizeof(std::int64_t);
  }

  [[nodiscard]] bool counts_samples() const { return header.descr == "<i8"; }

  // Seconds come as their bits.
  [[nodiscard]] std::vector<std::int64_t> read(const os::File& file, std::uint64_t first,
                                               std::size_t length) const {
    std::vector<std::int64_t> values(length);
    file.read_at(header.data_offset + (first * sizeof(std::int64_t)),
                 std::as_writable_bytes(std::span(values)));
    for (std::int64_t& value : values) {
      if (counts_samples())
        value = std::clamp(value, -largest_sample_number, largest_sample_number);
    }
    return values;
  }

  NpyHeader header;
  std::uint64_t count = 0;
};

std::uint64_t share_of(std::uint64_t total, double share) {
  return share >= 1 ? total : static_cast<std::uint64_t>(static_cast<double>(total) * share);
}

}  // namespace

std::int64_t Renumbering::operator()(std::int64_t number) const {
  return nearest_kept_frame(first, factor) + nearest_kept_frame(number - first, factor, frames);
}

std::optional<NumberSpan> read_number_span(const os::Path& path) {
  const os::File file = open_regular(path);
  const TimeArray array(file);
  if (!array.counts_samples() || array.count == 0) return std::nullopt;
  return NumberSpan{array.read(file, 0, 1).front(), array.read(file, array.count - 1, 1).front(),
                    array.count};
}

// Gaps are rare, so they are found by halving, without reading the file.
std::optional<std::vector<Segment>> numbered_segments(const os::Path& path, std::uint64_t frames,
                                                      double rate) {
  constexpr std::uint64_t shortest_usual_segment = 256;
  constexpr std::uint64_t most_segments = 10'000;
  const os::File file = open_regular(path);
  const TimeArray array(file);
  const auto number = [&](std::uint64_t frame) { return array.read(file, frame, 1).front(); };
  frames = std::min(frames, array.count);

  std::vector<Segment> segments = {{}};
  std::vector<std::pair<std::uint64_t, std::uint64_t>> waiting = {{0, frames - 1}};
  while (!waiting.empty()) {
    const auto [first, last] = waiting.back();
    waiting.pop_back();
    if (std::cmp_equal(number(last) - number(first), last - first)) continue;
    if (last == first + 1) {
      segments.push_back({last, static_cast<double>(number(last) - number(0)) / rate});
    } else {
      waiting.emplace_back(std::midpoint(first, last), last);
      waiting.emplace_back(first, std::midpoint(first, last));
    }
    if (segments.size() > std::min(1 + (frames / shortest_usual_segment), most_segments)) {
      return std::nullopt;
    }
  }
  return segments;
}

Companion copy_of(const os::Path& from, os::File& to) {
  const std::uint64_t size = os::status_of(from).size;
  if (size > 0) to.reserve(size);
  return [from, &to, size, done = std::uint64_t{0}](double share) mutable {
    // A small file is not worth opening for every block.
    constexpr std::uint64_t least = 1U << 20U;
    const std::uint64_t end = share_of(size, share);
    if (end == done || (end - done < least && end != size)) return;
    copy_bytes(os::File::open_to_read(from), to, done, end - done);
    done = end;
  };
}

Companion decimated_times(const os::Path& from, os::File& to, const Renumbering& renumber,
                          std::size_t step, std::vector<std::uint64_t> ends) {
  const TimeArray array(open_regular(from));
  std::array<std::uint64_t, 1> kept = {0};
  std::uint64_t next = 0;  // In the input.
  for (std::uint64_t& end : ends) {
    end = std::min(end, array.count);
    kept[0] += divide_up(end - std::exchange(next, end), step);
  }
  to.write(bytes_of(npy_header_text(array.header.descr, kept)));
  next = 0;
  return [=, &to, done = std::uint64_t{0}](double share) mutable {
    const std::uint64_t piece = divide_up(1U << 17U, step);
    const os::File file = open_regular(from);
    for (const std::uint64_t goal = share_of(kept[0], share); done < goal;) {
      const std::uint64_t end = *std::upper_bound(ends.begin(), ends.end(), next);
      const auto count = std::min<std::uint64_t>({piece, goal - done, divide_up(end - next, step)});
      std::vector<std::int64_t> values = array.read(file, next, ((count - 1) * step) + 1);
      next = std::min(next + (count * step), end);
      for (std::size_t i = 0; i < count; ++i) {
        values[i] = array.counts_samples() ? renumber(values[i * step]) : values[i * step];
      }
      to.write(std::as_bytes(std::span(values).first(count)));
      done += count;
    }
  };
}

// A stream's line ends in "- name @ 30000 Hz: 123" from version 0.6 on, and in
// "start time: 123@30000Hz" before.
std::string decimated_sync_messages(std::string_view text, std::string_view stream, double rate,
                                    const Renumbering& renumber) {
  const std::string new_rate = plain_decimal(rate / static_cast<double>(renumber.factor));
  std::string result(text);
  const std::string named = fmt::format("- {} @ ", stream);
  if (const std::size_t at = result.find(named); at != std::string::npos) {
    const std::size_t start = at + named.size();
    const std::string line = result.substr(start, result.find_first_of("\r\n", start) - start);
    if (const std::optional<std::int64_t> first = to_integer(line.substr(line.find(':') + 1))) {
      result.replace(start, line.size(), fmt::format("{} Hz: {}", new_rate, renumber(*first)));
    }
  }
  replace_all(result, fmt::format("start time: {}@{}Hz", renumber.first, plain_decimal(rate)),
              fmt::format("start time: {}@{}Hz", renumber(renumber.first), new_rate));
  return result;
}

}  // namespace firth::formats
