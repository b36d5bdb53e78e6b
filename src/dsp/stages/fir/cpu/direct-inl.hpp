// Direct sums of products. Each lane holds one output, and a few vectors of them stay in registers.
//
// Those vectors are a whole number of frames apart. Taps that are as far apart meet the same
// vectors of input, so they are taken a few at a time, and each load serves them all.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_DIRECT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_DIRECT_INL
#undef FIRTH_DIRECT_INL
#else
#define FIRTH_DIRECT_INL
#endif

#include <algorithm>
#include <numeric>

#include "dsp/rows/simd-inl.hpp"
#include "dsp/stages/fir/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

// Vectors of outputs at a time. Eight sums would only just keep two multiply-add units busy, and
// ten leave registers for four taps and a vector of input.
inline constexpr std::size_t wide_sums = 10;

// For the last outputs. Each vector then has two sums.
inline constexpr std::size_t narrow_sums = 4;

inline constexpr std::size_t taps_per_load = 4;

// How far ahead samples are asked for: enough to hide the way from memory, and little enough for
// L2.
inline constexpr std::size_t lead_bands = 8;
inline constexpr std::size_t most_lead_bytes = 64 << 10;

// A spacing says how samples lie: a frame is `width` samples, and a vector of outputs is `frames`
// after the last.

template <Form form, class Real>
struct StrandSpacing {
  static constexpr std::size_t width = Lanes{form, lanes<Real>}.channels();
  static constexpr std::size_t frames = Lanes{form, lanes<Real>}.frames();

  static HWY_INLINE std::size_t apart() { return lanes<Real>; }

  static HWY_INLINE Vector<Real> tap(const Real* taps, std::size_t k) {
    constexpr Tag<Real> d;
    return form == Form::row ? hn::Set(d, taps[k]) : hn::Load(d, taps + (k * width));
  }
};

// Whole frames that follow each other, as if they were one channel with its taps spread out. If a
// vector holds a whole number of them, the vectors of outputs are `adjacent`.
template <bool adjacent, class Real>
struct FrameSpacing {
  std::size_t width;
  std::size_t frames = lanes<Real> / std::gcd(width, lanes<Real>);

  [[nodiscard]] HWY_INLINE std::size_t apart() const {
    return adjacent ? lanes<Real> : frames * width;
  }

  static HWY_INLINE Vector<Real> tap(const Real* taps, std::size_t k) {
    return hn::Set(Tag<Real>(), taps[k]);
  }
};

template <std::size_t vectors, class Real, class Spacing>
class Sums {
 public:
  HWY_INLINE explicit Sums(Spacing spacing) : spacing_(spacing) {
    FIRTH_UNROLL
    for (std::size_t i = 0; i < size; ++i) sums_[i] = hn::Zero(Tag<Real>());
  }

  /// Adds the products of taps [0, count).
  HWY_INLINE void add(const Real* in, const Real* taps, std::size_t count) {
    const std::size_t frames = spacing_.frames;
    std::size_t first = 0;
    for (;; first += taps_per_load * frames) {
      const std::size_t end = std::min(first + frames, count - std::min(count, 3 * frames));
      add_each<4>(in, taps, first, end);
      if (end < first + frames) break;
    }
    // The last taps have fewer others after them.
    const auto with_others = [&](std::size_t others) {
      return std::clamp(count - std::min(count, others * frames), first, first + frames);
    };
    add_each<3>(in, taps, with_others(3), with_others(2));
    add_each<2>(in, taps, with_others(2), with_others(1));
    add_each<1>(in, taps, with_others(1), with_others(0));
  }

  /// Adds whatever is at `before`, if that is not null.
  HWY_INLINE void store(const Real* before, Real* out) const {
    constexpr Tag<Real> d;
    FIRTH_UNROLL
    for (std::size_t i = 0; i < vectors; ++i, out += apart()) {
      Vector<Real> total = vectors < size ? sums_[i] + sums_[(i + vectors) % size] : sums_[i];
      if (before != nullptr) total += hn::LoadU(d, before + (i * apart()));
      hn::StoreU(total, d, out);
    }
  }

 private:
  static constexpr std::size_t size = vectors == narrow_sums ? 2 * vectors : vectors;

  [[nodiscard]] HWY_INLINE std::size_t apart() const { return spacing_.apart(); }

  // Each of taps [first, end), with the `count` − 1 after it that share its loads.
  template <std::size_t count>
  HWY_INLINE void add_each(const Real* in, const Real* taps, std::size_t first, std::size_t end) {
    FIRTH_NO_UNROLL
    for (; first < end; ++first) {
      std::array<Vector<Real>, count> tap;
      FIRTH_UNROLL
      for (std::size_t k = 0; k < count; ++k) {
        tap[k] = Spacing::tap(taps, first + (k * spacing_.frames));
      }
      const Real* next = opaque(in + (first * spacing_.width));
      FIRTH_UNROLL
      for (std::size_t i = 0; i < vectors + count - 1; ++i, next += apart()) {
        const Vector<Real> samples = in_register(hn::LoadU(Tag<Real>(), next));
        FIRTH_UNROLL
        for (std::size_t k = 0; k < count; ++k) {
          if (k > i || i - k >= vectors) continue;
          Vector<Real>& sum = sums_[((k * vectors) + i - k) % size];
          sum = hn::MulAdd(tap[k], samples, sum);
        }
      }
    }
  }

