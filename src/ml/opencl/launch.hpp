#pragma once

#include "firth/opencl/queue.hpp"
#include "ml/opencl/arguments.hpp"
#include "ml/opencl/kernels.hpp"
#include "ml/tensor/backend.hpp"

namespace firth::ml::opencl {

/// What enqueueing a primitive needs.
struct KernelContext {
  Backend& backend;  ///< For scratch memory.
  const Queue& queue;
  const Tuning& tuning;
  KernelTable& kernels;
  const Buffer<IntegerFault>& fault;  ///< Where an IntegerMap reports. Empty if it cannot fail.
};

/// Picks the kernels for a primitive, and enqueues them.
void launch(const KernelContext& context, const Primitive& primitive, const Operands& operands,
            Storage& out);

}  // namespace firth::ml::opencl
