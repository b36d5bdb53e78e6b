#include "firth/taps.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth {

Taps::Taps(std::vector<double> coefficients) : Taps(1, std::move(coefficients)) {}

Taps::Taps(const std::vector<float>& coefficients)
    : Taps(1, std::vector<double>(coefficients.begin(), coefficients.end())) {}

Taps::Taps(std::initializer_list<double> coefficients) : Taps(1, std::vector(coefficients)) {}

Taps Taps::per_channel(std::vector<double> coefficients, std::size_t filters) {
  return {filters, std::move(coefficients)};
}

Taps::Taps(std::size_t filters, std::vector<double> coefficients)
    : coefficients_(std::move(coefficients)), filters_(filters) {
  if (coefficients_.empty()) throw InvalidArgument("a filter needs at least one tap");
  if (filters_ == 0 || coefficients_.size() % filters_ != 0) {
    throw InvalidArgument(fmt::format("{} coefficients do not make {} filters of equal length",
                                      with_commas(coefficients_.size()), with_commas(filters_)));
  }
  if (length() > max_taps) {
    throw InvalidArgument(fmt::format("{} taps is past the limit of {}", with_commas(length()),
                                      with_commas(max_taps)));
  }
  for (std::size_t i = 0; i < coefficients_.size(); ++i) {
    if (std::isfinite(coefficients_[i])) continue;
    const std::string filter = filters_ > 1 ? fmt::format(" of filter {}", i / length()) : "";
    throw InvalidArgument(fmt::format("tap {}{} (counting from 0) is {}; taps must be finite",
                                      i % length(), filter, coefficients_[i]));
  }
}

}  // namespace firth
