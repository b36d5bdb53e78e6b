#include "dsp/stages/fir/cpu/batch_filter.hpp"

#include <algorithm>

#include "base/sample_dispatch.hpp"

namespace firth::dsp::cpu {
namespace {

// Of a strip, these stay in L1.
constexpr std::size_t streamed_frames = 72;

// Frames first, first + step, …: up to `count` of them, and fewer if `samples` end.
Samples every_nth(const Samples& samples, std::size_t first, std::size_t step, std::size_t count) {
  const std::size_t left = samples.frames - std::min(first, samples.frames);
  Samples picked = samples.slice_frames(first, std::min(count, divide_up(left, step)));
  picked.frame_stride *= static_cast<std::ptrdiff_t>(step);
  return picked;
}

// The frames that one phase's taps meet: those in a tile's past, and then those in its block.
struct PhaseInput {
  Samples old;
  Samples fresh;
};

PhaseInput input_of(const Tile& tile, Phases phases, std::size_t phase) {
  const std::size_t count = tile.out.frames + phases.length(phase) - 1;
  const std::size_t first = tile.start + phase;
  const Samples old = every_nth(tile.past, first, phases.decimate, count);
  if (old.frames == count) return {old, {}};
  const std::size_t next = first + (old.frames * phases.decimate) - tile.past.frames;
  return {old, every_nth(tile.block, next, phases.decimate, count - old.frames)};
}

// What would leave the caches again before its turn is not worth fetching.
Lookahead lookahead_for(const Samples& samples) {
  return samples.packed_bytes() <= most_fetched_bytes ? Lookahead(samples) : Lookahead();
}

Lookahead input_lookahead(const Samples& old, const Samples& fresh) {
  return lookahead_for(fresh.frames > 0 ? fresh : old);
}

}  // namespace

template <class Real>
BatchFilter<Real>::BatchFilter(const Conversion& conversion, CpuConverter<Real>& converter,
                               const StrandFilter<Real>& filter, const Tile& tile, Phases phases,
                               const Cuts& cuts)
    : conversion_(&conversion),
      converter_(&converter),
      filter_(&filter),
      phases_(phases),
      lanes_(cuts.lanes),
      outgrows_cache_(tile.out.channels * tile.out.frames * sizeof(Real) >= least_streamed_bytes),
      carry_at_(row_stride(((cuts.span + phases.length()) * lanes_.channels()) + row_slack,
                           sizeof(Real))),
      stride_(row_stride(carry_at_ + filter.carry_size(cuts.span), sizeof(Real))),
      staging_at_(filter.work_size() + (divide_up(cuts.strip, lanes_.channels()) * stride_)) {
  if (outgrows_cache_) staging_size_ = streamed_frames * cuts.strip;
  if (phases.decimate == 1) return;
  // Sizes do not depend on where a tile starts, so that nothing is allocated for a known shape.
  const std::size_t frames = (cuts.span + phases.length()) * phases.decimate;
  const bool interleaved = tile.block.is_interleaved();
  const std::size_t size = interleaved ? std::min(frames, phases.taps) * cuts.strip
                                       : (phases.count() * carry_at_) + frames;
  if (size * sizeof(Real) > largest_staging_bytes) return;
  staging_ = interleaved ? Staging::past : Staging::channel;
  staging_size_ = std::max(staging_size_, size);
}

template <class Real>
void BatchFilter<Real>::run(Tile batch, const Tile& following, Real* scratch,
                            std::size_t thread) const {
  const Samples old = batch.inputs(phases_.decimate).first;
  if (staging_ == Staging::past && old.frames > 0 && old.frames * old.channels <= staging_size_) {
    batch.past = Samples::of(dense_view<void>(scratch + staging_at_, old.type, old.channels,
                                              old.frames, Layout::interleaved));
    batch.past.centred = true;
    batch.start = 0;
    converter_->scatter(rows_from<Real>(old, 0), batch.past, batch.channel, thread);
  }
  if (staging_ == Staging::channel) {
    filter_channels(batch, following, scratch);
  } else {
    filter_strip(batch, following, scratch);
  }
  if (streams(batch)) {
    stream(batch.out, scratch);
  } else if (!writes_in_place(batch)) {
    converter_->scatter(strands_in(scratch), batch.out, batch.channel, thread);
  }
}

template <class Real>
void BatchFilter<Real>::filter_strip(const Tile& batch, const Tile& following,
                                     Real* scratch) const {
  const Samples in_place = rows_in_place(batch);
  const Strands<Real> strands = strands_in(scratch);
  const Strands<Real> in = in_place.frames == 0 ? strands : rows_from<Real>(in_place, 0);
  Upcoming upcoming{{}, output_lookahead(batch, following)};
  PhaseInput input = input_of(batch, phases_, 0);
  for (std::size_t phase = 0; phase < phases_.count(); ++phase) {
    if (in_place.frames == 0) gather(input.old, input.fresh, batch, strands);
    const bool last = phase + 1 == phases_.count();
    input = last ? input_of(following, phases_, 0) : input_of(batch, phases_, phase + 1);
    upcoming.in = input_lookahead(input.old, input.fresh);
    for (std::size_t i = 0; i * lanes_.channels() < batch.out.channels; ++i) {
      apply(batch, i, phase, in.data + (i * in.stride), scratch, upcoming);
    }
  }
}

template <class Real>
void BatchFilter<Real>::filter_channels(const Tile& batch, const Tile& following,
                                        Real* scratch) const {
  const std::size_t frames = batch.out.frames + phases_.length() - 1;  // Of the longest phase.
  const Strands<Real> phases{scratch + staging_at_, carry_at_};
  Real* const line = phases.data + (phases_.count() * phases.stride);
  Samples groups = Samples::of(
      dense_view<void>(line, sample_type_of<Real>, phases_.decimate, frames, Layout::interleaved));
  groups = groups.slice_channels(0, phases_.count());
  groups.centred = true;

  const auto [next_old, next_fresh] = following.inputs(phases_.decimate);
  Upcoming upcoming{input_lookahead(next_old, next_fresh), output_lookahead(batch, following)};
  for (std::size_t channel = 0; channel < batch.out.channels; ++channel) {
    const auto [old, fresh] = batch.slice_channels(channel, 1).inputs(phases_.decimate);
    converter_->gather(old, batch.channel + channel, {line, 0});
    converter_->gather(fresh, batch.channel + channel, {line + old.frames, 0});
    std::fill(line + old.frames + fresh.frames, line + (frames * phases_.decimate), Real{0});
    converter_->gather(groups, 0, phases);
    for (std::size_t phase = 0; phase < phases_.count(); ++phase) {
      Real* const in = phases.data + (phase * phases.stride);
      std::fill_n(in + frames, row_slack, Real{0});
      apply(batch, channel, phase, in, scratch, upcoming);
    }
  }
}

template <class Real>
void BatchFilter<Real>::apply(const Tile& batch, std::size_t strand, std::size_t phase,
                              const Real* in, Real* scratch, Upcoming& upcoming) const {
  Real* const own = strands_in(scratch).data + (strand * stride_);
  filter_->apply(batch.channel + (strand * lanes_.channels()), phase,
                 {.form = lanes_.form,
                  .in = in,
                  .out = writes_in_place(batch) ? rows_from<Real>(batch.out, strand).data : own,
                  .outputs = batch.out.frames,
                  .taps = phases_.length(phase),
                  .first_phase = phase == 0,
                  .last_phase = phase + 1 == phases_.count(),
                  .finite = is_integer(conversion_->in),
                  .carry = own + carry_at_,
                  .upcoming = &upcoming},
                 scratch);
}

template <class Real>
Strands<Real> BatchFilter<Real>::strands_in(Real* scratch) const {
  return {scratch + filter_->work_size(), stride_, lanes_.form};
}

template <class Real>
bool BatchFilter<Real>::writes_in_place(const Tile& batch) const {
  return lanes_.form == Form::row && conversion_->can_hold_rows(batch.out);
}

// Rows become panels first, a few frames at a time.
template <class Real>
void BatchFilter<Real>::stream(const Samples& out, Real* scratch) const {
  const Strands<Real> strands = strands_in(scratch);
  if (strands.form == Form::panel) return converter_->stream(strands, out);
  const Samples rows = Samples::rows(strands.data, out.type, out.channels, out.frames, stride_);
  const Strands<Real> panels{scratch + staging_at_, streamed_frames * lanes_.count, Form::panel};
  for (std::size_t first = 0; first < out.frames; first += streamed_frames) {
    const std::size_t count = std::min(streamed_frames, out.frames - first);
    converter_->gather(rows.slice_frames(first, count), 0, panels);
    converter_->stream(panels, out.slice_frames(first, count));
  }
}

// Whether the output can go straight to memory, which saves fetching its lines first.
template <class Real>
bool BatchFilter<Real>::streams(const Tile& batch) const {
  const Samples& out = batch.out;
  if (!outgrows_cache_ || writes_in_place(batch) || out.type != conversion_->real ||
      out.channel_stride != 1) {
    return false;
  }
  const auto start = reinterpret_cast<std::uintptr_t>(out.view().data);
  return (start | (out.channels * sizeof(Real)) | (out.frame_stride * sizeof(Real))) % cache_line ==
         0;
}

// Output that is written in place is needed at once, and so fetched a batch earlier.
template <class Real>
Lookahead BatchFilter<Real>::output_lookahead(const Tile& batch, const Tile& following) const {
  if (streams(batch)) return {};
  return lookahead_for(writes_in_place(batch) ? following.out : batch.out);
}

// The input of `batch` from its first frame on, if the kernels can read it where it lies.
template <class Real>
Samples BatchFilter<Real>::rows_in_place(const Tile& batch) const {
  const bool in_past = batch.start < batch.past.frames;
  const Samples& source = in_past ? batch.past : batch.block;
  const std::size_t first = in_past ? batch.start : batch.start - batch.past.frames;
  // A past is an executor's rows, and so has its slack. That holds stale samples, which direct sums
  // drop, but which would change a transform's rounding.
  const std::size_t slack = in_past && filter_->is_direct() ? 0 : row_slack;
  const std::size_t frames = batch.out.frames + batch.taps.count - 1 + slack;
  const bool usable = lanes_.form == Form::row && phases_.decimate == 1 &&
                      conversion_->are_rows(source) && first + frames <= source.frames;
  return usable ? source.slice_frames(first, frames) : Samples{};
}

// Each strand gets its frames, followed by zeros.
template <class Real>
void BatchFilter<Real>::gather(const Samples& old, const Samples& fresh, const Tile& batch,
                               Strands<Real> to) const {
  const std::size_t width = lanes_.channels();
  const std::size_t samples = (old.frames + fresh.frames) * width;
  Real* strand = to.data;
  for (std::size_t first = 0; first < batch.out.channels; first += width, strand += to.stride) {
    // A last panel may have lanes that no channel fills.
    const std::size_t filled = first + width <= batch.out.channels ? samples : 0;
    std::fill(strand + filled, strand + samples + row_slack, Real{0});
  }
  converter_->gather(old, batch.channel, to);
  to.data += old.frames * width;
  converter_->gather(fresh, batch.channel, to);
}

template class BatchFilter<float>;
template class BatchFilter<double>;

}  // namespace firth::dsp::cpu
