// The prefiltering field of an EDF channel, from which readers take its pass band. EDF+ gives it
// the form "HP:0.1Hz LP:75Hz N:50Hz", and recorders add what they like.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/format.hpp"

namespace firth::formats {

struct PrefilterText {
  std::string text;
  bool shortened = false;  ///< Some of the recorder's own words had to make room.
};

[[nodiscard]] FilterNote prefilter_band(std::string_view field);

/// The field after a filter: the narrower of the old and the new cut-offs, then the recorder's own
/// words, then as much of the note as fits. `nyquist` is given if the rate has fallen.
[[nodiscard]] PrefilterText prefilter_after(std::string_view field, const FilterNote& note,
                                            std::optional<double> nyquist);

}  // namespace firth::formats
