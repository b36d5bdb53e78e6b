#include "ml/model/network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/arithmetic.hpp"
#include "firth/error.hpp"
#include "ml/onnx/check.hpp"
#include "ml/operators/table.hpp"

namespace firth::ml {
namespace {

using onnx::in_quotes;
using onnx::Node;
using onnx::Value;

// The batch sizes that a model is tried at.
constexpr std::size_t first_probe = 5;
constexpr std::size_t second_probe = 7;

// An instruction takes about 600 bytes, with its slot. A longer trace than the first limit allows
// is not recorded until the model runs.
constexpr std::size_t most_instructions_at_loading = 20'000;
constexpr std::size_t most_instructions_in_a_run = 2'000'000;

// The value for `key` in a short list that has the latest first.
template <class Entry, class Make>
Entry cached(std::list<std::pair<Shapes, Entry>>& entries, const Shapes& key, const Make& make) {
  constexpr std::size_t most_entries = 32;
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const auto& entry) { return entry.first == key; });
  if (found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
  } else {
    entries.emplace_front(key, make());
    if (entries.size() > most_entries) entries.pop_back();
  }
  return entries.front().second;
}

std::string port_shape_text(const Port& port) {
  std::vector<std::string> lengths;
  for (const std::optional<std::size_t>& length : port.shape) {
    lengths.push_back(length ? std::to_string(*length) : "any");
  }
  return fmt::format("({}{})", fmt::join(lengths, ", "), port.shape.size() == 1 ? "," : "");
}

// Compares the axes from `first` on.
bool fits_port(const Shape& shape, const Port& port, std::size_t first) {
  if (shape.size() != port.shape.size()) return false;
  for (std::size_t axis = first; axis < shape.size(); ++axis) {
    if (port.shape[axis].value_or(shape[axis]) != shape[axis]) return false;
  }
  return true;
}

// Nothing if some axis other than a first one is free.
std::optional<Shapes> shapes_at(std::span<const Port> ports, std::size_t samples) {
  Shapes shapes;
  for (const Port& port : ports) {
    Shape& shape = shapes.emplace_back();
    for (const std::optional<std::size_t>& length : port.shape) {
      if (!length && !shape.empty()) return std::nullopt;
      shape.push_back(length.value_or(samples));
    }
  }
  return shapes;
}

// PyTorch stores a linear layer's weights transposed. Transposing them once, when the model loads,
// serves every trace.
void transpose_weights(Node& node, std::map<std::string, Value, std::less<>>& constants) {
  const auto flag = node.attributes.find("transB");
  if (node.type != "Gemm" || flag == node.attributes.end() || node.inputs.size() < 2) return;
  const auto* is_transposed = std::get_if<std::int64_t>(&flag->second);
  const auto found = constants.find(node.inputs[1]);
  const Tensor* weights = found == constants.end() ? nullptr : std::get_if<Tensor>(&found->second);
  if (is_transposed == nullptr || *is_transposed == 0 || weights == nullptr ||
      weights->shape().size() != 2) {
    return;
  }
  node.inputs[1] += std::string_view("\0transposed", 11);
  if (!constants.contains(node.inputs[1])) constants.emplace(node.inputs[1], transpose(*weights));
  node.attributes.erase(flag);
}

void apply_node(const Node& node, std::map<std::string, Value, std::less<>>& values,
                const TensorDevice& host) {
  std::vector<Value> inputs;
  for (const std::string& name : node.inputs)
    inputs.push_back(name.empty() ? Value() : values.at(name));
  std::vector<Value> results = onnx::evaluate(node, std::move(inputs), host);
  for (std::size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = std::move(results[i]);
}

}  // namespace

Shapes with_batch(Shapes shapes, std::size_t samples) {
  for (Shape& shape : shapes) shape.front() = samples;
  return shapes;
}

