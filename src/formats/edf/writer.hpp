#pragma once

#include "formats/edf/source.hpp"
#include "formats/format.hpp"

namespace firth::formats {

/// Writes a filtered copy of `source`, in blocks of whole records.
[[nodiscard]] std::unique_ptr<Writer> make_edf_writer(const EdfSource& source,
                                                      const OutputRequest& request,
                                                      OutputFiles& files);

}  // namespace firth::formats
