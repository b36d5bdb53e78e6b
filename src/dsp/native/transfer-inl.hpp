// Stored samples to rows and back, in one pass each way: type, baseline, layout and rounding.
//
// Planar samples move a vector at a time, and interleaved ones a transposed square at a time. The
// edges that those leave, any other strides, and vectors with something to saturate go one by one.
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

template <class Real, class Stored>
struct Gather {
  ConstView view;
  const Real* baseline;
  Real* rows;
  std::size_t stride;

  HWY_INLINE const Stored* at(std::size_t channel, std::size_t frame) const {
    return static_cast<const Stored*>(view.data) +
           (static_cast<std::ptrdiff_t>(channel) * view.channel_stride) +
           (static_cast<std::ptrdiff_t>(frame) * view.frame_stride);
  }

  HWY_INLINE void put(Vector<Real> values, std::size_t channel, std::size_t frame) const {
    constexpr Tag<Real> d;
    const Real* const zero = baseline + (2 * channel);
    hn::StoreU(values - hn::Set(d, zero[0]) - hn::Set(d, zero[1]), d,
               rows + (channel * stride) + frame);
  }

  HWY_INLINE void vector(std::size_t channel, std::size_t frame) const {
    put(load_as<Real>(at(channel, frame)), channel, frame);
  }

  HWY_INLINE void square(std::size_t channel, std::size_t frame) const {
    Square<Real> values;
    FIRTH_UNROLL
    for (std::size_t i = 0; i < lanes<Real>; ++i) values[i] = load_as<Real>(at(channel, frame + i));
    transpose<Real>(values);
    FIRTH_UNROLL
    for (std::size_t i = 0; i < lanes<Real>; ++i) put(values[i], channel + i, frame);
  }

  void samples(Patch patch) const {
    using Wide = std::conditional_t<has_vector_form<Real, Stored>, Real, Stored>;
    for (std::size_t channel = patch.channel; channel < patch.channel + patch.channels; ++channel) {
      Real* HWY_RESTRICT row = rows + (channel * stride);
      const Wide zero = baseline[2 * channel];
      const Wide rest = baseline[(2 * channel) + 1];
      for (std::size_t frame = patch.frame; frame < patch.frame + patch.frames; ++frame) {
        row[frame] = static_cast<Real>(static_cast<Wide>(*at(channel, frame)) - zero - rest);
      }
    }
  }
};

template <class Real, class Stored>
struct Scatter {
  View view;
  const Real* baseline;
  const Real* rows;
  std::size_t stride;
  IntegerRange range;
  ChannelCounts* counts;

  static constexpr bool rounds = std::is_integral_v<Stored>;

  HWY_INLINE Stored* at(std::size_t channel, std::size_t frame) const {
    return static_cast<Stored*>(view.data) +
           (static_cast<std::ptrdiff_t>(channel) * view.channel_stride) +
           (static_cast<std::ptrdiff_t>(frame) * view.frame_stride);
  }

  HWY_INLINE Vector<Real> get(std::size_t channel, std::size_t frame) const {
    constexpr Tag<Real> d;
    const Vector<Real> values = hn::LoadU(d, rows + (channel * stride) + frame);
    if constexpr (rounds) return values + hn::Set(d, baseline[2 * channel]);
    return values;
  }

  // False for NaN. The comparisons are strict since float32 rounds the limits of int32 outwards.
  HWY_INLINE hn::Mask<Tag<Real>> inside(Vector<Real> values) const {
    constexpr Tag<Real> d;
    return hn::And(values > hn::Set(d, static_cast<Real>(range.low)),
                   values < hn::Set(d, static_cast<Real>(range.high)));
  }

  HWY_INLINE void vector(std::size_t channel, std::size_t frame) const {
    const Vector<Real> values = get(channel, frame);
    if (rounds && HWY_UNLIKELY(!hn::AllTrue(Tag<Real>(), inside(values)))) {
      samples({channel, 1, frame, lanes<Real>});
    } else {
      store_as<Real>(values, at(channel, frame));
    }
  }

