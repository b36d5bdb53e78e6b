// Turns a plan into stages.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "pipeline/lane.hpp"
#include "pipeline/plan.hpp"

namespace firth::pipeline {

/// The stage of one of the routes that filter.
struct RouteFilter {
  FilterStage* stage = nullptr;
  std::size_t group = 0;  ///< In the plan. A group is split if only a part of it is referenced.
  std::optional<Statistic> reference;
};

struct Routes {
  std::vector<Route> all;            ///< Between them, they fill every column of the output.
  std::vector<RouteFilter> filters;  ///< Of the first routes, in the order of their groups.
};

/// `output` is the shape of the writer's blocks, and `pool` outlives the routes. Throws DeviceError
/// for an unusable device.
[[nodiscard]] Routes make_routes(const formats::Reader& input, const Plan& plan,
                                 const formats::BlockShape& output,
                                 const FilterFileOptions& options, ThreadPool& pool);

}  // namespace firth::pipeline
