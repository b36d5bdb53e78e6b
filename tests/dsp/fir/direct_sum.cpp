#include "dsp/fir/direct_sum.hpp"

#include <algorithm>
#include <cmath>

#include "dsp/support/verdict.hpp"

namespace firth::test {
namespace {

// The value `distance` frames beyond an end of a signal of `length` frames. `inward` starts at that
// end and runs towards the other.
template <class Iterator>
double beyond(const Iterator& inward, std::size_t length, std::size_t distance, Pad pad) {
  if (pad == Pad::edge) return inward[0];
  if (pad == Pad::reflect && distance < length) return (2 * inward[0]) - inward[distance];
  return 0;
}

// Short sums, gathered in extended precision, keep the error from growing with the length. A
// sanitizer would spend more time on this loop than on the filter that it is there to watch.
[[gnu::no_sanitize("address", "thread", "undefined")]] double sum_of_products(
    const double* taps, std::size_t length, const double* newest) {
  constexpr std::size_t run = 32;
  long double total = 0;
  for (std::size_t first = 0; first < length; first += run) {
    const std::size_t last = first + run < length ? first + run : length;
    double sum = 0;
    for (std::size_t k = first; k < last; ++k) sum += taps[k] * *(newest - k);
    total += sum;
  }
  return static_cast<double>(total);
}

}  // namespace

DirectSum::DirectSum(std::span<const double> taps, std::span<const double> signal, Phase phase,
                     Pad pad)
    : taps_(taps) {
  const std::size_t delay = phase == Phase::zero ? (taps.size() - 1) / 2 : 0;
  if (signal.empty()) pad = Pad::zero;

  for (std::size_t distance = taps.size() - 1 - delay; distance > 0; --distance) {
    padded_.push_back(beyond(signal.begin(), signal.size(), distance, pad));
  }
  padded_.insert(padded_.end(), signal.begin(), signal.end());
  for (std::size_t distance = 1; distance <= delay; ++distance) {
    padded_.push_back(beyond(signal.rbegin(), signal.size(), distance, pad));
  }

  const double gain = rms(taps) * std::sqrt(static_cast<double>(taps.size()));
  scale_ = gain * std::max(rms(signal), rms(padded_));
}

double DirectSum::at(std::size_t frame) const {
  return sum_of_products(taps_.data(), taps_.size(), &padded_[frame + taps_.size() - 1]);
}

}  // namespace firth::test
