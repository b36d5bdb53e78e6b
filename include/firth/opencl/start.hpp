// For the firth command alone, which may use only public headers.
#pragma once

namespace firth::detail {

/// Asks the GPU drivers to set up no more than firth needs, so that they open and close sooner.
/// That holds for the whole process, so call it only where nothing else uses a GPU, and before any
/// thread has started.
void favour_quick_gpu_start() noexcept;

}  // namespace firth::detail
