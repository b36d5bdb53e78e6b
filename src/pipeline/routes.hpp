// Turns a plan into stages.
#pragma once

#include <vector>

#include "pipeline/lane.hpp"
#include "pipeline/plan.hpp"

namespace firth::pipeline {

struct Routes {
  std::vector<Route> all;             ///< Between them, they fill every column of the output.
  std::vector<FilterStage*> filters;  ///< The first routes' stages: one for each group.
};

/// `output` is the shape of the writer's blocks. Throws DeviceError for an unusable device.
[[nodiscard]] Routes make_routes(const formats::Reader& input, const Plan& plan,
                                 const formats::BlockShape& output,
                                 const FilterFileOptions& options);

}  // namespace firth::pipeline
