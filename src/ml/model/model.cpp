#include "firth/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "firth/error.hpp"
#include "ml/model/network.hpp"
#include "ml/model/station.hpp"
#include "ml/model/team.hpp"
#include "ml/tensor/operations.hpp"

namespace firth {

struct Model::State {
  State(const std::filesystem::path& path, const ModelOptions& options)
      : network(path), team(network, options.placement), while_running(options.while_running) {}

  // Each station holds a device and a copy of the weights, so only the latest few are kept.
  ml::Station& station_on(ml::Backend& backend) {
    constexpr std::size_t most_stations = 8;
    for (ml::Station& station : stations) {
      if (&station.backend() == &backend) return station;
    }
    if (stations.size() == most_stations) stations.erase(stations.begin());
    return stations.emplace_back(backend.shared_from_this());
  }

  void expect_one_output() const {
    if (network.outputs().size() == 1) return;
    throw InvalidArgument(
        fmt::format("the model has {} outputs; give run() a list of inputs to get them all",
                    network.outputs().size()));
  }

  ml::Network network;
  ml::Team team;
  std::function<void()> while_running;
  std::vector<ml::Station> stations;  // For the caller's tensors.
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
  return state_->team.run(inputs, state_->while_running);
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
  const std::shared_ptr<const ml::Plan> plan = state_->network.plan(shapes);
  return state_->station_on(ml::backend_of(inputs)).run(*plan, std::move(values));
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
  return state_->team.devices();
}

Explanation Model::explain() const {
  return state_->team.explain();
}

std::span<const std::string> Model::warnings() const noexcept {
  return state_->team.warnings();
}

}  // namespace firth
