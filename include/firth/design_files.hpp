// Saving a filter for other programs, and as a picture for people.
#pragma once

#include <filesystem>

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
};

/// Writes neither file if one of them is refused. `designed_as` is as in measure().
/// Throws FileError, or InvalidArgument if the plot's name has an extension other than .svg.
void save_design(const DesignFiles& files, const Taps& taps, double rate,
                 const DesignOptions& designed_as = {});

}  // namespace firth
