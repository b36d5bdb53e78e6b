#include "firth/trigger.hpp"

#include <fmt/core.h>

#include <cstring>

#include "dsp/chain/blocks.hpp"
#include "firth/error.hpp"

namespace firth {

TriggerDecimator::TriggerDecimator(std::size_t channels, std::size_t factor) : factor_(factor) {
  dsp::check_channels(channels, {});
  if (factor == 0) throw InvalidArgument("decimating triggers needs a factor of at least 1");
  tracks_.resize(channels);
}

void TriggerDecimator::check_type(ConstView view) const {
  if (type_ && view.type != *type_) {
    throw InvalidArgument(
        fmt::format("a stream of {} triggers cannot take {}", name_of(*type_), name_of(view.type)));
  }
}

template <class Bits>
void TriggerDecimator::process_channel(Track& track, ConstView in, View out) const {
  std::size_t open = open_frames_;
  std::size_t written = 0;
  for (std::size_t frame = 0; frame < in.frames; ++frame) {
    Bits value = 0;
    std::memcpy(&value, in.at(0, frame), sizeof value);
    track.changes_in += value != track.last_in ? 1 : 0;
    track.last_in = value;
    if (track.chosen == track.last_out && value != track.last_out) {
      track.chosen = value;
      ++track.changes_out;
    }
    if (++open < factor_) continue;
    value = static_cast<Bits>(track.chosen);
    std::memcpy(out.at(0, written++), &value, sizeof value);
    track.last_out = track.chosen;
    open = 0;
  }
}

std::size_t TriggerDecimator::process(ConstView in, View out) {
  const std::size_t frames = output_frames(in.frames);
  dsp::check_block(dsp::Samples::of(in), "input", tracks_.size(), in.frames, std::nullopt);
  dsp::check_output(dsp::Samples::of(out), tracks_.size(), frames, std::nullopt);
  check_type(in);
  if (in.type != out.type) {
    throw InvalidArgument(fmt::format("triggers are copied as they are, so {} cannot become {}",
                                      name_of(in.type), name_of(out.type)));
  }
  type_ = in.type;

  auto step = &TriggerDecimator::process_channel<std::uint16_t>;
  if (size_of(in.type) == 4) step = &TriggerDecimator::process_channel<std::uint32_t>;
  if (size_of(in.type) == 8) step = &TriggerDecimator::process_channel<std::uint64_t>;
  for (std::size_t channel = 0; channel < tracks_.size(); ++channel) {
    (this->*step)(tracks_[channel], in.slice_channels(channel, 1), out.slice_channels(channel, 1));
  }
  open_frames_ = (open_frames_ + in.frames) % factor_;
  return frames;
}

std::size_t TriggerDecimator::finish(View out) {
  const std::size_t frames = open_frames_ == 0 ? 0 : 1;
  dsp::check_output(dsp::Samples::of(out), tracks_.size(), frames, std::nullopt);
  check_type(out);
  for (std::size_t channel = 0; channel < tracks_.size(); ++channel) {
    Track& track = tracks_[channel];
    // The low bytes come first on every machine that firth runs on.
    if (frames == 1) std::memcpy(out.at(channel, 0), &track.chosen, size_of(out.type));
    track = {.changes_in = track.changes_in, .changes_out = track.changes_out};
  }
  open_frames_ = 0;
  return frames;
}

std::size_t TriggerDecimator::output_frames(std::size_t input_frames) const noexcept {
  return (open_frames_ + input_frames) / factor_;
}

std::vector<std::uint64_t> TriggerDecimator::lost_changes() const {
  std::vector<std::uint64_t> lost;
  for (const Track& track : tracks_) lost.push_back(track.changes_in - track.changes_out);
  return lost;
}

}  // namespace firth
