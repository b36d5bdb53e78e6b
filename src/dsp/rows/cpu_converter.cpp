#include "dsp/rows/cpu_converter.hpp"

#include <algorithm>

namespace firth::dsp::cpu {
namespace {

// Channels that fill a cache line of the narrowest samples.
constexpr std::size_t strip_multiple = 32;

}  // namespace

template <class Real>
CpuConverter<Real>::CpuConverter(schedule::CpuExecutor& executor, const Conversion& conversion)
    : Converter(conversion),
      pool_(&executor.pool()),
      kernels_(select_transfer_kernels<Real>(executor)),
      out_baseline_(conversion.out_baseline.begin(), conversion.out_baseline.end()),
      counts_(is_integer(conversion.out) ? executor.most_threads() : 0,
              std::vector<ChannelCounts>(conversion.out_channels())) {
  const std::vector<double> parts = conversion.split_baseline();
  for (std::size_t channel = 0; channel < conversion.in_channels(); ++channel) {
    nearest_.push_back(static_cast<Real>(parts[2 * channel]));
    rest_.push_back(static_cast<Real>(parts[(2 * channel) + 1]));
  }
  for (std::vector<Real>* values : {&nearest_, &rest_, &out_baseline_}) {
    values->resize(values->size() + kernels_.lanes, Real{values->back()});
  }
}

template <class Real>
void CpuConverter<Real>::gather(const Samples& from, std::size_t channel, Strands<Real> to) const {
  if (from.frames == 0) return;
  const bool centres = conversion().has_baseline && !from.centred;
  kernels_.gather(
      from.view(),
      centres ? Baselines<Real>{&nearest_[channel], &rest_[channel]} : Baselines<Real>{}, to);
}

template <class Real>
void CpuConverter<Real>::scatter(Strands<Real> from, const Samples& to, std::size_t channel,
                                 std::size_t thread) {
  ChannelCounts* const counts = counts_.empty() ? nullptr : &counts_[thread][channel];
  kernels_.scatter(from, to.view(), &out_baseline_[channel], conversion().range, counts);
}

// Calls `function(first channel, channels, thread)` for strips of channels.
template <class Real>
template <class Function>
void CpuConverter<Real>::in_strips(const Samples& samples, const Function& function) {
  const std::size_t strip = round_up(
      divide_up(static_cast<std::size_t>(least_task_cycles), samples.frames), strip_multiple);
  pool_->run(divide_up(samples.channels, strip), [&](std::size_t task, std::size_t thread) {
    function(task * strip, std::min(strip, samples.channels - (task * strip)), thread);
  });
}

template <class Real>
void CpuConverter<Real>::to_rows(const Samples& from, const Samples& rows, std::size_t channel) {
  in_strips(from, [&](std::size_t first, std::size_t count, std::size_t /*thread*/) {
    gather(from.slice_channels(first, count), channel + first, rows_from<Real>(rows, first));
  });
}

template <class Real>
void CpuConverter<Real>::from_rows(const Samples& rows, const Samples& to, std::size_t channel) {
  in_strips(rows, [&](std::size_t first, std::size_t count, std::size_t thread) {
    scatter(rows_from<Real>(rows, first), to.slice_channels(first, count), channel + first, thread);
  });
}

template <class Real>
void CpuConverter<Real>::clear(const Samples& rows) {
  for (std::size_t channel = 0; channel < rows.channels; ++channel) {
    std::fill_n(rows_from<Real>(rows, channel).data, rows.frames, Real{0});
  }
}

template <class Real>
void CpuConverter<Real>::add(const Samples& from, const Samples& to) {
  for (std::size_t channel = 0; channel < to.channels; ++channel) {
    const Real* const addends = rows_from<Real>(from, channel).data;
    Real* const sums = rows_from<Real>(to, channel).data;
    for (std::size_t frame = 0; frame < to.frames; ++frame) sums[frame] += addends[frame];
  }
}

template <class Real>
void CpuConverter<Real>::pad(const Samples& signal, End end, Pad pad, const Samples& padding) {
  if (padding.frames == 0) return;
  const bool at_start = end == End::start;
  const std::ptrdiff_t outward = at_start ? -1 : 1;
  const auto reflected = static_cast<std::ptrdiff_t>(
      pad == Pad::reflect ? std::min(padding.frames, signal.frames - 1) : 0);
  for (std::size_t channel = 0; channel < signal.channels; ++channel) {
    const Real* const last =
        rows_from<Real>(signal, channel).data + (at_start ? 0 : signal.frames - 1);
    Real* const first = rows_from<Real>(padding, channel).data;
    std::fill_n(first, padding.frames, pad == Pad::edge ? *last : Real{0});
    Real* const nearest = first + (at_start ? padding.frames - 1 : 0);
    for (std::ptrdiff_t i = 0; i < reflected; ++i) {
      nearest[outward * i] = (2 * *last) - last[-outward * (i + 1)];
    }
  }
}

template <class Real>
void CpuConverter<Real>::read(const Samples& rows, void* to) {
  copy(rows, Samples::rows(to, rows.type, rows.channels, rows.frames, rows.frames));
}

template <class Real>
void CpuConverter<Real>::write(const void* from, const Samples& rows) {
  Samples values =
      Samples::of(dense_view(from, rows.type, rows.channels, rows.frames, Layout::planar));
  values.centred = true;
  copy(values, rows);
}

template <class Real>
void CpuConverter<Real>::collect_counts(std::span<ChannelCounts> totals) {
  for (std::vector<ChannelCounts>& counts : counts_) move_counts(counts, totals);
}

template class CpuConverter<float>;
template class CpuConverter<double>;

}  // namespace firth::dsp::cpu
