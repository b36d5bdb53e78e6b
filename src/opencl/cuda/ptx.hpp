// The binary of a program in NVIDIA's OpenCL is PTX text, which CUDA can load after a few changes.
// NVIDIA does not document them, so whatever is not known to work is refused.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace firth::opencl::cuda {

/// The same program for launches by CUDA, with no offset. Throws DeviceError.
[[nodiscard]] std::string ptx_for_cuda(std::string ptx);

/// For each parameter of a kernel, whether it takes a buffer and not a value. Throws DeviceError
/// if one is `local`.
[[nodiscard]] std::vector<bool> buffer_parameters(std::string_view ptx, std::string_view kernel);

}  // namespace firth::opencl::cuda
