// A model as it is on any device: its checked graph, and the traces that have been made of it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "ml/model/constants_backend.hpp"
#include "ml/model/trace.hpp"
#include "ml/onnx/graph.hpp"

namespace firth::ml {

using Shapes = std::vector<Shape>;

/// The outputs and the cost of one sample, in a batch that can be divided.
struct SampleCost {
  Shapes outputs;  ///< Each with a first axis of length 1.
  double operations = 0;
  std::size_t peak = 0;
};

/// `shapes` with first axes of this length.
[[nodiscard]] Shapes with_batch(Shapes shapes, std::size_t samples);

/// May be used from several threads at once.
class Network {
 public:
  /// Reads and checks a model, and folds its constants. Unless it has free axes besides the batch,
  /// or that would take long, it is also traced, so that shapes which do not fit are found now.
  /// Throws FileError.
  explicit Network(const std::filesystem::path& path);

  /// The same, but throws InvalidArgument.
  explicit Network(const onnx::ModelBytes& model);

  [[nodiscard]] std::span<const Port> inputs() const noexcept { return inputs_; }
  [[nodiscard]] std::span<const Port> outputs() const noexcept { return outputs_; }
  [[nodiscard]] std::span<const std::filesystem::path> files() const noexcept {
    return graph_.files;
  }

  /// Throws InvalidArgument unless these are shapes that the model says it takes.
  void check_shapes(const Shapes& shapes) const;

  /// The same, and also if the model is in training mode, in which it cannot be run.
  void check(const Shapes& shapes) const;

  /// Throws InvalidArgument for float32 where an input takes integers or truth values, or the
  /// reverse.
  void check_type(std::size_t input, bool holds_integers) const;

  /// The last few are kept. Throws InvalidArgument, naming the node, if the shapes do not fit.
  [[nodiscard]] std::shared_ptr<const Trace> trace(const Shapes& shapes);

  /// Nothing unless inputs of these shapes, which are checked, can be divided along their first
  /// axes.
  [[nodiscard]] std::optional<SampleCost> sample_cost(const Shapes& shapes);

 private:
  void load(const onnx::ModelBytes& model);
  void check_at_some_batch_size();
  void infer_outputs();
  [[nodiscard]] std::vector<Tensor> forward(std::span<const Tensor> inputs) const;
  [[nodiscard]] Trace make_trace(const Shapes& shapes) const;

  std::shared_ptr<ConstantsBackend> constants_ = std::make_shared<ConstantsBackend>();
  TensorDevice host_ = Internals::device(constants_);
  std::size_t most_instructions_ = 0;
  onnx::Graph graph_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::string node_in_training_mode_;

  std::mutex mutex_;                                                   // Guards all that follows.
  std::list<std::pair<Shapes, std::shared_ptr<const Trace>>> traces_;  // The latest first.
  std::list<std::pair<Shapes, std::optional<SampleCost>>> costs_;      // Likewise.
};

}  // namespace firth::ml
