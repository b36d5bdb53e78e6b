// Arrays in NumPy's .npy files.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "firth/any_array.hpp"
#include "firth/overwrite.hpp"

namespace firth {

/// Throws FileError unless the file holds a whole array of float32, in either order of axes or
/// bytes.
[[nodiscard]] Array read_array(const std::filesystem::path& path);

/// The same for an array that may also hold integers or truth values.
[[nodiscard]] AnyArray read_any_array(const std::filesystem::path& path);

/// Whether float64 is refused or is rounded.
enum class Reals : std::uint8_t { float32, any };

/// Reads such an array when its samples are asked for. One in Fortran order is read at once.
[[nodiscard]] ArraySource open_array(const std::filesystem::path& path,
                                     Reals reals = Reals::float32);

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

/// The same for any `type`. Strings are positions in `strings`.
void write_array(const std::filesystem::path& path, const AnyArrayView& array, ElementType type,
                 std::span<const std::string> strings, const WriteArrayOptions& options = {});

}  // namespace firth
