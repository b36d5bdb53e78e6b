// How a job is cut into blocks. It depends on the recording's shape and the steps alone, never on
// the machine, so that a rerun gives the same bytes.
#pragma once

#include <cstddef>
#include <span>

#include "pipeline/pump.hpp"

namespace firth::pipeline {

/// The records of an input block. Throws OutOfMemory if the job as a whole would not fit.
[[nodiscard]] std::size_t choose_block_records(const formats::Reader& reader,
                                               std::span<const Destination> destinations);

}  // namespace firth::pipeline
