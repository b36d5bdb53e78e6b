// What a job will do to each channel. It is settled, and refused if need be, before any sample
// is written.
#pragma once

#include <string>
#include <vector>

#include "firth/filter_file.hpp"
#include "formats/format.hpp"
#include "pipeline/recipe.hpp"

namespace firth::pipeline {

struct Plan {
  std::vector<FilterGroup> groups;  ///< From the highest rate down; at least one.
  std::vector<bool> referenced;     ///< For each channel of the input. They are all in one group.
  std::vector<bool> counters;       ///< For each channel: a trigger that is decimated like a level.
  formats::OutputRequest output;    ///< Its channels that are not filtered are copied.
};

/// Throws InvalidArgument if the options do not suit the recording.
[[nodiscard]] Plan make_plan(formats::Reader& input, const os::Path& out,
                             const FilterFileOptions& options, const Recipe& recipe,
                             std::vector<std::string>& warnings);

}  // namespace firth::pipeline
