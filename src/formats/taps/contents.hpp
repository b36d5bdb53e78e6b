// What a taps file holds, whatever its form, and which part of that is the filter.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/taps/matrix.hpp"

namespace firth::formats {

struct TapsVariable {
  std::string name;  ///< Empty if the file names nothing. A struct's field is "lab.kernel".
  Matrix matrix;     ///< Empty if there is a `problem`.

  /// Why it cannot be taps, as in "holds complex numbers". It matters only if this one is chosen.
  std::string problem;
  bool unscaled = false;     ///< Fixed-point words whose scale the file does not give.
  std::string_view place{};  ///< Where in the source the problem is, if that is text.
};

struct TapsContents {
  std::vector<TapsVariable> variables;
  std::optional<double> rate;            ///< One that is not a variable, but stands in a comment.
  std::unique_ptr<TapsSource> source{};  ///< If the file is text.
};

struct ChosenTaps {
  TapsVariable variable;
  std::optional<double> rate;
};

/// The variable that `wanted` names, or else the only one that can be taps, within the struct
/// `wanted` if it is one. Throws a FileError about `file` if that is not clear or is an IIR filter.
[[nodiscard]] ChosenTaps choose_taps(const TapsContents& contents, const std::string& wanted,
                                     std::string_view file);

/// The same for any matrix, which is never taken for a filter.
[[nodiscard]] Matrix choose_matrix(const TapsContents& contents, const std::string& wanted,
                                   std::string_view file);

/// The variables of one recursive filter. They point into its file's contents.
struct ChosenRecursive {
  const TapsVariable* variable;  ///< A numerator, sections, or numbers that may be either.
  const TapsVariable* denominator = nullptr;
  const TapsVariable* gains = nullptr;  ///< Those that go with named sections.
  bool is_named_sections = false;
  std::optional<double> rate{};
};

/// As choose_taps(). `wanted` may name any of the filter's variables.
[[nodiscard]] ChosenRecursive choose_recursive(const TapsContents& contents,
                                               const std::string& wanted, std::string_view file);

/// Whether `name` is "Fs", "sample_rate", "Sampling Frequency" or the like.
[[nodiscard]] bool is_rate_name(std::string_view name);

/// Throws a FileError about `part` of the text if there are more variables than the limit.
void check_variable_count(std::size_t count, const TapsSource& source, std::string_view part);

/// Throws a FileError about `file` if the rows are sections, or a numerator and a denominator.
void refuse_iir_rows(const Matrix& matrix, std::string_view file);

}  // namespace firth::formats
