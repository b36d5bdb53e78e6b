// Checks a .mat file of version 4 to 7 before matio sees it, and finds where its matrices lie.
// matio recurses as deep as a file nests, allocates whatever size a file claims, and can read a
// compressed matrix only from its start.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"
#include "formats/reading/inflater.hpp"

namespace firth::formats {

/// Of structs and cells within each other.
inline constexpr std::size_t deepest_mat_nesting = 32;

struct MatLimits {
  std::size_t arrays = 0;
  std::uint64_t inflated_bytes = 0;  ///< Of compressed structs and cells.
  std::string_view advice;           ///< For a file that is past them.
};

/// The real numbers of an array, which may be stored in a narrower type than its own.
struct MatNumbers {
  std::optional<CompressedRange> compressed{};  ///< The variable that they are in.
  std::uint64_t offset = 0;                     ///< In that, once inflated, or else in the file.
  std::uint64_t bytes = 0;
  std::uint32_t type = 0;  ///< One of matio_types.
  bool big_endian = false;
};

/// Of each matrix that is a variable, or within single structs. A key is the variable's number in
/// the file, and then that of each field.
using MatPlaces = std::map<std::vector<std::size_t>, MatNumbers>;

/// Whether the file is of version 7.3.
[[nodiscard]] bool is_hdf5_mat(const os::File& file);

/// Throws FileError if the file is cut off, claims more than it holds, or is past the limits.
MatPlaces survey_mat(const os::File& file, const MatLimits& limits,
                     const os::WhileWaiting& while_waiting = {});

/// Throws the FileError for a file that has too many arrays, or nests too deeply.
[[noreturn]] void reject_large_mat(std::string_view file, const MatLimits& limits);

}  // namespace firth::formats