  Spacing spacing_;
  std::array<Vector<Real>, size> sums_;
};

// Writes `vectors` vectors of outputs: the products of `count` taps, and whatever is at `before`.
template <std::size_t vectors, class Real, class Spacing>
HWY_NOINLINE void sum_products(Spacing spacing, const Real* in, const Real* taps, std::size_t count,
                               const Real* before, Real* out) {
  Sums<vectors, Real, Spacing> sums(spacing);
  sums.add(in, taps, count);
  sums.store(before, out);
}

// The same for any number of a strand's taps.
template <std::size_t vectors, Form form, class Real>
HWY_INLINE void direct_outputs(const Real* in, const Real* taps, std::size_t count,
                               const Real* before, Real* out) {
  constexpr StrandSpacing<form, Real> spacing;
  std::array<Real, vectors * lanes<Real>> totals;  // The output may be input that is still needed.
  for (; count > taps_per_sum; count -= taps_per_sum, before = totals.data()) {
    sum_products<vectors>(spacing, in, taps, taps_per_sum, before, totals.data());
    in += taps_per_sum * spacing.width;
    taps += taps_per_sum * spacing.width;
  }
  sum_products<vectors>(spacing, in, taps, count, before, out);
}

template <Form form, class Real>
void direct_as(const Strand<Real>& strand, const Real* taps) {
  constexpr std::size_t width = Lanes{form, lanes<Real>}.channels();
  constexpr std::size_t wide = wide_sums * lanes<Real>;
  constexpr std::size_t narrow = narrow_sums * lanes<Real>;
  static_assert(narrow <= row_slack);
  const std::size_t samples = strand.outputs * width;
  Real* const out = strand.last_phase ? strand.out : strand.carry;
  const auto before = [&](std::size_t at) {
    return strand.first_phase ? nullptr : strand.carry + at;
  };

  Upcoming upcoming = *strand.upcoming;
  upcoming.in.fetch(strand.taps * width * sizeof(Real) / cache_line);
  std::size_t first = 0;
  for (; first + wide <= samples; first += wide) {
    upcoming.fetch_for(wide * sizeof(Real));
    direct_outputs<wide_sums, form>(strand.in + first, taps, strand.taps, before(first),
                                    out + first);
  }
  for (; first < samples; first += narrow) {
    upcoming.fetch_for(narrow * sizeof(Real));
    std::array<Real, narrow> last;
    direct_outputs<narrow_sums, form>(strand.in + first, taps, strand.taps, before(first),
                                      last.data());
    // A carry is written whole, since the next phase reads it so.
    std::copy_n(last.data(), strand.last_phase ? std::min(narrow, samples - first) : narrow,
                out + first);
  }
  *strand.upcoming = upcoming;
}

template <class Real>
void direct(const Strand<Real>& strand, const Real* taps) {
  (strand.form == Form::row ? direct_as<Form::row, Real> : direct_as<Form::panel, Real>)(strand,
                                                                                         taps);
}

// A band is the frames that one set of sums reaches over. It is done a column of vectors at a time,
// while the next is fetched.
template <class Real, class Spacing>
void direct_in_bands(Spacing spacing, FrameRun<Real> run, std::span<const Real> taps) {
  static_assert(frame_run_multiple(1) % wide_sums == 0);
  constexpr std::size_t column_bytes = wide_sums * sizeof(Vector<Real>);
  const std::size_t apart = spacing.apart();
  const std::size_t band = wide_sums * apart;
  const std::size_t band_bytes = band * sizeof(Real);
  const auto lead = static_cast<std::ptrdiff_t>(
      std::max(band_bytes, std::min(lead_bands * band_bytes, most_lead_bytes)));
  const Real* const newest = run.in + ((taps.size() - 1) * run.channels);
  for (std::size_t first = 0; first < run.outputs * run.channels; first += band) {
    for (std::size_t column = 0; column < apart; column += lanes<Real>) {
      FIRTH_UNROLL
      for (std::ptrdiff_t ahead = 0; ahead < std::ptrdiff_t{column_bytes}; ahead += cache_line) {
        prefetch_far(newest + first + (column * wide_sums), lead + ahead);
        prefetch_far(run.out + first + (column * wide_sums), lead + ahead);
      }
      sum_products<wide_sums, Real>(spacing, run.in + first + column, taps.data(), taps.size(),
                                    nullptr, run.out + first + column);
    }
  }
}

template <class Real>
void direct_in_frames(const FrameRun<Real>& run, std::span<const Real> taps) {
  if (run.channels == 1) return direct_in_bands(StrandSpacing<Form::row, Real>(), run, taps);
  if (lanes<Real> % run.channels == 0) {
    return direct_in_bands(FrameSpacing<true, Real>{run.channels}, run, taps);
  }
  direct_in_bands(FrameSpacing<false, Real>{run.channels}, run, taps);
}

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
