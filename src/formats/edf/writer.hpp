#pragma once

#include "formats/edf/header.hpp"
#include "formats/format.hpp"

namespace firth::formats {

/// The recording that a writer makes a filtered copy of.
struct EdfSource {
  const os::File& file;
  const EdfHeader& header;
  const RecordingInfo& info;
};

[[nodiscard]] std::unique_ptr<Writer> make_edf_writer(const EdfSource& source,
                                                      const OutputRequest& request,
                                                      OutputFiles& files);

}  // namespace firth::formats
