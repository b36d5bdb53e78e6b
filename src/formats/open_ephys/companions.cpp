#include "formats/open_ephys/companions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "formats/npy_header.hpp"
#include "formats/open_ephys/times.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

std::uint64_t share_of(std::uint64_t total, double share) {
  return share >= 1 ? total : static_cast<std::uint64_t>(static_cast<double>(total) * share);
}

// "Id: 100 subProcessor: 0 " for the folder Rhythm_FPGA-100.0.
std::string processor_words(const EphysSource& stream) {
  const std::string name = stream.folder.filename().string();
  const std::vector<std::string_view> ids = split(std::string_view(name).substr(name.rfind('-') + 1), '.');
  return fmt::format("Id: {} subProcessor: {} ", ids.front(), ids.back());
}

}  // namespace

std::int64_t Renumbering::operator()(std::int64_t number) const {
  return nearest_kept_frame(first, factor) + nearest_kept_frame(number - first, factor, frames);
}

Companion copy_of(const os::Path& from) {
  return [from, size = os::status_of(from).size, done = std::uint64_t{0}](os::File& to, double share) mutable {
    // A small piece is not worth opening the file for.
    constexpr std::uint64_t least = 1U << 20U;
    const std::uint64_t end = share_of(size, share);
    if (end == done || (end - done < least && end != size)) return;
    if (done == 0) to.reserve(size);
    copy_bytes(os::File::open_to_read(from), to, done, end - done);
    done = end;
  };
}

Companion decimated_times(const os::Path& from, const Renumbering& renumber, std::size_t step,
                          std::vector<std::uint64_t> ends) {
  const TimeArray whole(from);
  std::array<std::uint64_t, 1> kept = {0};
  std::uint64_t next = 0;  // In the input.
  for (std::uint64_t& end : ends) {
    end = std::min(end, whole.size());
    kept[0] += divide_up(end - std::exchange(next, end), step);
  }
  next = 0;
  return [=, header = npy_header_text(whole.descr(), kept), done = std::uint64_t{0}](
             os::File& to, double share) mutable {
    to.write(bytes_of(std::exchange(header, {})));
    const std::uint64_t piece = divide_up(1U << 17U, step);
    const TimeArray times(from);
    for (const std::uint64_t goal = share_of(kept[0], share); done < goal;) {
      const std::uint64_t end = *std::ranges::upper_bound(ends, next);
      const auto count = std::min<std::uint64_t>({piece, goal - done, divide_up(end - next, step)});
      std::vector<std::int64_t> values = times.read(next, ((count - 1) * step) + 1);
      next = std::min(next + (count * step), end);
      for (std::size_t i = 0; i < count; ++i) {
        values[i] = times.counts_samples() ? renumber(values[i * step]) : values[i * step];
      }
      to.write(std::as_bytes(std::span(values).first(count)));
      done += count;
    }
  };
}

// A stream's line ends in "- name @ 30000 Hz: 123" from version 0.6 on, and in
// "start time: 123@30000Hz" before.
std::string decimated_sync_messages(std::string_view text, const EphysSource& stream,
                                    const Renumbering& renumber) {
  const std::string new_rate = plain_decimal(stream.rate / static_cast<double>(renumber.factor));
  std::string result(text);
  const std::string named = fmt::format("- {} @ ", stream.stream_name);
  if (const std::size_t at = result.find(named); at != std::string::npos) {
    const std::size_t start = at + named.size();
    const std::string line = result.substr(start, result.find_first_of("\r\n", start) - start);
    if (const std::optional<std::int64_t> first = to_integer(line.substr(line.find(':') + 1))) {
      result.replace(start, line.size(), fmt::format("{} Hz: {}", new_rate, renumber(*first)));
    }
  }
  // Streams may start at the same number.
  std::string owner = processor_words(stream);
  if (result.find(owner) == std::string::npos) owner.clear();
  replace_all(result, fmt::format("{}start time: {}@{}Hz", owner, renumber.first, plain_decimal(stream.rate)),
              fmt::format("{}start time: {}@{}Hz", owner, renumber(renumber.first), new_rate));
  return result;
}

}  // namespace firth::formats
