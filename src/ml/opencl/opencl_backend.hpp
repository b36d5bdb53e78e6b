#pragma once

#include <memory>

#include "firth/opencl/queue.hpp"
#include "ml/opencl/tuning.hpp"

namespace firth::ml {
class Backend;
}

namespace firth::ml::opencl {

/// Enqueues kernels on `queue`, and builds each when it is first needed. Only uploads of more than
/// one value, and downloads, wait for the device. `threads`, as for ThreadPool, copy the large
/// ones.
[[nodiscard]] std::shared_ptr<Backend> make_backend(const Queue& queue, std::size_t threads);
[[nodiscard]] std::shared_ptr<Backend> make_backend(const Queue& queue, std::size_t threads,
                                                    const Tuning& tuning);

}  // namespace firth::ml::opencl
