// Saving a filter for other programs, and as a picture for people; and reading a recursive one.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "firth/design.hpp"
#include "firth/overwrite.hpp"

namespace firth {

/// Where to save. An empty path is left out, and "-" is standard output.
struct DesignFiles {
  std::filesystem::path taps{};  ///< As write_taps() writes them.

  /// An SVG picture of the first filter's magnitude, ripple, impulse response and group delay.
  std::filesystem::path plot{};

  std::filesystem::path source{};  ///< The file that the taps were read from, which is kept safe.
  Overwrite overwrite = Overwrite::refuse;

  /// If there are any, they are saved in place of the taps, with a row of six numbers for each.
  std::optional<Sections> sections{};
};

struct SectionsFile {
  Sections sections;
  std::optional<double> rate;  ///< The rate that they were designed for, if the file gives it.
  std::filesystem::path path;  ///< The file, without any ":VARIABLE".
};

/// As read_taps(), for second-order sections or b and a. Throws FileError if the file holds
/// neither, or an unstable filter.
[[nodiscard]] SectionsFile read_sections(const std::filesystem::path& name,
                                         std::string_view encoding = {});

/// Writes neither file if one of them is refused. `designed_as` is as in measure().
/// Throws FileError, or InvalidArgument if the plot's name has an extension other than .svg.
void save_design(const DesignFiles& files, const Taps& taps, double rate,
                 const DesignOptions& designed_as = {});

}  // namespace firth
