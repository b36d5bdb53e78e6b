// Decimating trigger channels, whose values are codes and so cannot be filtered.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "firth/view.hpp"

namespace firth {

/// Keeps every change of a channel's value (at the start, from 0), so that a pulse survives however
/// short it is. Each output frame takes the oldest change that is still waiting, so of several in
/// one group of `factor` frames, the later ones come up to `most_delay` frames late. A change that
/// would be later is lost, and counted. Values are copied bit for bit.
///
/// It takes blocks of any size, and a signal of n frames gives ceil(n / factor). A copy goes on
/// from where the original was.
class TriggerDecimator {
 public:
  static constexpr std::size_t most_delay = 3;  ///< In output frames.

  /// Throws InvalidArgument if either is 0, or there are more channels than a Fir can have.
  TriggerDecimator(std::size_t channels, std::size_t factor);

  TriggerDecimator(const TriggerDecimator& other);
  TriggerDecimator(TriggerDecimator&& other) noexcept;
  TriggerDecimator& operator=(const TriggerDecimator& other);
  TriggerDecimator& operator=(TriggerDecimator&& other) noexcept;
  ~TriggerDecimator();

  /// Writes a frame for each `factor` frames that are now complete, and returns their number.
  /// Throws InvalidArgument, and changes nothing, unless both views have the stream's channels and
  /// one sample type throughout, and `out` has room.
  std::size_t process(ConstView in, View out);

  /// Ends the signal: writes a frame for what is left over, if anything, and returns 1 or 0.
  std::size_t finish(View out);

  /// What process() would return now for a block of `input_frames`.
  [[nodiscard]] std::size_t output_frames(std::size_t input_frames) const noexcept;

  /// Per channel, the changes that the output will never have. The end of a pulse that comes too
  /// late for the signal's last frame is not among them.
  [[nodiscard]] std::vector<std::uint64_t> lost_changes() const;

 private:
  struct Track;

  void check_type(ConstView view) const;

  template <class Bits>
  void process_channel(Track& track, ConstView in, View out) const;

  std::size_t factor_;
  std::size_t open_frames_ = 0;
  std::optional<SampleType> type_;
  std::vector<Track> tracks_;
};

}  // namespace firth
