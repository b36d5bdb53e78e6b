// One step of a transfer: a vector's length of frames, between stored samples and registers.
//
//     planar ↔ row          one vector
//     interleaved ↔ panel   a square, as it lies
//     planar ↔ panel        a square, transposed
//     interleaved ↔ row     half a square, transposed
//
// In the last, a vector is loaded as two halves from frames that are half a vector apart. That does
// the dearest round of a transposition for nothing, and wastes no lanes on a few channels.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_STEP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_STEP_INL
#undef FIRTH_STEP_INL
#else
#define FIRTH_STEP_INL
#endif

#include <algorithm>
#include <bit>
#include <type_traits>

#include "dsp/rows/simd-inl.hpp"
#include "dsp/rows/transfer.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::dsp::cpu::HWY_NAMESPACE {

// A vector of floats has more lanes than one of doubles, so that pair converts sample by sample.
template <class Real, class Stored>
inline constexpr bool has_vector_form = sizeof(Stored) <= sizeof(Real);

template <class Real, class Stored>
using StoredTag = hn::Rebind<Stored, Tag<Real>>;

template <class Real, class Stored>
using StoredVector = hn::Vec<StoredTag<Real, Stored>>;

template <class Real, class Stored>
HWY_INLINE Vector<Real> widen(StoredVector<Real, Stored> stored) {
  [[maybe_unused]] constexpr Tag<Real> d;
  if constexpr (std::is_same_v<Stored, Real>) {
    return stored;
  } else if constexpr (sizeof(Stored) == 2) {
    return widen<Real, std::int32_t>(hn::PromoteTo(StoredTag<Real, std::int32_t>(), stored));
  } else if constexpr (sizeof(Stored) == sizeof(Real)) {
    return hn::ConvertTo(d, stored);
  } else {
    return hn::PromoteTo(d, stored);
  }
}

/// Takes vectors to a stored type in two stages, between which their lanes may be moved.
template <class Real, class Stored>
class Rounding {
 public:
  HWY_INLINE explicit Rounding(const IntegerRange& range) : range_(range) {}

  /// False if a value is not finite or may need saturating.
  template <std::size_t count>
  [[nodiscard]] HWY_INLINE bool prepare(std::array<Vector<Real>, count>& values) const {
    [[maybe_unused]] constexpr Tag<Real> d;
    if constexpr (by_adding) {
      constexpr StoredTag<Real, std::uint32_t> bits;
      const auto lowest = hn::Set(bits, std::bit_cast<std::uint32_t>(shifter) + range_.low);
      const auto width = hn::Set(bits, static_cast<std::uint32_t>(range_.high - range_.low));
      auto farthest = width;  // What is too low wraps around.
      FIRTH_UNROLL
      for (Vector<Real>& value : values) {
        value += hn::Set(d, shifter);
        farthest = hn::Max(farthest, hn::BitCast(bits, value) - lowest);
      }
      return hn::AllTrue(bits, farthest == width);
    } else if constexpr (std::is_integral_v<Stored>) {
      // The comparisons are strict since float32 rounds the limits of int32 outwards.
      auto inside = hn::FirstN(d, lanes<Real>);
      FIRTH_UNROLL
      for (const Vector<Real>& value : values) {
        inside = hn::And(inside, hn::And(value > hn::Set(d, static_cast<Real>(range_.low)),
                                         value < hn::Set(d, static_cast<Real>(range_.high))));
      }
      return hn::AllTrue(d, inside);
    } else {
      return true;
    }
  }

