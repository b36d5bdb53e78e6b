#pragma once

#include <string>
#include <vector>

#include "formats/edf/source.hpp"
#include "formats/format.hpp"

namespace firth::formats {

/// The header of a filtered copy of `source`, with the input's ranges. Throws InvalidArgument if
/// the format cannot hold what is requested.
[[nodiscard]] EdfHeader edf_output_header(const EdfSource& source, const OutputRequest& request,
                                          std::vector<std::string>& warnings);

}  // namespace firth::formats
