// The back end that is always there: SIMD and threads.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "dsp/backend.hpp"

namespace firth::dsp::native {

[[nodiscard]] std::unique_ptr<Backend> make_backend(const BackendSetup& setup);

/// Such as "cpu (AVX2, 8 threads)". An empty `simd_target` means the best.
[[nodiscard]] std::string describe(std::string_view simd_target, std::size_t threads);

}  // namespace firth::dsp::native
