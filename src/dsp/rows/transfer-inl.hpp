// Stored samples to rows or panels and back, in one pass each way: type, baseline, layout and
// rounding.
//
// A walk covers the samples with runs of steps (step-inl.hpp), each a vector's length of frames.
// What cannot be covered so, and steps with something to saturate, go one by one.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_TRANSFER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_TRANSFER_INL
#undef FIRTH_TRANSFER_INL
#else
#define FIRTH_TRANSFER_INL
#endif

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "base/sample_dispatch.hpp"
#include "dsp/rows/step-inl.hpp"
#include "dsp/rows/transfer.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

/// Channels [channel, channel + channels) of frames [frame, frame + frames).
struct Patch {
  std::size_t channel, channels, frame, frames;
};

/// Steps that follow each other, from a channel and a frame on. To end where the samples do, a run
/// may go back over some that are done: only those in `fresh` may be counted.
struct StepRun {
  std::size_t channel, frame, steps;
  Patch fresh;
};

// Where the samples are, on both sides.
template <class Real, class Stored>
struct Places {
  Stored* stored;
  std::size_t channels;
  std::ptrdiff_t channel_stride;
  std::ptrdiff_t frame_stride;
  Strands<Real> strands;

  template <class AnyView>
  HWY_INLINE Places(const AnyView& view, Strands<Real> other_side)
      : stored(static_cast<Stored*>(view.data)),
        channels(view.channels),
        channel_stride(view.channel_stride),
        frame_stride(view.frame_stride),
        strands(other_side) {}

  [[nodiscard]] HWY_INLINE bool in_rows() const { return strands.form == Form::row; }

  [[nodiscard]] HWY_INLINE Stored* sample(std::size_t channel, std::size_t frame) const {
    return stored + (static_cast<std::ptrdiff_t>(channel) * channel_stride) +
           (static_cast<std::ptrdiff_t>(frame) * frame_stride);
  }

  [[nodiscard]] HWY_INLINE Real* real(Form form, std::size_t channel, std::size_t frame) const {
    constexpr std::size_t n = lanes<Real>;
    if (form == Form::row) return strands.data + (channel * strands.stride) + frame;
    return strands.data + (channel / n * strands.stride) + (frame * n) + (channel % n);
  }

  [[nodiscard]] HWY_INLINE std::size_t real_step() const { return in_rows() ? 1 : lanes<Real>; }

  // Where there are fewer rows than a step takes, the last stands in for those that are missing.
  [[nodiscard]] HWY_INLINE std::size_t row(std::size_t i) const {
    return i == 0 ? 0 : std::min(i, channels - 1);
  }

  // From a step's first vector in the strands to its vector `i`.
  [[nodiscard]] HWY_INLINE std::size_t offset(Form form, std::size_t i) const {
    return form == Form::row ? row(i) * strands.stride : i * lanes<Real>;
  }

  // For a step's vector `i`, its share of some numbers of which each channel has one.
  [[nodiscard]] HWY_INLINE Vector<Real> spread(Form form, const Real* values, std::size_t i) const {
    constexpr Tag<Real> d;
    return form == Form::row ? hn::Set(d, values[row(i)]) : hn::LoadU(d, values);
  }
};

template <class Real, class Stored>
struct Gather {
  Places<Real, const Stored> at;
  Baselines<Real> baselines;

  template <Layout layout, Form form>
  HWY_INLINE void move(StepRun run) const {
    using Shape = Step<Real, Stored, layout, form>;
    const std::ptrdiff_t stride = layout == Layout::planar ? at.channel_stride : at.frame_stride;
    const Stored* from = at.sample(run.channel, run.frame);
    Real* to = at.real(form, run.channel, run.frame);
    const bool centres = baselines.nearest != nullptr;
    typename Shape::Vectors nearest{};
    typename Shape::Vectors rest{};
    FIRTH_UNROLL
    for (std::size_t i = 0; i < Shape::vectors; ++i) {
      if (centres) nearest[i] = at.spread(form, baselines.nearest + run.channel, i);
      if (centres) rest[i] = at.spread(form, baselines.rest + run.channel, i);
    }
    for (; run.steps > 0; --run.steps, to += Shape::strand_advance) {
      typename Shape::Vectors values = Shape::load(from, stride);
      from += Shape::stored_advance(stride);
      FIRTH_UNROLL
      for (std::size_t i = 0; i < Shape::vectors; ++i) {
        const std::size_t own = form == Form::row ? i : 0;
        if (centres) values[i] = values[i] - nearest[own] - rest[own];
      }
      // Backwards, so that a row which stands in for others gets its own samples last.
      FIRTH_UNROLL
      for (std::size_t i = Shape::vectors; i > 0; --i) {
        hn::StoreU(values[i - 1], Tag<Real>(), to + at.offset(form, i - 1));
      }
    }
  }

