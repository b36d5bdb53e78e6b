// Stored samples to rows or panels and back, in one pass each way: type, baseline, layout and
// rounding.
//
// Between planar samples and rows, a vector moves at a time. Otherwise a square of them does,
// transposed if the two sides run across each other. What cannot be covered so, and vectors with
// something to saturate, go one by one.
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
#include "dsp/native/kernels.hpp"
#include "dsp/native/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::native::HWY_NAMESPACE {

// A strip of channels touches too little of each frame for the hardware to see it coming.
inline constexpr std::ptrdiff_t prefetch_frames = 16;

template <class Real, class Stored>
HWY_INLINE Vector<Real> load_as(const Stored* from) {
  constexpr Tag<Real> d;
  const auto stored = hn::LoadU(hn::Rebind<Stored, Tag<Real>>(), from);
  if constexpr (std::is_same_v<Stored, Real>) {
    return stored;
  } else if constexpr (sizeof(Stored) == 2) {
    const auto wide = hn::PromoteTo(hn::Rebind<std::int32_t, Tag<Real>>(), stored);
    if constexpr (sizeof(Real) == 4) return hn::ConvertTo(d, wide);
    if constexpr (sizeof(Real) == 8) return hn::PromoteTo(d, wide);
  } else if constexpr (sizeof(Stored) == sizeof(Real)) {
    return hn::ConvertTo(d, stored);
  } else if constexpr (sizeof(Stored) < sizeof(Real)) {
    return hn::PromoteTo(d, stored);
  } else {
    return hn::Zero(d);  // Not reached: see has_vector_form.
  }
}

// A vector of floats has more lanes than one of doubles, so that pair converts sample by sample.
template <class Real, class Stored>
inline constexpr bool has_vector_form = sizeof(Stored) <= sizeof(Real);

// Integers are within their range.
template <class Real, class Stored>
HWY_INLINE void store_as(Vector<Real> values, Stored* to) {
  [[maybe_unused]] constexpr hn::Rebind<Stored, Tag<Real>> d;
  if constexpr (std::is_same_v<Stored, Real>) {
    hn::StoreU(values, d, to);
  } else if constexpr (std::is_floating_point_v<Stored>) {
    // Highway's portable DemoteTo would make an infinity finite. Compilers vectorise this.
    std::array<Real, lanes<Real>> wide;
    hn::StoreU(values, Tag<Real>(), wide.data());
    std::copy(wide.begin(), wide.end(), to);
  } else {
    hn::Vec<hn::Rebind<std::int32_t, Tag<Real>>> whole;
    if constexpr (sizeof(Real) == 4) {
      whole = hn::NearestInt(values);
    } else {
      whole = hn::DemoteTo(hn::Rebind<std::int32_t, Tag<Real>>(), hn::Round(values));
    }
    if constexpr (sizeof(Stored) == 4) hn::StoreU(whole, d, to);
    if constexpr (sizeof(Stored) == 2) hn::StoreU(hn::DemoteTo(d, whole), d, to);
  }
}

/// Channels [channel, channel + channels) of frames [frame, frame + frames).
struct Patch {
  std::size_t channel, channels, frame, frames;
};

// Where the samples are, on both sides.
template <class Real, class Stored>
struct Places {
  Stored* stored;
  std::ptrdiff_t channel_stride;
  std::ptrdiff_t frame_stride;
  Strands<Real> strands;

  // From the first vector of a square in the strands to each. Where there are fewer rows than
  // lanes, the last stands in for those that are missing.
  std::array<std::size_t, lanes<Real>> offsets{};

  template <class AnyView>
  HWY_INLINE Places(const AnyView& view, Strands<Real> other_side)
      : stored(static_cast<Stored*>(view.data)),
        channel_stride(view.channel_stride),
        frame_stride(view.frame_stride),
        strands(other_side) {
    for (std::size_t i = 0; i < lanes<Real>; ++i) {
      offsets[i] = in_rows() ? std::min(i, view.channels - 1) * strands.stride : i * lanes<Real>;
    }
  }

  [[nodiscard]] HWY_INLINE bool in_rows() const { return strands.form == Form::row; }

  [[nodiscard]] HWY_INLINE Stored* sample(std::size_t channel, std::size_t frame) const {
    return stored + (static_cast<std::ptrdiff_t>(channel) * channel_stride) +
           (static_cast<std::ptrdiff_t>(frame) * frame_stride);
  }

