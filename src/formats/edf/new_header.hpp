// The text of a new EDF+ or BDF+ header, which may have only printable ASCII.
#pragma once

#include <string>
#include <vector>

#include "formats/edf/source.hpp"

namespace firth::formats {

/// Sets the patient, the recording, the date and the time. `original` is null unless the input is
/// EDF or BDF too, and then its own text is kept.
void state_identity(EdfHeader& header, const EdfFileReader* original,
                    std::optional<ClockTime> start, std::vector<std::string>& warnings);

/// Sets each channel's label, transducer and unit, and the prefiltering text that it had.
void state_labels(EdfHeader& header, const EdfFileReader* original, const OutputRequest& request,
                  std::vector<std::string>& warnings);

}  // namespace firth::formats
