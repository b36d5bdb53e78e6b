#include "ml/operators/table.hpp"

#include <fmt/core.h>

#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/shape.hpp"

namespace firth::ml::onnx {
namespace {

std::string about_node(const Node& node, const Error& error) {
  return fmt::format("{}: {}", name_of(node), error.what());
}

void apply_checked(const Node& node, Call& call) {
  const Operator& entry = *find_operator(node.type);
  if (call.inputs.size() > entry.most_inputs) {
    throw InvalidArgument(
        fmt::format("it has {} inputs, and takes {}", call.inputs.size(), entry.most_inputs));
  }
  entry.apply(call);
  call.check_attributes_were_read();
  for (std::size_t i = call.results.size(); i < node.outputs.size(); ++i) {
    if (!node.outputs[i].empty())
      throw InvalidArgument(fmt::format("its output {} is not supported", i));
  }
  call.results.resize(node.outputs.size());
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  for (const auto family : {arithmetic_operators(), layer_operators(), shape_operators(),
                            indexing_operators(), reduction_operators(), recurrent_operators(),
                            signal_operators(), einsum_operators(), classical_operators()}) {
    for (const Operator& entry : family) {
      if (entry.name == name) return &entry;
    }
  }
  return nullptr;
}

std::vector<Tensor> evaluate(const Node& node, std::vector<Tensor> inputs, const TensorDevice& host,
                             TrainingMode* training) {
  Call call(node, std::move(inputs), host, training);
  try {
    apply_checked(node, call);
  } catch (const TooLarge& error) {
    throw TooLarge(about_node(node, error));
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(about_node(node, error));
  }
  return std::move(call.results);
}

}  // namespace firth::ml::onnx