  [[nodiscard]] HWY_INLINE Real* real(std::size_t channel, std::size_t frame) const {
    constexpr std::size_t n = lanes<Real>;
    if (in_rows()) return strands.data + (channel * strands.stride) + frame;
    return strands.data + (channel / n * strands.stride) + (frame * n) + (channel % n);
  }

  [[nodiscard]] HWY_INLINE std::size_t real_step() const { return in_rows() ? 1 : lanes<Real>; }
};

template <class Real, class Stored>
struct Gather {
  Places<Real, const Stored> at;
  Baselines<Real> baselines;

  HWY_INLINE void vector(std::size_t channel, std::size_t frame, std::size_t /*done*/) const {
    constexpr Tag<Real> d;
    const Vector<Real> values = load_as<Real>(at.sample(channel, frame));
    hn::StoreU(
        values - hn::Set(d, baselines.nearest[channel]) - hn::Set(d, baselines.rest[channel]), d,
        at.strands.data + (channel * at.strands.stride) + frame);
  }

  template <Layout layout>
  HWY_INLINE void square(std::size_t channel, std::size_t frame, Patch /*fresh*/) const {
    constexpr Tag<Real> d;
    const Stored* from = at.sample(channel, frame);
    Square<Real> values;
    FIRTH_UNROLL
    for (Vector<Real>& value : values) {
      value = load_as<Real>(from);
      from += layout == Layout::planar ? at.channel_stride : at.frame_stride;
    }
    if (layout == Layout::planar) transpose<Real>(values);
    const Vector<Real> nearest = hn::LoadU(d, baselines.nearest + channel);
    const Vector<Real> rest = hn::LoadU(d, baselines.rest + channel);
    FIRTH_UNROLL
    for (Vector<Real>& value : values) value = value - nearest - rest;
    if (layout == Layout::interleaved && at.in_rows()) transpose<Real>(values);

    // Backwards, so that a row which stands in for others gets its own samples last.
    Real* const to = at.real(channel, frame);
    FIRTH_UNROLL
    for (std::size_t i = lanes<Real>; i > 0; --i)
      hn::StoreU(values[i - 1], d, to + at.offsets[i - 1]);
  }

  HWY_NOINLINE void samples(Patch patch) const {
    using Wide = std::conditional_t<has_vector_form<Real, Stored>, Real, Stored>;
    for (std::size_t channel = patch.channel; channel < patch.channel + patch.channels; ++channel) {
      const Stored* const from = at.sample(channel, 0);
      Real* HWY_RESTRICT to = at.real(channel, 0);
      const Wide nearest = baselines.nearest[channel];
      const Wide rest = baselines.rest[channel];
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

  // False for NaN. The comparisons are strict since float32 rounds the limits of int32 outwards.
  HWY_INLINE hn::Mask<Tag<Real>> inside(Vector<Real> values) const {
    constexpr Tag<Real> d;
    return hn::And(values > hn::Set(d, static_cast<Real>(range.low)),
                   values < hn::Set(d, static_cast<Real>(range.high)));
  }

  HWY_INLINE void vector(std::size_t channel, std::size_t frame, std::size_t done) const {
    constexpr Tag<Real> d;
    Vector<Real> values = hn::LoadU(d, at.strands.data + (channel * at.strands.stride) + frame);
    if constexpr (rounds) values += hn::Set(d, baselines[channel]);
    if (rounds && HWY_UNLIKELY(!hn::AllTrue(d, inside(values)))) {
      samples({channel, 1, done, frame + lanes<Real> - done});
    } else {
      store_as<Real>(values, at.sample(channel, frame));
    }
  }

  template <Layout layout>
  HWY_INLINE void square(std::size_t channel, std::size_t frame, Patch fresh) const {
    constexpr Tag<Real> d;
    const Real* const from = at.real(channel, frame);
    Square<Real> values;
    FIRTH_UNROLL
    for (std::size_t i = 0; i < lanes<Real>; ++i) values[i] = hn::LoadU(d, from + at.offsets[i]);
    if (layout == Layout::interleaved && at.in_rows()) transpose<Real>(values);
    if constexpr (rounds) {
      auto all_inside = hn::FirstN(d, lanes<Real>);
      FIRTH_UNROLL
      for (Vector<Real>& value : values) {
        value += hn::LoadU(d, baselines + channel);
        all_inside = hn::And(all_inside, inside(value));
      }
      if (HWY_UNLIKELY(!hn::AllTrue(d, all_inside))) return samples(fresh);
    }
    if (layout == Layout::planar) transpose<Real>(values);
    Stored* to = at.sample(channel, frame);
    FIRTH_UNROLL
    for (const Vector<Real>& value : values) {
      store_as<Real>(value, to);
      to += layout == Layout::planar ? at.channel_stride : at.frame_stride;
    }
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
      const Real* HWY_RESTRICT from = at.real(channel, 0);
      for (std::size_t frame = patch.frame; frame < patch.frame + patch.frames; ++frame) {
        *at.sample(channel, frame) = convert(from[frame * at.real_step()], channel);
      }
    }
  }
};

// The walks cover a Gather's or Scatter's first channels and frames: at least a vector of frames. A
// last step that would overshoot goes back over some samples instead, and says which are fresh.

template <class Real, class Mover>
HWY_INLINE void walk_vectors(const Mover& mover, std::size_t channels, std::size_t frames) {
  constexpr std::size_t n = lanes<Real>;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    std::size_t frame = 0;
    for (; frame + n <= frames; frame += n) mover.vector(channel, frame, frame);
    if (frame < frames) mover.vector(channel, frames - n, frame);
  }
}

