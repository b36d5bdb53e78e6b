// Running and training networks from ONNX files. docs/ml.md lists the operators.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "firth/any_array.hpp"
#include "firth/placement.hpp"
#include "firth/tensor.hpp"
#include "firth/training.hpp"

namespace firth {

/// One of a model's inputs or outputs.
struct Port {
  std::string name;

  /// The length of each axis, with none for one that is free, as the batch usually is.
  std::vector<std::optional<std::size_t>> shape;

  ElementType type = ElementType::float32;

  /// For an output of strings, the one that each integer stands for.
  std::vector<std::string> strings{};
};

struct ModelOptions {
  Placement placement{};

  /// Called on the caller's thread when a batch of arrays starts, and then about every 20 ms. An
  /// exception from it cancels the batch, and comes out of run().
  std::function<void()> while_running{};
};

/// A network that is ready to run. It is for one thread at a time.
class Model {
 public:
  /// Throws FileError if the file or its weights are missing, damaged or inconsistent, or need what
  /// firth lacks; and DeviceError for a device that is named but unusable.
  explicit Model(const std::filesystem::path& path, const ModelOptions& options = {});

  /// From the contents of an ONNX file that has its weights inside it.
  [[nodiscard]] static Model from_bytes(std::string bytes, const ModelOptions& options = {});

  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  [[nodiscard]] std::span<const Port> inputs() const noexcept;
  [[nodiscard]] std::span<const Port> outputs() const noexcept;

  /// The model's file, and then any that hold its weights.
  [[nodiscard]] std::span<const std::filesystem::path> files() const noexcept;

  /// Takes arrays in the order of inputs(), and gives them in that of outputs(). It runs where the
  /// placement says, and a large batch goes in slices. Throws InvalidArgument for wrong shapes
  /// or types, and for an index that is out of range.
  [[nodiscard]] std::vector<AnyArray> run(std::span<const AnyArrayView> inputs);

  /// The same for inputs of float32. Outputs of integers are converted.
  [[nodiscard]] std::vector<Array> run(std::span<const ArrayView> inputs);

  /// The same on the tensors' own device, whatever the placement says. Nothing comes to the host,
  /// and on OpenCL the work may only have been enqueued on return.
  [[nodiscard]] std::vector<Tensor> run(std::span<const Tensor> inputs);

  /// For a model with one input and one output.
  [[nodiscard]] Array run(const ArrayView& input);
  [[nodiscard]] Tensor run(const Tensor& input);

  /// Trains a model that has one input, on one device. Integer targets are labels, for
  /// cross-entropy on the output as logits; others are for mean squared error. The model's file is
  /// read again, and is not changed. Throws InvalidArgument for what cannot be trained, and if the
  /// loss stops being finite. If it throws, the model is as it was.
  FitSummary fit(const ArraySource& inputs, const ArraySource& targets,
                 const FitOptions& options = {});
  FitSummary fit(const AnyArrayView& inputs, const AnyArrayView& targets,
                 const FitOptions& options = {});

  /// The contents of an ONNX file with all the weights as they are now, out of training mode.
  [[nodiscard]] std::string to_bytes() const;

  /// Where arrays have been run, for people to read.
  [[nodiscard]] std::string device() const;

  /// The ways that the arrays so far could have been placed, the choice, and each device's share.
  [[nodiscard]] Explanation explain() const;

  /// One for each device that failed, and whose work was done elsewhere.
  [[nodiscard]] std::span<const std::string> warnings() const noexcept;

 private:
  struct State;
  explicit Model(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace firth
