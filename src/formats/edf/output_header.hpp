#pragma once

#include <string>
#include <vector>

#include "formats/edf/source.hpp"
#include "formats/format.hpp"

namespace firth::formats {

/// Records keep their span of time and their annotations, so each must keep whole frames.
[[nodiscard]] bool can_keep_edf_header(const EdfSource& source, const OutputRequest& request);

/// The header of a filtered copy of `source`, with the input's ranges. Throws InvalidArgument if
/// the format cannot hold what is requested.
[[nodiscard]] EdfHeader edf_output_header(const EdfSource& source, const OutputRequest& request,
                                          std::vector<std::string>& warnings);

/// Adds what each channel has gone through to its prefiltering field.
void state_prefilters(EdfHeader& header, const RecordingInfo& info, const OutputRequest& request,
                      std::vector<std::string>& warnings);

}  // namespace firth::formats
