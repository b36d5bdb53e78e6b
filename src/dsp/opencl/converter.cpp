#include "dsp/opencl/converter.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "convert.cl.hpp"

namespace firth::dsp::opencl {
namespace {

// These three are as in convert.cl.
constexpr std::size_t largest_patch = 2048;
constexpr std::size_t widest_patch = 64;

struct KernelMove {
  std::int64_t stored_offset, channel_stride, frame_stride;
  std::int64_t rows_offset, rows_stride;
  std::int32_t type;
  std::int32_t channels, frames;
  std::int32_t first_channel;
  std::int32_t width, length;
  IntegerRange range;
  std::int32_t unused = 0;
};

// Rows start on a 128-byte memory transaction.
constexpr std::size_t row_alignment = 32;

// Planar rows too short to fill a patch share one.
std::size_t patch_width(const Samples& stored, std::size_t patch) {
  const std::size_t widest = std::min({widest_patch, patch, std::bit_ceil(stored.channels)});
  if (stored.is_interleaved()) return widest;
  return stored.frames <= largest_patch / widest_patch ? widest : 1;
}

Samples device_rows(const RawBuffer& buffer, SampleType real, std::size_t channels,
                    std::size_t frames) {
  Samples rows = Samples::rows(nullptr, real, channels, frames, round_up(frames, row_alignment));
  rows.buffer = &buffer;
  return rows;
}

std::size_t bytes_of(const Samples& rows) {
  return rows.channels * rows.channel_stride * size_of(rows.type);
}

}  // namespace

Converter::Converter(const Workplace& workplace, const Coding& coding, std::size_t threads)
    : workplace_(&workplace),
      coding_(&coding),
      group_(workplace.group_size(256)),
      program_(workplace.build(kernels::convert, {{"GROUP", group_}})),
      gather_(program_.kernel("gather")),
      scatter_(program_.kernel("scatter")),
      add_(program_.kernel("add_rows")),
      clear_(program_.kernel("clear_rows")),
      baseline_(workplace.upload(coding.split_baseline())),
      zeros_(workplace.upload(std::vector<double>(2 * coding.channels()))),
      device_counts_(workplace.context().allocate<std::uint32_t>(2 * coding.channels())),
      fetched_counts_(device_counts_.size()),
      known_counts_(device_counts_.size()),
      counts_(coding.channels()),
      staging_(workplace, threads) {
  workplace.queue().fill(device_counts_, 0, device_counts_.size(), 0);
}

OwnedRows Converter::allocate(std::size_t frames) const {
  auto buffer = std::make_shared<RawBuffer>();
  const Samples rows = device_rows(*buffer, coding_->real, coding_->channels(), frames);
  workplace_->reserve(*buffer, bytes_of(rows));
  return {rows, buffer};
}

Samples Converter::rows_like(const Samples& samples, RawBuffer& scratch) const {
  const Samples rows = device_rows(scratch, coding_->real, samples.channels, samples.frames);
  workplace_->reserve(scratch, std::bit_ceil(bytes_of(rows)));
  return rows;
}

bool Converter::are_rows(const Samples& samples) const noexcept {
  return samples.buffer != nullptr && coding_->are_rows(samples);
}

bool Converter::can_hold_rows(const Samples& samples) const noexcept {
  return samples.buffer != nullptr && coding_->can_hold_rows(samples);
}

template <class... Buffers>
Event Converter::launch(const Kernel& kernel, const Samples& stored, const Samples& rows,
                        std::size_t channel, const Order& order, const Buffers&... buffers) const {
  // An item moves its samples one after another, so a small block is spread as thinly as can be.
  const std::size_t per_unit =
      rows.channels * rows.frames / std::max<std::size_t>(workplace_->info().compute_units, 1);
  const std::size_t patch = std::clamp(std::bit_floor(per_unit), group_, largest_patch);
  const std::size_t width = patch_width(stored, patch);
  const std::size_t patches =
      divide_up(rows.channels, width) * divide_up(rows.frames, patch / width);
  const KernelMove move{.stored_offset = stored.offset,
                        .channel_stride = stored.channel_stride,
                        .frame_stride = stored.frame_stride,
                        .rows_offset = rows.offset,
                        .rows_stride = rows.channel_stride,
                        .type = static_cast<std::int32_t>(stored.type),
                        .channels = static_cast<std::int32_t>(rows.channels),
                        .frames = static_cast<std::int32_t>(rows.frames),
                        .first_channel = static_cast<std::int32_t>(channel),
                        .width = static_cast<std::int32_t>(width),
                        .length = static_cast<std::int32_t>(patch / width),
                        .range = coding_->range};
  const Launch launch{.global = patches * group_, .group = group_, .after = order.after};
  if (order.needs_event) return kernel.submit(workplace_->queue(), launch, move, buffers...);
  kernel(workplace_->queue(), launch, move, buffers...);
  return {};
}

void Converter::gather(const Samples& from, const Samples& rows, std::size_t channel,
                       Traffic traffic) {
  const auto convert = [&](const Samples& stored, const Order& order) {
    return launch(gather_, stored, rows, channel, order, *stored.buffer,
                  stored.centred ? zeros_ : baseline_, *rows.buffer);
  };
  if (from.buffer != nullptr) {
    convert(from, {});
  } else {
    staging_.upload(from, traffic, convert);
  }
}

void Converter::scatter(const Samples& rows, const Samples& to, std::size_t channel,
                        Traffic traffic) {
  if (is_integer(to.type)) {
    if (frames_counted_ + to.frames > std::numeric_limits<std::uint32_t>::max()) fetch_counts();
    frames_counted_ += to.frames;
  }
  const auto convert = [&](const Samples& stored, const Order& order) {
    return launch(scatter_, stored, rows, channel, order, *rows.buffer, baseline_, *stored.buffer,
                  device_counts_);
  };
  if (to.buffer != nullptr) {
    convert(to, {});
  } else {
    staging_.download(to, traffic, convert);
  }
}

void Converter::add(const Samples& from, const Samples& rows) const {
  launch(add_, from, rows, 0, {}, *from.buffer, *rows.buffer);
}

void Converter::clear(const Samples& rows) const {
  launch(clear_, rows, rows, 0, {}, *rows.buffer);
}

void Converter::fetch_counts() {
  if (frames_counted_ == 0) return;
  workplace_->queue().read(device_counts_, 0, fetched_counts_);
  frames_counted_ = 0;
  const auto increase = [&](std::size_t i) -> std::uint32_t {
    return fetched_counts_[i] - std::exchange(known_counts_[i], fetched_counts_[i]);
  };
  for (std::size_t channel = 0; channel < counts_.size(); ++channel) {
    counts_[channel].clipped += increase(2 * channel);
    counts_[channel].not_finite += increase((2 * channel) + 1);
  }
}

void Converter::collect_counts(std::span<ChannelCounts> totals) {
  fetch_counts();
  move_counts(counts_, totals);
}

}  // namespace firth::dsp::opencl