  HWY_INLINE void square(std::size_t channel, std::size_t frame) const {
    Square<Real> values;
    FIRTH_UNROLL
    for (std::size_t i = 0; i < lanes<Real>; ++i) values[i] = get(channel + i, frame);
    if constexpr (rounds) {
      auto all_inside = inside(values[0]);
      FIRTH_UNROLL
      for (std::size_t i = 1; i < lanes<Real>; ++i) {
        all_inside = hn::And(all_inside, inside(values[i]));
      }
      if (HWY_UNLIKELY(!hn::AllTrue(Tag<Real>(), all_inside))) {
        samples({channel, lanes<Real>, frame, lanes<Real>});
        return;
      }
    }
    transpose<Real>(values);
    FIRTH_UNROLL
    for (std::size_t i = 0; i < lanes<Real>; ++i) store_as<Real>(values[i], at(channel, frame + i));
  }

  HWY_INLINE Stored convert(Real value, std::size_t channel) const {
    if constexpr (!rounds) return static_cast<Stored>(value);
    if (!std::isfinite(value)) {
      ++counts[channel].not_finite;
      return static_cast<Stored>(range.missing);
    }
    const double whole = std::rint(value + baseline[2 * channel]);
    const double held = std::clamp<double>(whole, range.low, range.high);
    if (held != whole) ++counts[channel].clipped;
    return static_cast<Stored>(held);
  }

  HWY_NOINLINE void samples(Patch patch) const {
    for (std::size_t channel = patch.channel; channel < patch.channel + patch.channels; ++channel) {
      const Real* HWY_RESTRICT row = rows + (channel * stride);
      for (std::size_t frame = patch.frame; frame < patch.frame + patch.frames; ++frame) {
        *at(channel, frame) = convert(row[frame], channel);
      }
    }
  }
};

// Visits every sample of a Gather's or Scatter's view once, in the largest steps that fit.
template <class Real, class Stored, class Mover>
HWY_INLINE void walk(const Mover& given) {
  const Mover mover = given;  // Vector stores may alias anything but a copy of our own.
  const auto& view = mover.view;
  constexpr std::size_t n = lanes<Real>;
  const std::size_t frames = round_down(view.frames, n);
  std::size_t channels = 0;  // Those whose first `frames` frames are done.

  if constexpr (has_vector_form<Real, Stored>) {
    if (view.frame_stride == 1) {
      for (; channels < view.channels; ++channels) {
        for (std::size_t frame = 0; frame < frames; frame += n) mover.vector(channels, frame);
      }
    } else if (view.channel_stride == 1) {
      channels = round_down(view.channels, n);
      const auto frame_bytes = view.frame_stride * static_cast<std::ptrdiff_t>(sizeof(Stored));
      for (std::size_t frame = 0; frame < frames; frame += n) {
        for (std::size_t channel = 0; channel < channels; channel += n) {
          if (channel * sizeof(Stored) % cache_line == 0 || channel + n == channels) {
            FIRTH_UNROLL
            for (std::size_t i = 0; i < n; ++i) {
              prefetch(mover.at(channel + n - 1, frame + i), prefetch_frames * frame_bytes);
            }
          }
          mover.square(channel, frame);
        }
      }
    }
  }
  given.samples({0, channels, frames, view.frames - frames});
  given.samples({channels, view.channels - channels, 0, view.frames});
}

template <class Real, class Stored>
void gather_as(ConstView from, const Real* baseline, Real* rows, std::size_t stride) {
  walk<Real, Stored>(Gather<Real, Stored>{from, baseline, rows, stride});
}

template <class Real, class Stored>
void scatter_as(const Real* rows, std::size_t stride, View to, const Real* baseline,
                const IntegerRange& range, ChannelCounts* counts) {
  walk<Real, Stored>(Scatter<Real, Stored>{to, baseline, rows, stride, range, counts});
}

template <class Real>
void gather(ConstView from, const Real* baseline, Real* rows, std::size_t stride) {
  with_sample_type(from.type, [&]<class Stored>(Stored) {
    gather_as<Real, Stored>(from, baseline, rows, stride);
  });
}

template <class Real>
void scatter(const Real* rows, std::size_t stride, View to, const Real* baseline,
             const IntegerRange& range, ChannelCounts* counts) {
  with_sample_type(to.type, [&]<class Stored>(Stored) {
    scatter_as<Real, Stored>(rows, stride, to, baseline, range, counts);
  });
}

}  // namespace firth::dsp::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
