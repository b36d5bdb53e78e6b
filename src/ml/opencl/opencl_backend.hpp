#pragma once

#include <memory>

#include "ml/opencl/tuning.hpp"
#include "ml/tensor/backend.hpp"

namespace firth::ml::opencl {

/// A back end that enqueues kernels on an OpenCL executor's queue, and builds each when it is first
/// needed. Only uploads of more than one value, and downloads, may wait for the device.
[[nodiscard]] std::shared_ptr<Backend> make_backend(std::shared_ptr<schedule::Executor> executor);
[[nodiscard]] std::shared_ptr<Backend> make_backend(std::shared_ptr<schedule::Executor> executor,
                                                    const Tuning& tuning);

}  // namespace firth::ml::opencl
