#pragma once

#include "firth/tensor.hpp"

namespace firth::ml {

/// The gradient of `loss`, which is one value, with respect to `weights`, which are an input of the
/// function that record_trace() is tracing. Its operations become part of that trace.
[[nodiscard]] Tensor gradient_of(const Tensor& loss, const Tensor& weights);

}  // namespace firth::ml
