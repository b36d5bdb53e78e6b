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

}  // namespace

DirectSum::DirectSum(std::span<const double> taps, std::span<const double> signal, Phase phase,
                     Pad pad)
    : taps_(taps) {
  const std::size_t delay = phase == Phase::zero ? (taps.size() - 1) / 2 : 0;
  if (phase == Phase::causal || signal.empty()) pad = Pad::zero;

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
  // Short sums, gathered in extended precision, keep the error from growing with the length.
  constexpr std::size_t run = 32;
  const double* newest = &padded_[frame + taps_.size() - 1];
  long double total = 0;
  for (std::size_t first = 0; first < taps_.size(); first += run) {
    const std::size_t last = std::min(first + run, taps_.size());
    double sum = 0;
    for (std::size_t k = first; k < last; ++k) sum += taps_[k] * *(newest - k);
    total += sum;
  }
  return static_cast<double>(total);
}

}  // namespace firth::test
