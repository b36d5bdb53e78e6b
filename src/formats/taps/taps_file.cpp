#include "firth/taps_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/sample_dispatch.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/npy_header.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/text.hpp"

namespace firth {
namespace formats {
namespace {

// Room for the longest filter with all its digits.
constexpr std::size_t largest_taps_file = 256U << 20U;

Matrix read_npy_matrix(const os::Path& path) {
  const os::File file = open_regular(path);
  const NpyHeader header = read_npy_header(file);
  const std::size_t rows = header.shape.size() == 2 ? header.shape.front() : 1;
  const std::size_t count = rows * header.shape.back();
  if (count * sizeof(double) > largest_taps_file) {
    reject(file.name(), fmt::format("{} numbers are too many for taps", with_commas(count)));
  }
  const std::string stored = read_text(file, header.data_offset, count * header.encoding.size);
  Matrix matrix{header.fortran_order ? count / rows : rows};
  with_sample_type(header.type, [&]<class T>(T) {
    std::vector<T> values(count);
    if (header.encoding.decode != nullptr) {
      header.encoding.decode(bytes_of(stored).data(), values.data(), count);
    } else {
      stored.copy(reinterpret_cast<char*>(values.data()), stored.size());
    }
    matrix.values.assign(values.begin(), values.end());
  });
  return header.fortran_order ? matrix.transposed() : matrix;
}

std::vector<TapsVariable> read_variables(const os::Path& path) {
  if (extension_of(path) == ".npy") return {{"", read_npy_matrix(path)}};
  return parse_taps_text(read_whole(path, largest_taps_file, "taps"), path.string());
}

bool is_called(const TapsVariable& variable, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), lower_case(variable.name)) != names.end();
}

// Takes the first variable with one of `names` out of the list.
std::optional<TapsVariable> take(std::vector<TapsVariable>& variables,
                                 std::initializer_list<std::string_view> names) {
  const auto found = std::find_if(variables.begin(), variables.end(),
                                  [&](const TapsVariable& one) { return is_called(one, names); });
  if (found == variables.end()) return std::nullopt;
  TapsVariable variable = std::move(*found);
  variables.erase(found);
  return variable;
}

// What the taps are to be divided by: 1, unless they come with a denominator of one term.
double take_denominator(std::vector<TapsVariable>& variables, std::string_view file) {
  if (take(variables, {"sos"})) reject_iir(file, "it has second-order sections");
  if (variables.size() == 1) return 1;
  const std::optional<TapsVariable> denominator = take(variables, {"a", "den", "denominator"});
  if (!denominator) return 1;
  const std::vector<double>& terms = denominator->matrix.values;
  if (std::any_of(terms.begin() + 1, terms.end(), [](double term) { return term != 0; })) {
    reject_iir(file, fmt::format("it has the denominator '{}'", denominator->name));
  }
  return terms.front();
}

Matrix choose_variable(std::vector<TapsVariable> variables, const std::string& wanted,
                       std::string_view file) {
  std::string names;
  for (const TapsVariable& variable : variables) {
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", variable.name);
  }
  if (variables.size() > 1 || !wanted.empty()) {
    std::erase_if(variables, [&](const TapsVariable& variable) {
      return wanted.empty() ? variable.matrix.values.size() == 1 : variable.name != wanted;
    });
  }
  if (variables.size() == 1) return std::move(variables.front().matrix);
  if (names == "''") reject(file, fmt::format("has no variables, so none is '{}'", wanted));
  reject(file, fmt::format("holds {}; name one of them, as in {}:NAME", names, file));
}

bool is_symmetric(std::span<const double> row) {
  return std::equal(row.begin(), row.end(), row.rbegin(), [](double a, double b) {
    return std::abs(std::abs(a) - std::abs(b)) <= 1e-6 * std::abs(a);
  });
}

// Unnamed rows of IIR coefficients give themselves away by a stable denominator that starts with 1.
void refuse_iir_rows(const Matrix& matrix, std::string_view file) {
  const auto row = [&](std::size_t index) {
    return std::span(matrix.values).subspan(index * matrix.columns(), matrix.columns());
  };
  const auto is_denominator = [](std::span<const double> terms) {
    return terms[0] == 1 && terms[1] != 0 && std::abs(terms.back()) < 1;
  };
  bool sections = matrix.columns() == 6;
  for (std::size_t i = 0; sections && i < matrix.rows; ++i) {
    sections = is_denominator(row(i).subspan(3)) && !is_symmetric(row(i)) &&
               (matrix.rows > 1 || is_symmetric(row(i).first(3)));
  }
  if (sections) reject_iir(file, "its rows are second-order sections");
  if (matrix.rows == 2 && matrix.columns() > 2 && is_symmetric(row(0)) && is_denominator(row(1)) &&
      row(1).back() != 0) {
    reject_iir(file, "its rows are a numerator and a denominator");
  }
}

Taps to_taps(Matrix matrix, std::string_view file) {
  const std::size_t filters = matrix.columns() == 1 ? 1 : matrix.rows;
  try {
    return Taps::per_channel(std::move(matrix.values), filters);
  } catch (const InvalidArgument& error) {
    reject(file, error.what());
  }
}

std::pair<os::Path, std::string> split_variable(const os::Path& name) {
  const std::string last = name.filename().string();
  const std::size_t colon = last.rfind(':');
  if (colon == std::string::npos || os::status_of(name).kind != os::FileKind::missing) {
    return {name, ""};
  }
  return {name.parent_path() / last.substr(0, colon), last.substr(colon + 1)};
}

std::string taps_as_text(const Taps& taps, char separator) {
  std::string text;
  for (std::size_t i = 0; i < taps.filters(); ++i) {
    for (const double tap : taps.filter(i)) {
      // Always with a point, so that a comma beside it cannot pass for a decimal one.
      text += fmt::format("{:#}{}", tap, taps.filters() == 1 ? '\n' : separator);
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace
}  // namespace formats

TapsFile read_taps(const std::filesystem::path& name) {
  const auto [path, wanted] = formats::split_variable(name);
  const std::string file = path.string();
  std::vector<formats::TapsVariable> variables = formats::read_variables(path);

  std::optional<double> rate;
  if (variables.size() > 1) {
    const auto stored = formats::take(variables, {"fs", "rate", "sfreq", "srate"});
    if (stored && stored->matrix.values.size() == 1) rate = stored->matrix.values.front();
  }
  const double denominator = formats::take_denominator(variables, file);
  formats::Matrix matrix = formats::choose_variable(std::move(variables), wanted, file);
  formats::refuse_iir_rows(matrix, file);
  for (double& tap : matrix.values) tap /= denominator;
  return {formats::to_taps(std::move(matrix), file), rate, path};
}

void write_taps(const std::filesystem::path& path, const Taps& taps, Overwrite overwrite) {
  const std::string extension = formats::extension_of(path);
  for (const std::string_view other : {".coe", ".fcf", ".h", ".mat", ".npz"}) {
    if (extension != other) continue;
    formats::reject(path.string(), "taps are saved as text or NumPy; use .txt, .csv or .npy");
  }
  formats::OutputFiles files(overwrite);
  os::File& file = files.add(path);
  if (extension == ".npy") {
    std::vector<std::uint64_t> shape = {taps.length()};
    if (taps.filters() > 1) shape.insert(shape.begin(), taps.filters());
    file.write(formats::bytes_of(formats::npy_header_text(SampleType::float64, shape)));
    for (std::size_t i = 0; i < taps.filters(); ++i) file.write(std::as_bytes(taps.filter(i)));
  } else {
    file.write(formats::bytes_of(formats::taps_as_text(taps, extension == ".csv" ? ',' : ' ')));
  }
  files.commit();
}

}  // namespace firth
