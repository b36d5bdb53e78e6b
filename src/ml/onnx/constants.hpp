#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "ml/onnx/reading.hpp"

namespace firth::ml::onnx {

/// Reads a TensorProto of a graph whose first file is the model. The data may be in another file
/// of the model's folder, which is added to the graph's. A type that firth cannot hold is noted
/// there too, and gives no value.
[[nodiscard]] std::pair<std::string, Value> read_constant(std::string_view bytes, Reading& reading);

}  // namespace firth::ml::onnx
