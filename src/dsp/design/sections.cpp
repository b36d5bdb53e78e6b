#include "firth/sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "dsp/design/poles_and_zeros.hpp"
#include "dsp/design/roots.hpp"
#include "firth/error.hpp"

namespace firth {
namespace {

void check_coefficients(std::span<const double> b, std::span<const double> a) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(b, is_finite) || !std::ranges::all_of(a, is_finite)) {
    throw InvalidArgument("a coefficient of the recursive filter is not finite");
  }
  if (a.empty() || a[0] == 0) {
    throw InvalidArgument("a denominator of the recursive filter starts with 0, or is empty");
  }
  if (std::ranges::all_of(b, [](double value) { return value == 0; })) {
    throw InvalidArgument("a numerator of the recursive filter is all zeros, or is empty");
  }
}

void require_stable(std::span<const Section> sections, std::string_view advice) {
  if (std::ranges::all_of(sections, dsp::is_stable)) return;
  double radius = 0;
  for (const Section& section : sections) {
    for (const auto pole : dsp::poles_of(section)) radius = std::max(radius, std::abs(pole));
  }
  throw InvalidArgument(fmt::format(
      "the recursive filter is unstable: it has a pole of radius {:.7g}, and all must be below 1{}",
      radius, advice));
}

std::span<const double> without_trailing_zeros(std::span<const double> values) {
  while (values.back() == 0) values = values.first(values.size() - 1);
  return values;
}

}  // namespace

Sections::Sections(std::vector<Section> sections) : sections_(std::move(sections)) {
  if (sections_.empty() || sections_.size() > max_sections) {
    throw InvalidArgument(fmt::format("a recursive filter has from 1 to {} sections, not {}",
                                      max_sections, with_commas(sections_.size())));
  }
  for (Section& section : sections_) {
    check_coefficients(section.b, section.a);
    const double divisor = section.a[0];
    for (double& value : section.b) value /= divisor;
    for (double& value : section.a) value /= divisor;
    check_coefficients(section.b, section.a);
  }
  require_stable(sections_, "");
}

Sections Sections::from_polynomials(std::span<const double> b, std::span<const double> a) {
  check_coefficients(b, a);
  b = without_trailing_zeros(b);
  a = without_trailing_zeros(a);
  const std::size_t order = std::max(b.size(), a.size()) - 1;
  if (order > 2 * max_sections) {
    throw InvalidArgument(fmt::format("the recursive filter's order is {}, past the limit of {}",
                                      with_commas(order), 2 * max_sections));
  }
  if (order <= 2) {
    Section section;
    std::ranges::copy(b, section.b.begin());
    std::ranges::copy(a, section.a.begin());
    return Sections({section});
  }

  // Each leading zero of b delays by a frame. It is paired as a zero at the origin, which leaves
  // room in its section to shift the numerator.
  std::size_t delay = 0;
  while (b[delay] == 0) ++delay;
  dsp::PolesAndZeros filter{dsp::polynomial_roots(b.subspan(delay)), dsp::polynomial_roots(a),
                            b[delay] / a[0]};
  filter.zeros.resize(b.size() - 1);
  std::vector<Section> sections = dsp::paired_into_sections(filter);
  for (Section& section : sections) {
    for (; delay > 0 && section.b[2] == 0; --delay) section.b = {0, section.b[0], section.b[1]};
  }
  require_stable(sections,
                 "; rounding does that to the b and a of a steep or narrow filter, so "
                 "save it as second-order sections");
  return Sections(std::move(sections));
}

std::size_t Sections::order() const noexcept {
  std::size_t numerator = 0;
  std::size_t denominator = 0;
  for (const Section& section : sections_) {
    numerator += without_trailing_zeros(section.b).size() - 1;
    denominator += without_trailing_zeros(section.a).size() - 1;
  }
  return std::max(numerator, denominator);
}

}  // namespace firth
