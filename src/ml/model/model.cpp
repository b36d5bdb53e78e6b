#include "firth/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "firth/error.hpp"
#include "ml/model/batch_runner.hpp"
#include "ml/model/network.hpp"
#include "ml/model/trace_runner.hpp"
#include "ml/tensor/operations.hpp"

namespace firth {

struct Model::State {
  State(const std::filesystem::path& path, const ModelOptions& options)
      : network(path), batches(network, options.placement), while_running(options.while_running) {}

  // Each runner holds a device and a copy of the weights, so only the latest few are kept.
  ml::TraceRunner& runner_on(ml::Backend& backend) {
    constexpr std::size_t most_runners = 8;
    for (ml::TraceRunner& runner : runners) {
      if (&runner.backend() == &backend) return runner;
    }
    if (runners.size() == most_runners) runners.erase(runners.begin());
    return runners.emplace_back(backend.shared_from_this());
  }

  void expect_one_output() const {
    if (network.outputs().size() == 1) return;
    throw InvalidArgument(
        fmt::format("the model has {} outputs; give run() a list of inputs to get them all",
                    network.outputs().size()));
  }

  ml::Network network;
  ml::BatchRunner batches;
  std::function<void()> while_running;
  std::vector<ml::TraceRunner> runners;  // For the caller's tensors.
};

Model::Model(const std::filesystem::path& path, const ModelOptions& options)
    : state_(std::make_unique<State>(path, options)) {}

Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

std::span<const Port> Model::inputs() const noexcept {
  return state_->network.inputs();
}

std::span<const Port> Model::outputs() const noexcept {
  return state_->network.outputs();
}

std::span<const std::filesystem::path> Model::files() const noexcept {
  return state_->network.files();
}

std::vector<Array> Model::run(std::span<const ArrayView> inputs) {
  return state_->batches.run(inputs, state_->while_running);
}

std::vector<Tensor> Model::run(std::span<const Tensor> inputs) {
  if (inputs.empty())
    throw InvalidArgument("with no tensor there is no device to run the model on");
  ml::Shapes shapes;
  std::vector<ml::StoragePointer> values;
  for (const Tensor& input : inputs) {
    shapes.push_back(input.shape());
    values.push_back(ml::Internals::storage(input).shared_from_this());
  }
  state_->network.check(shapes);
  const std::shared_ptr<const ml::Trace> trace = state_->network.trace(shapes);
  return state_->runner_on(ml::backend_of(inputs)).run(*trace, std::move(values));
}

Array Model::run(const ArrayView& input) {
  state_->expect_one_output();
  return std::move(run(std::span(&input, 1)).front());
}

Tensor Model::run(const Tensor& input) {
  state_->expect_one_output();
  return run(std::span(&input, 1)).front();
}

std::string Model::device() const {
  return state_->batches.devices();
}

Explanation Model::explain() const {
  return state_->batches.explain();
}

std::span<const std::string> Model::warnings() const noexcept {
  return state_->batches.warnings();
}

}  // namespace firth
