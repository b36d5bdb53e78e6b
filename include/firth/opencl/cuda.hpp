// Running firth's kernels on CUDA's memory and streams, which no OpenCL driver can reach.
//
// It needs NVIDIA's driver with its OpenCL library, which compiles the kernels, and no toolkit.
#pragma once

#include <cstddef>

#include "firth/opencl/context.hpp"

namespace firth {

/// CUDA's GPU of that number, with the id "cuda:N". Its contexts are all CUDA's primary one, and
/// its queues suit a Fir, Reference or Chain that takes only DeviceViews. devices() does not list
/// it. Throws DeviceError, saying what is missing.
[[nodiscard]] Device cuda_device(int index);

/// Memory that the caller has from CUDA, and keeps until the work on it is done. `context` is of
/// the cuda_device() that it lies on.
[[nodiscard]] RawBuffer borrow_cuda_memory(const Context& context, void* address,
                                           std::size_t bytes);

/// While it lives, the commands of a cuda_device()'s queue go to a `cudaStream_t` of the caller's.
/// They still follow the queue's earlier commands. No other thread may use the queue meanwhile.
class OnCudaStream {
 public:
  OnCudaStream(Queue queue, void* stream);
  OnCudaStream(const OnCudaStream&) = delete;
  OnCudaStream& operator=(const OnCudaStream&) = delete;
  ~OnCudaStream();

 private:
  Queue queue_;
};

}  // namespace firth
