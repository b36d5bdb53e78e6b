// Arrays in NumPy's .npy files.
#pragma once

#include <filesystem>
#include <span>

#include "firth/array.hpp"
#include "firth/overwrite.hpp"

namespace firth {

/// Throws FileError unless the file holds a whole array of float32, in either order of axes or
/// bytes.
[[nodiscard]] Array read_array(const std::filesystem::path& path);

struct WriteArrayOptions {
  Overwrite overwrite = Overwrite::refuse;

  /// Files that must not be replaced, under whatever name.
  std::span<const std::filesystem::path> inputs{};
};

/// Throws the FileError that write_array() would, where that is known before there is an array.
void check_array_output(const std::filesystem::path& path, const WriteArrayOptions& options = {});

/// Saves an array whole or not at all. Throws FileError.
void write_array(const std::filesystem::path& path, const ArrayView& array,
                 const WriteArrayOptions& options = {});

}  // namespace firth
