#include "formats/open_ephys/companions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/events.hpp"
#include "formats/npy_header.hpp"
#include "formats/open_ephys/times.hpp"
#include "formats/parsing.hpp"
#include "formats/request.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

std::uint64_t share_of(std::uint64_t total, double share) {
  return share >= 1 ? total : static_cast<std::uint64_t>(static_cast<double>(total) * share);
}

// "Id: 100 subProcessor: 0 " for the folder Rhythm_FPGA-100.0.
std::string processor_words(const EphysSource& stream) {
  const std::string name = stream.folder.filename().string();
  const std::vector<std::string_view> ids =
      split(std::string_view(name).substr(name.rfind('-') + 1), '.');
  return fmt::format("Id: {} subProcessor: {} ", ids.front(), ids.back());
}

// Some times of the input, and how many they become.
struct TimeStretch {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t new_count = 0;
};

// Gives the time that lies `past` / `ratio.up` of a frame after one of the input's.
using NewTime = std::function<std::int64_t(std::int64_t time, std::uint64_t past)>;

Companion new_times(const TimeArray& whole, const os::Path& from, Ratio ratio,
                    std::vector<TimeStretch> stretches, NewTime new_time) {
  std::array<std::uint64_t, 1> total = {0};
  for (const TimeStretch& stretch : stretches) total[0] += stretch.new_count;
  return [=, stretches = std::move(stretches), new_time = std::move(new_time),
          header = npy_header_text(whole.descr(), total), done = std::uint64_t{0},
          index = std::size_t{0}, next = std::uint64_t{0}](os::File& to, double share) mutable {
    to.write(bytes_of(std::exchange(header, {})));
    constexpr std::uint64_t most = 1U << 17U;
    const std::uint64_t piece = std::min(most, ratio.ceiling_of(most));
    const TimeArray array(from);
    std::vector<std::int64_t> results;
    for (const std::uint64_t goal = share_of(total[0], share); done < goal;) {
      for (; next == stretches[index].new_count; ++index) next = 0;
      const TimeStretch& stretch = stretches[index];
      const auto frame_before = [&](std::uint64_t frame) {
        return std::min(frame * ratio.down / ratio.up, stretch.count - 1);
      };
      results.resize(std::min({piece, goal - done, stretch.new_count - next}));
      const std::uint64_t first = frame_before(next);
      const std::vector<std::int64_t> values =
          array.read(stretch.first + first, frame_before(next + results.size() - 1) - first + 1);
      for (std::int64_t& result : results) {
        const std::uint64_t before = frame_before(next);
        result = new_time(values[before - first], (next++ * ratio.down) - (before * ratio.up));
      }
      to.write(std::as_bytes(std::span(results)));
      done += results.size();
    }
  };
}

}  // namespace

std::int64_t Renumbering::operator()(std::int64_t number) const {
  std::int64_t nearest = nearest_frame(number - first, ratio);
  if (frames > 0 && std::cmp_less(number - first, frames)) {
    nearest = std::min(nearest, static_cast<std::int64_t>(ratio.ceiling_of(frames)) - 1);
  }
  return nearest_frame(first, ratio) + nearest;
}

Companion copy_of(const os::Path& from) {
  return [from, size = os::status_of(from).size, done = std::uint64_t{0}](os::File& to,
                                                                          double share) mutable {
    // A small piece is not worth opening the file for.
    constexpr std::uint64_t least = 1U << 20U;
    const std::uint64_t end = share_of(size, share);
    if (end == done || (end - done < least && end != size)) return;
    if (done == 0) to.reserve(size);
    copy_bytes(os::File::open_to_read(from), to, done, end - done);
    done = end;
  };
}

Companion renumbered_times(const os::Path& from, const Renumbering& renumber) {
  const TimeArray whole(from);
  return new_times(whole, from, {}, {{0, whole.size(), whole.size()}},
                   [renumber, counts = whole.counts_samples()](std::int64_t time, std::uint64_t) {
                     return counts ? renumber(time) : time;
                   });
}

Companion resampled_times(const os::Path& from, const Renumbering& renumber,
                          std::int64_t number_step, const RecordingInfo& info,
                          const OutputChannel& channel) {
  const TimeArray whole(from);
  std::vector<TimeStretch> stretches;
  for (std::size_t i = 0; i < info.segments.size(); ++i) {
    const std::uint64_t first = info.segments[i].first_record;
    const std::uint64_t end = std::min(segment_end(info, i).value_or(0), whole.size());
    if (first < end) stretches.push_back({first, end - first, channel.frames_in(end - first)});
  }
  const Ratio ratio = renumber.ratio;
  const double tick = 1 / (info.channels.front().rate.value_or(1) * static_cast<double>(ratio.up));
  const NewTime seconds = [tick](std::int64_t bits, std::uint64_t past) {
    return std::bit_cast<std::int64_t>(std::bit_cast<double>(bits) +
                                       (static_cast<double>(past) * tick));
  };
  const NewTime number = [=](std::int64_t before, std::uint64_t past) {
    const std::uint64_t ticks = (static_cast<std::uint64_t>(before - renumber.first) * ratio.up) +
                                (past * static_cast<std::uint64_t>(number_step));
    return nearest_frame(renumber.first, ratio) +
           nearest_frame(static_cast<std::int64_t>(ticks), {1, ratio.down});
  };
  return new_times(whole, from, ratio, std::move(stretches),
                   whole.counts_samples() ? number : seconds);
}

// A stream's line ends in "- name @ 30000 Hz: 123" from version 0.6 on, and in
// "start time: 123@30000Hz" before.
std::string resampled_sync_messages(std::string_view text, const EphysSource& stream,
                                    const Renumbering& renumber) {
  const std::string new_rate = plain_decimal(times(stream.rate, renumber.ratio));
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
  replace_all(
      result,
      fmt::format("{}start time: {}@{}Hz", owner, renumber.first, plain_decimal(stream.rate)),
      fmt::format("{}start time: {}@{}Hz", owner, renumber(renumber.first), new_rate));
  return result;
}

}  // namespace firth::formats
