// What firth keeps of an ONNX model.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "firth/model.hpp"
#include "firth/tensor.hpp"

namespace firth::ml::onnx {

/// Shapes, axes and indices, which are worked out before any data is seen.
struct Integers {
  Shape shape;
  std::vector<std::int64_t> values;
};

/// Truth values are Tensors of 1 and 0. The first alternative is an input that is left out.
using Value = std::variant<std::monostate, Tensor, Integers>;

/// The first alternative is of a kind that no operator here takes.
using Attribute = std::variant<std::monostate, std::int64_t, float, std::string,
                               std::vector<std::int64_t>, std::vector<float>, Value>;

struct Node {
  std::string type;  ///< With its domain in front, unless that is ONNX's own.
  std::string name;
  std::vector<std::string> inputs;  ///< An empty name is one that is left out.
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

/// The numbers of TensorProto.DataType that firth can hold.
namespace type {
inline constexpr std::int64_t float32 = 1;
inline constexpr std::int64_t int32 = 6;
inline constexpr std::int64_t int64 = 7;
inline constexpr std::int64_t boolean = 9;
inline constexpr std::int64_t float64 = 11;
}  // namespace type

/// Such as "float16".
[[nodiscard]] std::string type_name(std::int64_t type);

struct Declaration {
  Port port;
  std::int64_t type = 0;
  bool has_shape = false;
};

struct Graph {
  std::int64_t opset = 0;
  std::vector<Declaration> inputs;  ///< Without those that are constants.
  std::vector<Declaration> outputs;
  std::map<std::string, Value, std::less<>> constants;
  std::vector<Node> nodes;
  std::vector<std::filesystem::path> files;

  /// Those of constants that were left out for their type.
  std::vector<std::int64_t> unusable_types;
};

/// Reads a model, and puts its constants on `host`. Throws FileError if a file cannot be read, and
/// InvalidArgument for what is wrong within one.
[[nodiscard]] Graph read_graph(const std::filesystem::path& path, const TensorDevice& host);

/// A name from a model, in quotes, and fit for a message.
[[nodiscard]] std::string in_quotes(std::string_view name);

}  // namespace firth::ml::onnx
