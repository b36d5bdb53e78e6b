// Taps in files. docs/taps.md lists the forms.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "firth/overwrite.hpp"
#include "firth/taps.hpp"

namespace firth {

struct TapsFile {
  Taps taps;                   ///< A matrix has a filter in each row.
  std::optional<double> rate;  ///< The rate that they were designed for, if the file gives it.
  std::filesystem::path path;  ///< The file, without any ":VARIABLE".
};

/// Reads "FILE" or "FILE:VARIABLE", which is split only if the whole names no file, and multiplies
/// the taps by `scale`. Throws FileError if the file is missing, holds an IIR filter, holds
/// fixed-point words and no scale is given, or cannot be read without guessing. Text that declares
/// no encoding is in `encoding`, by iconv's name for it, or else in UTF-8.
[[nodiscard]] TapsFile read_taps(const std::filesystem::path& name,
                                 std::optional<double> scale = std::nullopt,
                                 std::string_view encoding = {});

/// Saves taps with all their digits, whole or not at all: as .npy, or as text (.txt, .csv, .tsv,
/// .dat, .taps or no extension) with a line for each shared tap or for each channel's filter.
/// Throws FileError, for any other extension too.
void write_taps(const std::filesystem::path& path, const Taps& taps,
                Overwrite overwrite = Overwrite::refuse);

}  // namespace firth