  static HWY_INLINE StoredVector<Real, Stored> narrow(Vector<Real> prepared) {
    [[maybe_unused]] constexpr StoredTag<Real, Stored> stored;
    if constexpr (std::is_same_v<Stored, Real>) {
      return prepared;
    } else if constexpr (by_adding) {
      const auto bits = hn::BitCast(StoredTag<Real, std::uint32_t>(), prepared);
      return hn::BitCast(stored, hn::TruncateTo(StoredTag<Real, std::uint16_t>(), bits));
    } else if constexpr (std::is_floating_point_v<Stored>) {
      // Highway's portable DemoteTo would make an infinity finite. Compilers vectorise this.
      std::array<Real, lanes<Real>> wide;
      std::array<Stored, lanes<Real>> narrowed;
      hn::StoreU(prepared, Tag<Real>(), wide.data());
      std::copy(wide.begin(), wide.end(), narrowed.begin());
      return hn::LoadU(stored, narrowed.data());
    } else if constexpr (sizeof(Real) == 4) {
      return hn::NearestInt(prepared);
    } else {
      const auto whole = hn::DemoteTo(StoredTag<Real, std::int32_t>(), hn::Round(prepared));
      if constexpr (sizeof(Stored) == 4) return whole;
      if constexpr (sizeof(Stored) == 2) return hn::DemoteTo(stored, whole);
    }
  }

 private:
  // Floats near this are whole numbers, so adding it rounds a small value into the lowest bits.
  static constexpr float shifter = 0x1.8p23F;
  static constexpr bool by_adding = sizeof(Real) == 4 && sizeof(Stored) == 2;

  IntegerRange range_;
};

/// `stride` is the stored samples' longer one. The vectors are as the strands hold them.
template <class Real, class Stored, Layout layout, Form form>
struct Step {
  static constexpr std::size_t n = lanes<Real>;
  static constexpr bool turns = (layout == Layout::planar) != (form == Form::row);
  static constexpr bool halves = turns && form == Form::row && sizeof(Vector<Real>) > 16;
  static constexpr std::size_t vectors = form == Form::row && !turns ? 1 : n / (halves ? 2 : 1);
  static constexpr std::size_t channels = vectors;
  static constexpr std::size_t strand_advance = form == Form::row ? n : n * n;

  using Vectors = std::array<Vector<Real>, vectors>;

  static HWY_INLINE std::ptrdiff_t stored_advance(std::ptrdiff_t stride) {
    return std::ptrdiff_t{n} * (layout == Layout::planar ? 1 : stride);
  }

  static HWY_INLINE Vectors load(const Stored* from, std::ptrdiff_t stride) {
    constexpr StoredTag<Real, Stored> d;
    Vectors values;
    FIRTH_UNROLL
    for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{vectors}; ++i) {
      const Stored* const lower = from + (i * stride);
      if constexpr (halves) {
#if HWY_TARGET != HWY_SCALAR
        constexpr hn::Half<StoredTag<Real, Stored>> half;
        const Stored* const upper = lower + (std::ptrdiff_t{vectors} * stride);
        values[i] =
            widen<Real, Stored>(hn::Combine(d, hn::LoadU(half, upper), hn::LoadU(half, lower)));
#endif
      } else {
        values[i] = widen<Real, Stored>(hn::LoadU(d, lower));
      }
    }
    if constexpr (turns) transpose<Real>(values);
    return values;
  }

  /// The values have been prepared by a Rounding. Interleaved frames are written in order.
  static HWY_INLINE void store(Vectors values, Stored* to, std::ptrdiff_t stride) {
    if constexpr (turns) transpose<Real>(values);
    std::array<StoredVector<Real, Stored>, vectors> stored;
    FIRTH_UNROLL
    for (std::size_t i = 0; i < vectors; ++i) stored[i] = Rounding<Real, Stored>::narrow(values[i]);
    FIRTH_UNROLL
    for (std::size_t i = 0; i < (halves ? n : vectors); ++i) {
      Stored* const place = to + (static_cast<std::ptrdiff_t>(i) * stride);
      if constexpr (halves) {
#if HWY_TARGET != HWY_SCALAR
        constexpr hn::Half<StoredTag<Real, Stored>> half;
        const auto both = stored[i % vectors];
        hn::StoreU(i < vectors ? hn::LowerHalf(half, both) : hn::UpperHalf(half, both), half,
                   place);
#endif
      } else {
        hn::StoreU(stored[i], StoredTag<Real, Stored>(), place);
      }
    }
  }
};

}  // namespace firth::dsp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
