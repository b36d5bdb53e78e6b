#include "ml/model/evaluation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "firth/error.hpp"
#include "ml/operators/table.hpp"
#include "ml/tensor/operations.hpp"

namespace firth::ml {
namespace {

using onnx::in_quotes;
using onnx::Node;
using onnx::Values;

// PyTorch stores a linear layer's weights transposed. Transposing them once, when the model loads,
// serves every trace.
void transpose_weights(Node& node, Values& constants) {
  const auto flag = node.attributes.find("transB");
  if (node.type != "Gemm" || flag == node.attributes.end() || node.inputs.size() < 2) return;
  const auto* is_transposed = std::get_if<std::int64_t>(&flag->second);
  const auto weights = constants.find(node.inputs[1]);
  if (is_transposed == nullptr || *is_transposed == 0 || weights == constants.end() ||
      weights->second.shape().size() != 2) {
    return;
  }
  node.inputs[1] += std::string_view("\0transposed", 11);
  if (!constants.contains(node.inputs[1]))
    constants.emplace(node.inputs[1], transpose(weights->second));
  node.attributes.erase(flag);
}

bool holds(const onnx::Condition& condition, const Values& values, const TensorDevice& host) {
  const Tensor& truth = values.at(condition.name);
  if (truth.size() != 1 || truth.device() != host) {
    throw InvalidArgument(
        fmt::format("the condition {} of an If must be one value that does not depend on the data",
                    in_quotes(condition.name)));
  }
  return (truth.download().values.front() != 0) == condition.truth;
}

// The results of a node in a branch that is not taken are empty.
void apply_node(const Node& node, Values& values, const TensorDevice& host,
                onnx::TrainingMode* training) {
  std::vector<Tensor> results(node.outputs.size());
  if (std::ranges::all_of(node.conditions,
                          [&](const auto& each) { return holds(each, values, host); })) {
    std::vector<Tensor> inputs;
    for (const std::string& name : node.inputs)
      inputs.push_back(name.empty() ? Tensor() : values.at(name));
    results = onnx::evaluate(node, std::move(inputs), host, training);
  }
  for (std::size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = std::move(results[i]);
}

}  // namespace

void fold_constants(onnx::Graph& graph, const TensorDevice& host) {
  const auto is_constant = [&](const std::string& name) {
    return name.empty() || graph.constants.contains(name);
  };
  std::set<std::string> used;
  for (const onnx::Declaration& output : graph.outputs) used.insert(output.port.name);
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (std::ranges::all_of(node.inputs, is_constant) &&
        std::ranges::all_of(node.conditions, is_constant, &onnx::Condition::name)) {
      apply_node(node, graph.constants, host, nullptr);
      continue;
    }
    transpose_weights(node, graph.constants);
    used.insert(node.inputs.begin(), node.inputs.end());
    for (const onnx::Condition& condition : node.conditions) used.insert(condition.name);
    graph.nodes.push_back(std::move(node));
  }
  std::erase_if(graph.constants,
                [&](const auto& constant) { return !used.contains(constant.first); });
}

Values evaluate_graph(const onnx::Graph& graph, Values given, const TensorDevice& host,
                      onnx::TrainingMode* training) {
  given.insert(graph.constants.begin(), graph.constants.end());
  for (const Node& node : graph.nodes) apply_node(node, given, host, training);
  return given;
}

Tensor output_of(const Values& values, const Port& port) {
  const Tensor& result = values.at(port.name);
  const auto is_text = [](ElementType type) { return type == ElementType::string; };
  if (precision_of(result.type()) != precision_of(port.type) ||
      is_text(result.type()) != is_text(port.type)) {
    throw InvalidArgument(fmt::format("the output {} is {}, and comes out as {}",
                                      in_quotes(port.name), element_type_name(port.type),
                                      element_type_name(result.type())));
  }
  return cast(result, port.type);
}

}  // namespace firth::ml
