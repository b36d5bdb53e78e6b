// Taps in files. docs/formats.md lists the forms.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "firth/taps.hpp"

namespace firth {

struct TapsFile {
  Taps taps;                   ///< A matrix has a filter in each row.
  std::optional<double> rate;  ///< The rate that they were designed for, if the file gives it.
  std::filesystem::path path;  ///< The file, without any ":VARIABLE".
};

/// Reads "FILE" or "FILE:VARIABLE", which is split only if the whole names no file.
/// Throws FileError if it is missing, holds an IIR filter, or cannot be read without guessing.
[[nodiscard]] TapsFile read_taps(const std::filesystem::path& name);

/// What to do about an output file that exists.
enum class Overwrite : std::uint8_t { refuse, replace };

/// Saves taps with all their digits, whole or not at all: as .npy if `path` ends so, and else as
/// text, with a line for each shared tap or for each channel's filter. Throws FileError.
void write_taps(const std::filesystem::path& path, const Taps& taps,
                Overwrite overwrite = Overwrite::refuse);

}  // namespace firth
