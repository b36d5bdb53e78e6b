// Checks a binary .mat file before matio sees it. matio recurses as deep as a file nests, and
// allocates whatever size a file claims.
#pragma once

#include <cstddef>

#include "base/os/file.hpp"
#include "base/os/library.hpp"

namespace firth::formats {

/// Of structs and cells within each other.
inline constexpr std::size_t deepest_mat_nesting = 32;

/// Throws FileError if the file is cut off, claims more than it holds, or is past the limits. zlib
/// and HDF5 are found through `matio`, which brings them.
void check_mat_limits(const os::File& file, const os::Library& matio);

/// The part of that for version 7.3, which is HDF5.
void check_hdf5_mat_limits(const std::string& path, const os::Library& matio);

/// Throws the FileError for a file that has more than `most` arrays, or nests too deeply.
[[noreturn]] void reject_large_mat(std::string_view file, std::size_t most);

}  // namespace firth::formats
