// What one output of a job holds, and how that is made. It is settled, and refused if need be,
// before any sample is written.
#pragma once

#include <vector>

#include "dsp/plan/plan.hpp"
#include "firth/filter_file.hpp"
#include "formats/format.hpp"

namespace firth::pipeline {

using dsp::ChannelList;

struct Plan {
  dsp::ChainPlan chain;  ///< Its filters are only those that the output needs.
  ChannelList columns;   ///< The chain's channel in each column of the output.
  formats::OutputRequest request;

  [[nodiscard]] const Channel& channel(std::size_t column) const {
    return chain.channels[columns[column]];
  }
  [[nodiscard]] const dsp::Provenance& provenance(std::size_t column) const {
    return chain.provenance[columns[column]];
  }
};

/// `steps` are those of `output`, with their files read. Throws InvalidArgument if they do not suit
/// the recording.
[[nodiscard]] Plan make_plan(formats::Reader& input, const JobOutput& output,
                             std::span<const Step> steps, const FilterFileOptions& options);

}  // namespace firth::pipeline
