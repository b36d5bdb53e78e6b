// Epochs of training: what is checked before them, the batches, and the device.
#pragma once

#include <string>

#include "firth/model.hpp"
#include "ml/model/network.hpp"

namespace firth::ml {

struct Fitted {
  FitSummary summary;
  std::string model;  ///< The bytes of an ONNX file.
};

/// As Model::fit(). `network` is what `model` loads as.
[[nodiscard]] Fitted fit(const Network& network, onnx::ModelBytes model, const ArraySource& inputs,
                         const ArraySource& targets, const FitOptions& options,
                         const ModelOptions& running);

}  // namespace firth::ml
