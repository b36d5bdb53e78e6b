// The header of a NumPy .npy file, which holds recordings and taps alike.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "formats/frames.hpp"

namespace firth::formats {

struct NpyHeader {
  std::vector<std::uint64_t> shape;
  std::string descr;  ///< NumPy's name for the stored type, such as "<i2".
  bool fortran_order = false;
  SampleType type = SampleType::float64;  ///< What the samples are read as.
  Encoding encoding;                      ///< Its size is always set.
  std::uint64_t data_offset = 0;
};

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The length of npy_header_text() for 1 or 2 dimensions, so that it can be written last.
inline constexpr std::size_t npy_header_bytes = 128;

/// Refuses all but an array of real numbers with 1 or 2 dimensions that the file holds whole.
[[nodiscard]] NpyHeader read_npy_header(const os::File& file);

enum class Ranks : std::uint8_t { one_or_two, any };

/// The same for an array that may be empty, or whose shape may not be true.
[[nodiscard]] NpyHeader read_npy_dictionary(const os::File& file, Ranks ranks = Ranks::one_or_two);

/// The header of a C-order array.
[[nodiscard]] std::string npy_header_text(SampleType type, std::span<const std::uint64_t> shape);
[[nodiscard]] std::string npy_header_text(std::string_view descr,
                                          std::span<const std::uint64_t> shape);

/// A shape as NumPy writes it: "(3, 4)", "(3,)" or "()".
[[nodiscard]] std::string as_python_tuple(std::span<const std::uint64_t> shape);

}  // namespace firth::formats