  HWY_NOINLINE void samples(Patch patch) const {
    using Wide = std::conditional_t<has_vector_form<Real, Stored>, Real, Stored>;
    for (std::size_t channel = patch.channel; channel < patch.channel + patch.channels; ++channel) {
      const Stored* const from = at.sample(channel, 0);
      Real* HWY_RESTRICT to = at.real(at.strands.form, channel, 0);
      const Wide nearest = baselines.nearest == nullptr ? 0 : baselines.nearest[channel];
      const Wide rest = baselines.nearest == nullptr ? 0 : baselines.rest[channel];
      for (std::size_t frame = patch.frame; frame < patch.frame + patch.frames; ++frame) {
        const auto value =
            static_cast<Wide>(from[static_cast<std::ptrdiff_t>(frame) * at.frame_stride]);
        to[frame * at.real_step()] = static_cast<Real>(value - nearest - rest);
      }
    }
  }
};

template <class Real, class Stored>
struct Scatter {
  Places<Real, Stored> at;
  const Real* baselines;
  IntegerRange range;
  ChannelCounts* counts;

  static constexpr bool rounds = std::is_integral_v<Stored>;

  template <Layout layout, Form form>
  HWY_INLINE void move(StepRun run) const {
    constexpr std::size_t n = lanes<Real>;
    for (std::size_t done = 0; (done = move_until_outside<layout, form>(run, done)) < run.steps;) {
      const std::size_t first = std::max(run.frame + (done * n), run.fresh.frame);
      ++done;
      Scatter(*this).samples(
          {run.fresh.channel, run.fresh.channels, first, run.frame + (done * n) - first});
    }
  }

  // From `step` on, up to one that the stored type cannot hold as it is. Returns where it stopped.
  template <Layout layout, Form form>
  [[nodiscard]] HWY_INLINE std::size_t move_until_outside(StepRun run, std::size_t step) const {
    using Shape = Step<Real, Stored, layout, form>;
    const std::ptrdiff_t stride = layout == Layout::planar ? at.channel_stride : at.frame_stride;
    const Real* from = at.real(form, run.channel, run.frame + (step * lanes<Real>));
    Stored* to = at.sample(run.channel, run.frame + (step * lanes<Real>));
    const Rounding<Real, Stored> rounding(range);
    typename Shape::Vectors baseline;
    FIRTH_UNROLL
    for (std::size_t i = 0; i < Shape::vectors; ++i) {
      if (rounds) baseline[i] = at.spread(form, baselines + run.channel, i);
    }
    for (; step < run.steps; ++step, from += Shape::strand_advance) {
      typename Shape::Vectors values;
      FIRTH_UNROLL
      for (std::size_t i = 0; i < Shape::vectors; ++i) {
        values[i] = hn::LoadU(Tag<Real>(), from + at.offset(form, i));
        if (rounds) values[i] += baseline[i];
      }
      if (HWY_UNLIKELY(!rounding.prepare(values))) break;
      Shape::store(values, to, stride);
      to += Shape::stored_advance(stride);
    }
    return step;
  }

  HWY_INLINE Stored convert(Real value, std::size_t channel) const {
    if constexpr (!rounds) return static_cast<Stored>(value);
    if (!std::isfinite(value)) {
      ++counts[channel].not_finite;
      return static_cast<Stored>(range.missing);
    }
    const double whole = std::rint(value + baselines[channel]);
    const double held = std::clamp<double>(whole, range.low, range.high);
    if (held != whole) ++counts[channel].clipped;
    return static_cast<Stored>(held);
  }

  HWY_NOINLINE void samples(Patch patch) const {
    for (std::size_t channel = patch.channel; channel < patch.channel + patch.channels; ++channel) {
      const Real* HWY_RESTRICT from = at.real(at.strands.form, channel, 0);
      for (std::size_t frame = patch.frame; frame < patch.frame + patch.frames; ++frame) {
        *at.sample(channel, frame) = convert(from[frame * at.real_step()], channel);
      }
    }
  }
};

// Interleaved samples are taken in blocks of frames, whose cache lines all their channels find in
// L1.
inline constexpr std::size_t least_walk_frames = 32;
inline constexpr std::size_t least_walk_bytes = 4096;

