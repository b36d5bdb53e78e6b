// An operator is a function that says what a node means in tensor operations, and a line in the
// table at the end of its family's file. The same function folds constants, infers shapes and,
// since what it does is traced, makes the instructions that run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ml/operators/call.hpp"

namespace firth::ml::onnx {

/// The opsets whose definitions of these operators are followed.
inline constexpr std::int64_t first_opset = 13;
inline constexpr std::int64_t last_opset = 29;

inline constexpr std::size_t any_number = SIZE_MAX;

struct Operator {
  std::string_view name;
  void (*apply)(Call& call);
  std::size_t most_inputs = 1;

  /// Inputs [first_moved, end_moved) are only moved about, and so may hold integers. The operator
  /// then sees tensors that stand for them.
  std::size_t first_moved = 0;
  std::size_t end_moved = 0;
};

[[nodiscard]] std::span<const Operator> arithmetic_operators();
[[nodiscard]] std::span<const Operator> layer_operators();
[[nodiscard]] std::span<const Operator> shape_operators();

/// Null if firth has no such operator.
[[nodiscard]] const Operator* find_operator(std::string_view name);

/// The results of a node whose operator is known. Throws InvalidArgument, naming the node.
[[nodiscard]] std::vector<Value> evaluate(const Node& node, std::vector<Value> inputs,
                                          const TensorDevice& host);

}  // namespace firth::ml::onnx
