// The options and results of Model::fit(). docs/ml.md has the whole contract.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "firth/any_array.hpp"

namespace firth {

/// Each is as in PyTorch, with its defaults.
enum class Optimizer : std::uint8_t { sgd, adam, adamw };

/// Throws InvalidArgument for a name that is none of them.
[[nodiscard]] Optimizer optimizer_named(std::string_view name);

struct Epoch {
  double loss = 0;  ///< The mean over its samples, each as it was trained on.
  std::optional<double> validation_loss{};
  std::optional<double> validation_accuracy{};  ///< From 0 to 1, for labels.
};

struct FitProgress {
  std::uint64_t samples = 0;  ///< That have been trained on, over all epochs.
  std::uint64_t total_samples = 0;
  std::span<const Epoch> epochs;  ///< Those that have ended.
  std::span<const std::string> warnings;
};

struct FitOptions {
  Optimizer optimizer = Optimizer::adam;
  double learning_rate = 1e-3;
  double momentum = 0;                   ///< Only for sgd.
  std::optional<double> weight_decay{};  ///< By default 0.01 for adamw, and else 0.
  std::size_t epochs = 10;
  std::optional<std::size_t> batch{};  ///< By default 32, or the size that the model is fixed to.
  std::uint64_t seed = 0;              ///< Of the order, the validation samples and dropout.
  bool shuffle = true;

  /// Weights that stay as they are: a name, the part of one before a dot, or its start and then *.
  std::vector<std::string> freeze{};

  /// The share of the samples that is set aside at random, and scored after each epoch.
  double validate = 0;

  /// Called after each batch and each epoch. An exception from it comes out of fit().
  std::function<void(const FitProgress&)> progress{};

  /// Throws InvalidArgument for a value that is out of range.
  void check() const;
};

struct FitSummary {
  std::vector<Epoch> epochs;
  std::vector<std::string> trained;  ///< The names of the weights.
  std::size_t weights = 0;           ///< The values that those hold.
  std::size_t training_samples = 0;
  std::size_t validation_samples = 0;
  std::string device;
  double seconds = 0;
  std::vector<std::string> warnings;
};

/// An array in memory, which must outlive the result.
[[nodiscard]] ArraySource source_of(const AnyArrayView& array);

}  // namespace firth
