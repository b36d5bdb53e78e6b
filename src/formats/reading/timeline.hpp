// From a recorder's time stamps to a recording's rate, segments and onsets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "firth/recording.hpp"

namespace firth::formats {

/// Frames with no break among them, and their times in seconds on the recorder's clock.
struct TimedRun {
  std::uint64_t first = 0;
  std::uint64_t frames = 0;
  double start = 0;
  double period = 0;  ///< As the time stamps measure it.

  [[nodiscard]] double end() const noexcept {
    return start + (static_cast<double>(frames) * period);
  }

  friend bool operator==(const TimedRun&, const TimedRun&) = default;
};

/// The stated rate, unless it would put a frame of the longest run over half a frame from its time
/// stamp. Then it is the rate that the stamps measure, with a warning if the two differ much.
[[nodiscard]] double true_rate(std::string_view file, std::span<const TimedRun> runs, double stated,
                               std::vector<std::string>& warnings);

/// Runs in the order of their frames, laid on an axis that starts at the first frame and has one
/// rate. Where the recorder's clock went back, a run follows the one before it directly.
class Timeline {
 public:
  /// There is at least one run.
  Timeline(std::vector<TimedRun> runs, double rate);

  [[nodiscard]] const std::vector<TimedRun>& runs() const noexcept { return runs_; }

  /// The onset of the frame that was taken at `time`, or of that moment between frames.
  [[nodiscard]] double onset_at(double time) const { return onset_at(time, 0, runs_.size()); }

  /// The same for a time that belongs with runs [first, end), where others repeat their times.
  [[nodiscard]] double onset_at(double time, std::size_t first, std::size_t end) const;

  /// Starts a segment at each run. `info.records` must be known, and each holds this many frames.
  /// A record with a break within it becomes a segment of its own, with a warning.
  void set_segments(RecordingInfo& info, std::size_t frames_per_record = 1) const;

 private:
  std::vector<TimedRun> runs_;
  std::vector<double> onsets_;
  double rate_;
};

}  // namespace firth::formats
