#include "firth/trigger.hpp"

#include <fmt/core.h>

#include <cstring>

#include "dsp/chain/blocks.hpp"
#include "dsp/stages/trigger/change_queue.hpp"
#include "firth/error.hpp"

namespace firth {

static_assert(TriggerDecimator::most_delay == dsp::ChangeQueue::most_delay);

struct TriggerDecimator::Track {
  dsp::ChangeQueue queue{};
  std::uint64_t lost = 0;
};

TriggerDecimator::TriggerDecimator(std::size_t channels, std::size_t factor) : factor_(factor) {
  dsp::check_channels(channels, {});
  if (factor == 0) throw InvalidArgument("decimating triggers needs a factor of at least 1");
  tracks_.resize(channels);
}

TriggerDecimator::TriggerDecimator(const TriggerDecimator& other) = default;
TriggerDecimator::TriggerDecimator(TriggerDecimator&& other) noexcept = default;
TriggerDecimator& TriggerDecimator::operator=(const TriggerDecimator& other) = default;
TriggerDecimator& TriggerDecimator::operator=(TriggerDecimator&& other) noexcept = default;
TriggerDecimator::~TriggerDecimator() = default;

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
    track.lost += track.queue.add(value);
    if (++open < factor_) continue;
    value = static_cast<Bits>(track.queue.next_output());
    std::memcpy(out.at(0, written++), &value, sizeof value);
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
    if (frames == 1) {
      const std::uint64_t value = track.queue.next_output();
      // The low bytes come first on every machine that firth runs on.
      std::memcpy(out.at(channel, 0), &value, size_of(out.type));
    }
    track = {.lost = track.lost + track.queue.lost_at_end()};
  }
  open_frames_ = 0;
  return frames;
}

std::size_t TriggerDecimator::output_frames(std::size_t input_frames) const noexcept {
  return (open_frames_ + input_frames) / factor_;
}

std::vector<std::uint64_t> TriggerDecimator::lost_changes() const {
  std::vector<std::uint64_t> lost;
  for (const Track& track : tracks_) lost.push_back(track.lost);
  return lost;
}

}  // namespace firth
