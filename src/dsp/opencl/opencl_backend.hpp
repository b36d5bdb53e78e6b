// The back end for any OpenCL device.
#pragma once

#include <memory>
#include <optional>

#include "dsp/backend.hpp"
#include "firth/opencl/queue.hpp"

namespace firth::dsp::opencl {

/// Works on `queue` if there is one, which is then a queue of `device`.
[[nodiscard]] std::unique_ptr<Backend> make_backend(const BackendSetup& setup, const Device& device,
                                                    const std::optional<Queue>& queue);

}  // namespace firth::dsp::opencl
