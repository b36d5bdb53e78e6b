// How a job is cut into blocks. It depends on the recording's shape and the taps alone, never on
// the machine, so that a rerun gives the same bytes.
#pragma once

#include <cstddef>
#include <span>

#include "formats/format.hpp"
#include "pipeline/lane.hpp"

namespace firth::pipeline {

struct BlockSize {
  std::size_t input_records = 0;
  std::size_t output_records = 0;  ///< Room for one block's results, and for what lanes carry over.
};

[[nodiscard]] BlockSize choose_block_size(const formats::Reader& reader,
                                          const formats::BlockShape& output,
                                          std::span<const Route> routes);

}  // namespace firth::pipeline
