#include "ml/operators/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/shape.hpp"

namespace firth::ml::onnx {
namespace {

// Each integer is replaced by its place in a list, which a float32 holds exactly where it might not
// hold the integer. The results are then looked up in that list.
void move_integers(const Operator& entry, Call& call) {
  constexpr std::size_t most_places = 1 << 20;
  List list;
  for (std::size_t i = entry.first_moved; i < std::min(entry.end_moved, call.inputs.size()); ++i) {
    const List& values = call.integers(i);
    if (list.size() + values.size() > most_places)
      throw InvalidArgument("it has too many integers");
    std::vector<float> places(values.size());
    std::iota(places.begin(), places.end(), static_cast<float>(list.size()));
    list.insert(list.end(), values.begin(), values.end());
    call.inputs[i] = Tensor(call.host(), {call.shape(i), places});
  }
  entry.apply(call);
  for (Value& result : call.results) {
    const std::optional<Array> places = call.known(std::get<Tensor>(result));
    if (!places) throw InvalidArgument("firth has no integers that depend on the model's input");
    Integers moved{places->shape, {}};
    for (const float place : places->values)
      moved.values.push_back(list[static_cast<std::size_t>(place)]);
    result = std::move(moved);
  }
}

std::string about_node(const Node& node, const Error& error) {
  const std::string& name =
      node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
  return fmt::format("{} {}: {}", node.type, in_quotes(name), error.what());
}

void apply_checked(const Node& node, Call& call) {
  const Operator& entry = *find_operator(node.type);
  if (call.inputs.size() > entry.most_inputs) {
    throw InvalidArgument(
        fmt::format("it has {} inputs, and takes {}", call.inputs.size(), entry.most_inputs));
  }
  if (entry.end_moved > 0 && call.has_integers(entry.first_moved)) {
    move_integers(entry, call);
  } else {
    entry.apply(call);
  }
  call.check_attributes_were_read();
  for (std::size_t i = call.results.size(); i < node.outputs.size(); ++i) {
    if (!node.outputs[i].empty())
      throw InvalidArgument(fmt::format("its output {} is not supported", i));
  }
  call.results.resize(node.outputs.size());
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  for (const auto family : {arithmetic_operators(), layer_operators(), shape_operators()}) {
    for (const Operator& entry : family) {
      if (entry.name == name) return &entry;
    }
  }
  return nullptr;
}

std::vector<Value> evaluate(const Node& node, std::vector<Value> inputs, const TensorDevice& host) {
  Call call(node, std::move(inputs), host);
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
