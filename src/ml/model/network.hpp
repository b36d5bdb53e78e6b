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

  [[nodiscard]] std::span<const Port> inputs() const noexcept { return inputs_; }
  [[nodiscard]] std::span<const Port> outputs() const noexcept { return outputs_; }
  [[nodiscard]] std::span<const std::filesystem::path> files() const noexcept {
    return graph_.files;
  }

  /// Throws InvalidArgument unless these are shapes that the model says it takes.
  void check(const Shapes& shapes) const;

  /// The last few are kept. Throws InvalidArgument, naming the node, if the shapes do not fit.
  [[nodiscard]] std::shared_ptr<const Trace> trace(const Shapes& shapes);

  /// Nothing unless inputs of these shapes, which are checked, can be divided along their first
  /// axes.
  [[nodiscard]] std::optional<SampleCost> sample_cost(const Shapes& shapes);

 private:
  void fold_constants();
  void infer_outputs();
  [[nodiscard]] std::vector<Tensor> forward(std::span<const Tensor> inputs) const;
  [[nodiscard]] Trace make_trace(const Shapes& shapes) const;

  std::shared_ptr<ConstantsBackend> constants_;
  TensorDevice host_;
  std::size_t most_instructions_;
  onnx::Graph graph_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;

  std::mutex mutex_;                                                   // Guards all that follows.
  std::list<std::pair<Shapes, std::shared_ptr<const Trace>>> traces_;  // The latest first.
  std::list<std::pair<Shapes, std::optional<SampleCost>>> costs_;      // Likewise.
};

}  // namespace firth::ml
