#include "dsp/stages/fir/filter_bank.hpp"

#include <fmt/core.h>

#include <cmath>
#include <unordered_map>

#include "base/hash.hpp"
#include "dsp/chain/stage.hpp"
#include "dsp/design/response.hpp"
#include "firth/error.hpp"

namespace firth::dsp {

FilterBank::FilterBank(const Taps& taps, std::size_t channels, std::size_t decimate)
    : length_(taps.length()), decimate_(decimate), filter_of_channel_(channels) {
  if (taps.filters() != 1 && taps.filters() != channels) {
    throw InvalidArgument(fmt::format(
        "the taps hold {} filters but there are {} channels; give one filter, or one for each",
        taps.filters(), channels));
  }
  std::unordered_map<std::uint64_t, std::uint32_t> filter_with_hash;
  for (std::size_t channel = 0; channel < taps.filters(); ++channel) {
    const std::span<const double> given = taps.filter(channel);
    const auto next = static_cast<std::uint32_t>(filters());
    const auto [known, is_new] = filter_with_hash.emplace(hash_bytes(std::as_bytes(given)), next);
    const bool repeats = !is_new && std::ranges::equal(given, filter(known->second));
    if (!repeats) coefficients_.insert(coefficients_.end(), given.begin(), given.end());
    filter_of_channel_[channel] = repeats ? known->second : next;
  }
}

double FilterBank::gain() const noexcept {
  double largest = 0;
  for (std::size_t index = 0; index < filters(); ++index) {
    double sum = 0;
    for (const double tap : filter(index)) sum += std::abs(tap);
    largest = std::max(largest, sum);
  }
  return largest;
}

double FilterBank::delay() const noexcept {
  if (linear_phase()) return static_cast<double>(length_ - 1) / 2;
  double sum = 0;
  for (std::size_t index = 0; index < filters(); ++index) sum += energy_centre(filter(index));
  return sum / static_cast<double>(filters());
}

bool FilterBank::linear_phase() const noexcept {
  for (std::size_t index = 0; index < filters(); ++index) {
    if (!is_mirrored(filter(index))) return false;
  }
  return true;
}

std::uint64_t FilterBank::fingerprint() const {
  return hash_bytes(std::as_bytes(std::span(coefficients_)),
                    hash_bytes(std::as_bytes(filter_of_channel())));
}

std::uint64_t FilterBank::rounded_fingerprint() const {
  return hash_bytes(std::as_bytes(filter_of_channel()), hash_rounded("taps", coefficients_));
}

}  // namespace firth::dsp
