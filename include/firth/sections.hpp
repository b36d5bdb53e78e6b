// Recursive (IIR) filters, as second-order sections. docs/design.md has the rules of each design.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace firth {

inline constexpr std::size_t max_sections = 256;

/// (b[0] + b[1]·z⁻¹ + b[2]·z⁻²) / (a[0] + a[1]·z⁻¹ + a[2]·z⁻²): one row of SciPy's and MATLAB's
/// sos.
struct Section {
  std::array<double, 3> b{1, 0, 0};
  std::array<double, 3> a{1, 0, 0};

  friend bool operator==(const Section&, const Section&) = default;
};

/// One recursive filter: sections that run one after another.
///
/// There are from 1 to `max_sections`. They are finite and stable, and none is all zeros: anything
/// else is an InvalidArgument.
class Sections {
 public:
  /// Each is divided by its a[0].
  explicit Sections(std::vector<Section> sections);

  /// The filter that MATLAB's filter(b, a, x) runs.
  [[nodiscard]] static Sections from_polynomials(std::span<const double> b,
                                                 std::span<const double> a);

  [[nodiscard]] std::span<const Section> list() const noexcept { return sections_; }

  /// The degree of the numerator or of the denominator, whichever is greater.
  [[nodiscard]] std::size_t order() const noexcept;

  friend bool operator==(const Sections&, const Sections&) = default;

 private:
  std::vector<Section> sections_;
};

}  // namespace firth
