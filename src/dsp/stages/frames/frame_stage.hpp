// A stage whose every output frame comes from the same input frame alone, such as a reference. It
// is a list of operations on rows, so that neighbours can be joined: on the CPU, a few frames then
// go through all of them while they are in the cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "dsp/chain/stage.hpp"
#include "dsp/rows/kernel_context.hpp"
#include "dsp/rows/lookahead.hpp"

namespace firth::dsp {

/// An operation on the CPU. Several threads may call it at once.
class CpuFrameKernel {
 public:
  CpuFrameKernel() = default;
  CpuFrameKernel(const CpuFrameKernel&) = delete;
  CpuFrameKernel& operator=(const CpuFrameKernel&) = delete;
  virtual ~CpuFrameKernel() = default;

  /// The working memory that run() needs for up to `frames` frames. It starts on a cache line.
  [[nodiscard]] virtual std::size_t work_bytes(std::size_t /*frames*/) const noexcept { return 0; }

  /// `in` and `out` are rows that start on a cache line, and may be read and written to the end of
  /// their last. It may overwrite `in`. Meanwhile it should fetch what is `upcoming`.
  virtual void run(const Samples& in, const Samples& out, void* work,
                   cpu::Upcoming& upcoming) const = 0;
};

/// An operation on an OpenCL device.
class OpenClFrameKernel {
 public:
  OpenClFrameKernel() = default;
  OpenClFrameKernel(const OpenClFrameKernel&) = delete;
  OpenClFrameKernel& operator=(const OpenClFrameKernel&) = delete;
  virtual ~OpenClFrameKernel() = default;

  /// Whether it writes all the rows of `out`, even those that it does not change. Then `in` need
  /// not be copied there first for an operation that works in place.
  [[nodiscard]] virtual bool writes_every_row() const noexcept { return false; }

  /// Whether it is quicker to write these interleaved results, of the working precision, than to
  /// write rows and convert them.
  [[nodiscard]] virtual bool writes_interleaved(const Samples& /*out*/) const { return false; }

  /// Enqueues the work on rows, of at most largest_batch_samples. It leaves `in` as it is, unless
  /// that is `out`. `out` is rows too, unless writes_interleaved() accepts it.
  virtual void run(const Samples& in, const Samples& out) = 0;
};

class FrameOperation;
using FrameOperationPointer = std::shared_ptr<const FrameOperation>;

/// What is not described here is as in Stage.
class FrameOperation {
 public:
  FrameOperation() = default;
  FrameOperation(const FrameOperation&) = delete;
  FrameOperation& operator=(const FrameOperation&) = delete;
  virtual ~FrameOperation() = default;

  [[nodiscard]] virtual std::size_t out_channels() const noexcept = 0;

  /// Whether its kernels take the same rows as `in` and `out`. Otherwise those never overlap.
  [[nodiscard]] virtual bool works_in_place() const noexcept = 0;

  [[nodiscard]] virtual double gain() const noexcept = 0;
  [[nodiscard]] virtual double operations_per_frame() const noexcept = 0;
  [[nodiscard]] virtual std::uint64_t fingerprint() const = 0;

  [[nodiscard]] virtual FrameOperationPointer joined_with(const FrameOperation& /*next*/) const {
    return nullptr;
  }

  [[nodiscard]] virtual std::unique_ptr<CpuFrameKernel> bind(const schedule::CpuExecutor& executor,
                                                             SampleType real) const = 0;
  [[nodiscard]] virtual std::unique_ptr<OpenClFrameKernel> bind(
      const opencl::KernelContext& context) const = 0;
};

/// With no operations, it only converts.
[[nodiscard]] StagePointer make_frame_stage(std::size_t in_channels,
                                            std::vector<FrameOperationPointer> operations = {});

}  // namespace firth::dsp
