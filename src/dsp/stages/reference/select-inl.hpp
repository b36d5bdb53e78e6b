// Finds the middle values of a column, each lane apart from the others, without sorting it.
//
//     search    for a threshold just below the middle, by counting the values under a guess
//     collect   the eight least values from the threshold on, which then include the middle
//
// A count costs two operations for each value, and interpolating between guesses needs about four
// counts. Guesses decide only how soon the search ends, never the result.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_SELECT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_SELECT_INL
#undef FIRTH_SELECT_INL
#else
#define FIRTH_SELECT_INL
#endif

#include <numbers>

#include "base/arithmetic.hpp"
#include "dsp/stages/reference/sort-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

/// The values that are collected, which is also how many are taken at a time.
inline constexpr std::size_t collected = 8;

/// The values of ranks (n − 1) / 2 and n / 2.
template <class Real>
struct Middle {
  Vector<Real> lower;
  Vector<Real> upper;
};

/// A guess, and how many values are less.
template <class Real>
struct Threshold {
  Vector<Real> value;
  Vector<Real> below;

  HWY_INLINE void take_where(hn::Mask<Tag<Real>> lanes, Threshold other) {
    value = hn::IfThenElse(lanes, other.value, value);
    below = hn::IfThenElse(lanes, other.below, below);
  }
};

template <class Real>
class Selection {
 public:
  /// The column's values are finite, and +∞ follows them up to a multiple of `collected`.
  HWY_INLINE Selection(Column<Real> column, Upcoming& upcoming)
      : column_(column), upcoming_(&upcoming) {}

  /// False if some lane has no threshold in time, as when many values tie with its middle.
  HWY_INLINE bool find(Vector<Real> mean, Middle<Real>& middle) const {
    constexpr Tag<Real> d;
    const Vector<Real> fewest = number((column_.count / 2) + 1 - collected);
    const Vector<Real> most = number((column_.count - 1) / 2);
    const Vector<Real> aim = (fewest + most) * hn::Set(d, Real{0.5});

    // These two are not counted: they only set the slope of the first steps.
    const Vector<Real> reach = mean_deviation(mean) * hn::Set(d, normal_reach);
    Threshold<Real> low{mean - reach, hn::Zero(d)};
    Threshold<Real> high{mean + reach, number(column_.count)};
    Threshold<Real> guess = low;
    auto missed = hn::FirstN(d, lanes<Real>);
    for (int step = 0; step < most_steps; ++step) {
      const Vector<Real> share = (aim - low.below) / (high.below - low.below);
      const Vector<Real> between = hn::MulAdd(share, high.value - low.value, low.value);
      guess.value = hn::IfThenElse(missed, between, guess.value);
      guess.below = count_below(guess.value);
      low.take_where(guess.below < fewest, guess);
      high.take_where(guess.below > most, guess);
      missed = hn::Or(hn::Lt(guess.below, fewest), hn::Gt(guess.below, most));
      if (!hn::AllFalse(d, missed)) continue;

      const Registers<Real, collected> least = collect_from(guess.value);
      middle = {pick(least, most - guess.below),
                pick(least, number(column_.count / 2) - guess.below)};
      return true;
    }
    return false;
  }

 private:
  // Spread evenly over this many mean deviations each way, values are as dense as normal ones are
  // in the middle.
  static constexpr Real normal_reach = std::numbers::pi_v<Real> / 2;
  static constexpr int most_steps = 12;
  static constexpr std::size_t deviation_samples = 48;

  static HWY_INLINE Vector<Real> number(std::size_t count) {
    return hn::Set(Tag<Real>(), static_cast<Real>(count));
  }

  static HWY_INLINE Vector<Real> pick(const Registers<Real, collected>& values,
                                      Vector<Real> index) {
    Vector<Real> picked = values[0];
    FIRTH_UNROLL
    for (std::size_t i = 1; i < collected; ++i) {
      picked = hn::IfThenElse(index == number(i), values[i], picked);
    }
    return picked;
  }

  // Of a sample. Its step is odd, since channels often alternate between kinds.
  [[nodiscard]] HWY_INLINE Vector<Real> mean_deviation(Vector<Real> mean) const {
    const std::size_t step = (column_.count / deviation_samples) | 1U;
    Vector<Real> sum = hn::Zero(Tag<Real>());
    for (std::size_t i = 0; i < column_.count; i += step) sum += hn::Abs(column_.get(i) - mean);
    return sum / number(divide_up(column_.count, step));
  }

  [[nodiscard]] HWY_INLINE Vector<Real> count_below(Vector<Real> threshold) const {
    constexpr Tag<Real> d;
    constexpr hn::RebindToSigned<Tag<Real>> whole;
    std::array counts{hn::Zero(whole), hn::Zero(whole)};
    Lookahead lookahead = upcoming_->in;
    for (std::size_t first = 0; first < column_.count; first += collected) {
      lookahead.fetch();
      FIRTH_UNROLL
      for (std::size_t i = 0; i < collected; ++i) {
        // True is −1.
        counts[i % 2] -= hn::BitCast(whole, hn::VecFromMask(d, threshold > column_.get(first + i)));
      }
    }
    upcoming_->in = lookahead;
    return hn::ConvertTo(d, counts[0] + counts[1]);
  }

  // In order.
  [[nodiscard]] HWY_INLINE Registers<Real, collected> collect_from(Vector<Real> threshold) const {
    Registers<Real, collected> least;
    least.fill(infinities<Real>());
    for (std::size_t first = 0; first < column_.count; first += collected) {
      upcoming_->fetch_for(collected * sizeof(Vector<Real>) / 4);
      Registers<Real, collected> next;
      FIRTH_UNROLL
      for (std::size_t i = 0; i < collected; ++i) {
        const Vector<Real> values = column_.get(first + i);
        next[i] = hn::IfThenElse(values < threshold, infinities<Real>(), values);
      }
      // The lower half of a merge.
      sort_registers<Run::unsorted>(next);
      FIRTH_UNROLL
      for (std::size_t i = 0; i < collected; ++i) {
        least[i] = hn::Min(least[i], next[collected - 1 - i]);
      }
      sort_registers<Run::bitonic>(least);
    }
    return least;
  }

  Column<Real> column_;
  Upcoming* upcoming_;
};

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
