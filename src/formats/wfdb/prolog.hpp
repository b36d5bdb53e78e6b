// The bytes before the samples of a signal file, which may make it a MATLAB or WAV file too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/os/file.hpp"
#include "base/rates.hpp"
#include "formats/wfdb/header.hpp"

namespace firth::formats {

/// Those of `file` for an output of this many records, with the length and rate that they state
/// made true. Throws InvalidArgument if the rate changes and they are of no kind that firth knows.
[[nodiscard]] std::string output_prolog(const os::File& file, const WfdbGroup& group,
                                        std::uint64_t records, Ratio ratio);

}  // namespace firth::formats
