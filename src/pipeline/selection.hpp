// Which channels a job filters.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "firth/filter_file.hpp"

namespace firth::pipeline {

/// The channels that are picked, in that order, or else all signals; less those that are skipped.
/// Throws InvalidArgument for an item that names no channel, or if none is left.
[[nodiscard]] std::vector<std::size_t> select_channels(const RecordingInfo& info,
                                                       const FilterFileOptions& options,
                                                       std::vector<std::string>& warnings);

/// Some channels' names for a message, as in "Fp1, Fp2, F3 and 61 more".
[[nodiscard]] std::string list_names(const RecordingInfo& info,
                                     const std::vector<std::size_t>& channels);

}  // namespace firth::pipeline