// Covers a Gather's or Scatter's first channels and frames: at least a vector of frames.
template <class Real, class Stored, Layout layout, Form form, class Mover>
HWY_NOINLINE void walk_steps(const Mover& given, std::size_t channels, std::size_t frames) {
  constexpr std::size_t n = lanes<Real>;
  constexpr std::size_t group = Step<Real, Stored, layout, form>::channels;
  const Mover mover = given;  // Vector stores may alias anything but a copy of our own.
  const auto frame_bytes = mover.at.frame_stride * static_cast<std::ptrdiff_t>(sizeof(Stored));
  const auto span = std::max<std::size_t>(std::abs(frame_bytes), 1);
  const std::size_t block =
      layout == Layout::planar
          ? frames
          : std::max(least_walk_frames, round_down(least_walk_bytes / span, n));
  const std::size_t last = std::max(channels, group) - group;

  for (std::size_t frame = 0, end = 0; frame < frames; frame = end) {
    const std::size_t first = std::min(frame, frames - n);
    const std::size_t steps = std::min(block, frames - first) / n;
    end = first + (steps * n);
    // A strip of channels touches too little of each frame for the hardware to see it coming.
    const std::size_t coming = span > cache_line ? std::min(block, frames - end) : 0;
    for (std::size_t channel = 0; channel < channels; channel += group) {
      const std::size_t count = std::min(group, channels - channel);
      if (layout == Layout::interleaved && channel * sizeof(Stored) % cache_line == 0) {
        const Stored* const edge = mover.at.sample(
            std::min(channel + (cache_line / sizeof(Stored)), channels) - 1, end - 1);
        FIRTH_UNROLL_4
        for (std::size_t i = 1; i <= coming; ++i) {
          prefetch(edge, static_cast<std::ptrdiff_t>(i) * frame_bytes);
        }
      }
      mover.template move<layout, form>(
          {std::min(channel, last), first, steps, {channel, count, frame, end - frame}});
    }
  }
}

// Visits every sample of a view, in the largest steps that fit.
template <class Real, class Stored, class Mover>
HWY_INLINE void walk(const Mover& mover, ConstView view) {
  constexpr std::size_t n = lanes<Real>;
  std::size_t channels = 0;  // Those whose first `frames` frames are done.
  std::size_t frames = view.frames;

  if constexpr (has_vector_form<Real, Stored>) {
    constexpr std::size_t group = Step<Real, Stored, Layout::interleaved, Form::row>::channels;
    const bool rows = mover.at.in_rows();
    const bool dense = view.frame_stride == static_cast<std::ptrdiff_t>(view.channels);
    if (frames < n) {
      channels = 0;
    } else if (view.frame_stride == 1 && rows) {
      channels = view.channels;
      walk_steps<Real, Stored, Layout::planar, Form::row>(mover, channels, frames);
    } else if (view.channel_stride == 1 && !rows) {
      channels = round_down(view.channels, n);
      walk_steps<Real, Stored, Layout::interleaved, Form::panel>(mover, channels, frames);
    } else if (view.channel_stride == 1 && (view.channels >= group || (dense && frames >= 2 * n))) {
      // With too few channels, each vector runs on into later frames, which then overwrite what it
      // has left in them.
      channels = view.channels;
      if (channels < group) frames = round_down(frames - n, n);
      walk_steps<Real, Stored, Layout::interleaved, Form::row>(mover, channels, frames);
    } else if constexpr (std::is_same_v<Stored, Real>) {
      channels = view.frame_stride == 1 ? round_down(view.channels, n) : 0;
      walk_steps<Real, Stored, Layout::planar, Form::panel>(mover, channels, frames);
    }
  }
  if (frames < view.frames) mover.samples({0, channels, frames, view.frames - frames});
  if (channels < view.channels) mover.samples({channels, view.channels - channels, 0, view.frames});
}

template <class Real, class Stored>
void gather_as(ConstView from, Baselines<Real> baselines, Strands<Real> to) {
  walk<Real, Stored>(Gather<Real, Stored>{{from, to}, baselines}, from);
}

template <class Real, class Stored>
void scatter_as(Strands<Real> from, View to, const Real* baselines, const IntegerRange& range,
                ChannelCounts* counts) {
  walk<Real, Stored>(Scatter<Real, Stored>{{to, from}, baselines, range, counts}, to);
}

// Frame by frame, since a line that is not filled at once goes to memory in parts.
template <class Real>
void stream(Strands<Real> from, View to) {
  constexpr Tag<Real> d;
  auto* frame = static_cast<Real*>(to.data);
  for (std::size_t i = 0; i < to.frames; ++i, frame += to.frame_stride) {
    const Real* panel = from.data + (i * lanes<Real>);
    for (std::size_t channel = 0; channel < to.channels;
         channel += lanes<Real>, panel += from.stride) {
      hn::Stream(hn::Load(d, panel), d, frame + channel);
    }
  }
  hwy::FlushStream();
}

template <class Real>
void gather(ConstView from, Baselines<Real> baselines, Strands<Real> to) {
  with_sample_type(from.type,
                   [&]<class Stored>(Stored) { gather_as<Real, Stored>(from, baselines, to); });
}

template <class Real>
void scatter(Strands<Real> from, View to, const Real* baselines, const IntegerRange& range,
             ChannelCounts* counts) {
  with_sample_type(to.type, [&]<class Stored>(Stored) {
    scatter_as<Real, Stored>(from, to, baselines, range, counts);
  });
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
