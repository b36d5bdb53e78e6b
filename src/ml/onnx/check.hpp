#pragma once

#include "ml/onnx/graph.hpp"

namespace firth::ml::onnx {

/// Throws InvalidArgument if the graph needs what firth lacks, all of which is listed, or unless
/// each name is made once and before it is used.
void check_graph(const Graph& graph);

}  // namespace firth::ml::onnx
