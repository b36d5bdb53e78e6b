// Making programs and kernels.
#pragma once

#include <memory>
#include <span>

#include "firth/opencl/program.hpp"
#include "opencl/signature.hpp"
#include "opencl/source_text.hpp"

namespace firth::opencl {

using ContextPointer = std::shared_ptr<const detail::ContextState>;

/// From the cache if it can, and else from source, which then goes into the cache.
[[nodiscard]] Program build_program(const ContextPointer& context, const SourceText& source,
                                    const BuildOptions& options);

/// Asks the compiler for the size of each parameter whose type resolve_types() left unknown.
void measure_types(const ContextPointer& context, const SourceText& source,
                   const BuildOptions& options, std::span<Signature> signatures);

[[nodiscard]] Program adopt_program(const ContextPointer& context, cl_program program);

[[nodiscard]] Kernel make_kernel(const ContextPointer& context, detail::Handle<_cl_kernel> handle,
                                 Signature signature);

}  // namespace firth::opencl