template <class Real, class Mover>
HWY_INLINE void walk_planar_squares(const Mover& mover, std::size_t channels, std::size_t frames) {
  constexpr std::size_t n = lanes<Real>;
  for (std::size_t channel = 0; channel < channels; channel += n) {
    for (std::size_t frame = 0; frame < frames; frame += n) {
      mover.template square<Layout::planar>(channel, std::min(frame, frames - n),
                                            {channel, n, frame, std::min(n, frames - frame)});
    }
  }
}

template <class Real, class Stored, class Mover>
HWY_INLINE void walk_interleaved_squares(const Mover& mover, std::size_t channels,
                                         std::size_t frames) {
  constexpr std::size_t n = lanes<Real>;
  const auto frame_bytes = mover.at.frame_stride * static_cast<std::ptrdiff_t>(sizeof(Stored));
  const std::size_t last = std::max(channels, n) - n;
  for (std::size_t frame = 0; frame < frames; frame += n) {
    const std::size_t first_frame = std::min(frame, frames - n);
    for (std::size_t channel = 0; channel < channels; channel += n) {
      const std::size_t count = std::min(n, channels - channel);
      if (channel * sizeof(Stored) % cache_line == 0 || channel >= last) {
        const Stored* const edge = mover.at.sample(channel + count - 1, first_frame);
        FIRTH_UNROLL
        for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{n}; ++i) {
          prefetch(edge, (prefetch_frames + i) * frame_bytes);
        }
      }
      mover.template square<Layout::interleaved>(
          std::min(channel, last), first_frame,
          {channel, count, frame, std::min(n, frames - frame)});
    }
  }
}

// Visits every sample of a view, in the largest steps that fit.
template <class Real, class Stored, class Mover>
HWY_INLINE void walk(const Mover& given, ConstView view) {
  constexpr std::size_t n = lanes<Real>;
  std::size_t channels = 0;  // Those whose first `frames` frames are done.
  std::size_t frames = view.frames;

  if constexpr (has_vector_form<Real, Stored>) {
    const Mover mover = given;  // Vector stores may alias anything but a copy of our own.
    const bool rows = mover.at.in_rows();
    if (frames < n) {
      channels = 0;
    } else if (view.frame_stride == 1 && rows) {
      channels = view.channels;
      walk_vectors<Real>(mover, channels, frames);
    } else if (view.channel_stride == 1) {
      channels = rows && view.channels >= n ? view.channels : round_down(view.channels, n);
      if (rows && view.channels < n && frames >= 2 * n &&
          view.frame_stride == static_cast<std::ptrdiff_t>(view.channels)) {
        // Each vector runs on into later frames, which then overwrite what it has left in them.
        channels = view.channels;
        frames = round_down(frames - n, n);
      }
      walk_interleaved_squares<Real, Stored>(mover, channels, frames);
    } else if constexpr (std::is_same_v<Stored, Real>) {
      channels = view.frame_stride == 1 ? round_down(view.channels, n) : 0;
      walk_planar_squares<Real>(mover, channels, frames);
    }
  }
  if (frames < view.frames) given.samples({0, channels, frames, view.frames - frames});
  if (channels < view.channels) given.samples({channels, view.channels - channels, 0, view.frames});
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

}  // namespace firth::dsp::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