Network::Network(const std::filesystem::path& path)
    : constants_(std::make_shared<ConstantsBackend>()),
      host_(Internals::device(constants_)),
      most_instructions_(most_instructions_at_loading) {
  try {
    graph_ = onnx::read_graph(path, host_);
    onnx::check_graph(graph_);
    for (const onnx::Declaration& input : graph_.inputs) inputs_.push_back(input.port);
    for (const onnx::Declaration& output : graph_.outputs) outputs_.push_back(output.port);
    constants_->start_budget();
    fold_constants();
    infer_outputs();
    constants_->end_budget();
    most_instructions_ = most_instructions_in_a_run;
  } catch (const InvalidArgument& error) {
    throw FileError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

void Network::fold_constants() {
  const auto is_constant = [&](const std::string& name) {
    return name.empty() || graph_.constants.contains(name);
  };
  std::set<std::string> used;
  for (const Port& output : outputs_) used.insert(output.name);
  for (Node& node : std::exchange(graph_.nodes, {})) {
    if (std::all_of(node.inputs.begin(), node.inputs.end(), is_constant)) {
      apply_node(node, graph_.constants, host_);
      continue;
    }
    transpose_weights(node, graph_.constants);
    used.insert(node.inputs.begin(), node.inputs.end());
    graph_.nodes.push_back(std::move(node));
  }
  std::erase_if(graph_.constants,
                [&](const auto& constant) { return !used.contains(constant.first); });
}

// An output's axis is free if it differs between two batch sizes.
void Network::infer_outputs() {
  if (!shapes_at(inputs_, 1)) return;
  std::vector<std::shared_ptr<const Trace>> traces;
  constants_->start_budget();
  try {
    try {
      for (const std::size_t samples : {first_probe, second_probe}) {
        traces.push_back(trace(*shapes_at(inputs_, samples)));
      }
    } catch (const InvalidArgument&) {
      // The tensors may be too large for several samples, or the batch be free in name only.
      std::ignore = trace(*shapes_at(inputs_, 1));
      return;
    }
  } catch (const TooLarge&) {
    return;
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Shape& shape = traces[0]->outputs[i].shape;
    const Shape& other = traces[1]->outputs[i].shape;
    Port& port = outputs_[i];
    // Exporters often leave the example's batch size in an output.
    if (graph_.outputs[i].has_shape && !fits_port(shape, port, 1)) {
      throw InvalidArgument(
          fmt::format("the output {} is said to have the shape {}, and comes out as {}",
                      in_quotes(port.name), port_shape_text(port), shape_text(shape)));
    }
    port.shape.assign(shape.begin(), shape.end());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (axis >= other.size() || shape[axis] != other[axis]) port.shape[axis].reset();
    }
  }
}

std::vector<Tensor> Network::forward(std::span<const Tensor> inputs) const {
  auto values = graph_.constants;
  for (std::size_t i = 0; i < inputs.size(); ++i) values[inputs_[i].name] = inputs[i];
  for (const Node& node : graph_.nodes) apply_node(node, values, host_);

  std::vector<Tensor> results;
  for (const Port& output : outputs_) {
    const Tensor* result = std::get_if<Tensor>(&values.at(output.name));
    if (result == nullptr)
      throw InvalidArgument(fmt::format("the output {} is not float32", in_quotes(output.name)));
    results.push_back(*result);
  }
  return results;
}

Trace Network::make_trace(const Shapes& shapes) const {
  return record_trace([this](std::span<const Tensor> inputs) { return forward(inputs); }, shapes,
                      host_, most_instructions_);
}

void Network::check(const Shapes& shapes) const {
  if (shapes.size() != inputs_.size()) {
    std::vector<std::string> names;
    for (const Port& input : inputs_) names.push_back(in_quotes(input.name));
    throw InvalidArgument(fmt::format("the model was given {} input{}, and takes {}{}{}",
                                      shapes.size(), shapes.size() == 1 ? "" : "s", inputs_.size(),
                                      names.empty() ? "" : ": ", fmt::join(names, ", ")));
  }
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (fits_port(shapes[i], inputs_[i], 0)) continue;
    const bool is_only_batch = fits_port(shapes[i], inputs_[i], 1);
    throw InvalidArgument(
        fmt::format("the input {} has the shape {}, and the model takes {}{}",
                    in_quotes(inputs_[i].name), shape_text(shapes[i]), port_shape_text(inputs_[i]),
                    is_only_batch ? "; export it with a dynamic batch size" : ""));
  }
}

std::shared_ptr<const Trace> Network::trace(const Shapes& shapes) {
  const std::scoped_lock lock(mutex_);
  return cached(traces_, shapes, [&] { return std::make_shared<const Trace>(make_trace(shapes)); });
}

std::optional<SampleCost> Network::sample_cost(const Shapes& shapes) {
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (shapes[i].empty() || inputs_[i].shape.front() || shapes[i][0] != shapes[0][0])
      return std::nullopt;
  }
  const auto probe = [&]() -> std::optional<SampleCost> {
    try {
      const Trace first = make_trace(with_batch(shapes, first_probe));
      const Trace second = make_trace(with_batch(shapes, second_probe));
      if (!samples_are_independent(first, first_probe, second, second_probe)) return std::nullopt;
      SampleCost cost{{}, first.operations / first_probe, divide_up(first.peak, first_probe)};
      for (const Trace::Output& output : first.outputs) cost.outputs.push_back(output.shape);
      cost.outputs = with_batch(cost.outputs, 1);
      // A slice may be one sample, whose axis a Squeeze takes away. Its values must stay as many.
      const Trace single = make_trace(with_batch(shapes, 1));
      for (std::size_t i = 0; i < cost.outputs.size(); ++i) {
        if (product_of(single.outputs[i].shape) != product_of(cost.outputs[i])) return std::nullopt;
      }
      return cost;
    } catch (const InvalidArgument&) {
      return std::nullopt;  // The trace for the whole batch will say what is wrong, if anything is.
    }
  };
  const std::scoped_lock lock(mutex_);
  return cached(costs_, with_batch(shapes, 1), probe);
}

}  // namespace firth::ml
