// The arrays of a MATLAB file of any version, which are read only as they are asked for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/matlab/survey.hpp"
#include "formats/reading/matrix_reader.hpp"

namespace firth::formats {

inline constexpr MatLimits recording_mat_limits{500'000, UINT64_MAX, "save it with -v7.3"};

enum class MatKind : std::uint8_t {
  numbers,  ///< Real ones, in a full array.
  text,
  structure,
  other,
};

/// It keeps its file open. Every failure is a FileError.
class MatArray {
 public:
  MatArray() = default;
  MatArray(const MatArray&) = delete;
  MatArray& operator=(const MatArray&) = delete;
  virtual ~MatArray() = default;

  MatKind kind = MatKind::other;
  std::vector<std::uint64_t> shape;       ///< The first axis varies fastest.
  SampleType type = SampleType::float64;  ///< The one that holds its numbers.
  std::vector<std::string> fields;

  /// The product of its lengths, or 2⁶² if that is more.
  [[nodiscard]] std::uint64_t count() const noexcept;

  /// A field of one of its structs; null if there is no such field.
  [[nodiscard]] std::unique_ptr<MatArray> field(std::string_view name, std::size_t element = 0);

  /// A field that holds one finite number, or one row of up to 4,096 characters, if it does.
  [[nodiscard]] std::optional<double> number(std::string_view name, std::size_t element = 0);
  [[nodiscard]] std::string text(std::string_view name, std::size_t element = 0);

  /// field(), by its place among `fields`.
  [[nodiscard]] virtual std::unique_ptr<MatArray> member(std::size_t field,
                                                         std::size_t element) = 0;

  /// All that a small array of numbers or of text holds.
  [[nodiscard]] virtual std::vector<double> values() = 0;
  [[nodiscard]] virtual std::string letters() = 0;

  /// The numbers of a variable, or of a field within single structs, as samples. If interleaved,
  /// its rows are the channels, and any third axis goes on in time. If planar, its columns are.
  [[nodiscard]] virtual ReadFrames frames(Layout layout) = 0;
};

/// The variables of a file, as the fields of one struct.
[[nodiscard]] std::unique_ptr<MatArray> open_mat(const os::Path& path,
                                                 const os::WhileWaiting& while_waiting);

/// The same for versions 4 to 7, and for version 7.3.
[[nodiscard]] std::unique_ptr<MatArray> open_matio_array(os::File file,
                                                         const os::WhileWaiting& while_waiting);
[[nodiscard]] std::unique_ptr<MatArray> open_hdf5_array(const os::Path& path);

}  // namespace firth::formats
