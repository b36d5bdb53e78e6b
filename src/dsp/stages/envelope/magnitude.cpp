#include "dsp/stages/envelope/magnitude.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "base/hash.hpp"
#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "magnitude.cl.hpp"

namespace firth::dsp {
namespace {

constexpr double operations_for_a_magnitude = 12;

class CpuMagnitude final : public CpuFrameKernel {
 public:
  explicit CpuMagnitude(std::span<const double> signs) : signs_(signs) {}

  void run(const Samples& in, const Samples& out, void* /*work*/,
           cpu::Upcoming& /*upcoming*/) const override {
    with_real_type(in.type, [&]<class Real>(Real) {
      for (std::size_t channel = 0; channel < out.channels; ++channel) {
        const Real* const real = cpu::rows_from<Real>(in, channel).data;
        const Real* const imaginary = cpu::rows_from<Real>(in, out.channels + channel).data;
        Real* const result = cpu::rows_from<Real>(out, channel).data;
        for (std::size_t frame = 0; frame < out.frames; ++frame) {
          // In float32, the squares of small values such as teslas would underflow.
          const double x = real[frame];
          const double y = imaginary[frame];
          result[frame] = static_cast<Real>(signs_[channel] * std::sqrt((x * x) + (y * y)));
        }
      }
    });
  }

 private:
  std::span<const double> signs_;
};

class OpenClMagnitude final : public OpenClFrameKernel {
 public:
  OpenClMagnitude(std::span<const double> signs, const opencl::KernelContext& context)
      : queue_(context.queue()),
        kernel_(context.build(kernels::magnitude, {}).kernel("magnitudes")),
        items_(context.executor().group_size(128, kernel_)),
        signs_(context.upload(signs)) {}

  void run(const Samples& in, const Samples& out) override {
    kernel_(queue_, {.global = {round_up(out.frames, items_), out.channels}, .group = {items_, 1}},
            *in.buffer, std::int64_t{in.offset}, std::int64_t{in.channel_stride}, *out.buffer,
            std::int64_t{out.offset}, std::int64_t{out.channel_stride}, signs_,
            static_cast<std::int64_t>(out.frames));
  }

 private:
  Queue queue_;
  Kernel kernel_;
  std::size_t items_;  // In a work-group.
  RawBuffer signs_;
};

class Magnitude final : public FrameOperation {
 public:
  explicit Magnitude(std::vector<double> signs) : signs_(std::move(signs)) {}

  [[nodiscard]] std::size_t out_channels() const noexcept override { return signs_.size(); }
  [[nodiscard]] bool works_in_place() const noexcept override { return false; }
  [[nodiscard]] double gain() const noexcept override { return std::numbers::sqrt2; }

  [[nodiscard]] double operations_per_frame() const noexcept override {
    return operations_for_a_magnitude * static_cast<double>(signs_.size());
  }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    return hash_values("magnitude", signs_);
  }

  [[nodiscard]] std::unique_ptr<CpuFrameKernel> bind(const schedule::CpuExecutor& /*executor*/,
                                                     SampleType /*real*/) const override {
    return std::make_unique<CpuMagnitude>(signs_);
  }

  [[nodiscard]] std::unique_ptr<OpenClFrameKernel> bind(
      const opencl::KernelContext& context) const override {
    return std::make_unique<OpenClMagnitude>(signs_, context);
  }

 private:
  std::vector<double> signs_;
};

}  // namespace

FrameOperationPointer make_magnitude(std::vector<double> signs) {
  return std::make_shared<Magnitude>(std::move(signs));
}

}  // namespace firth::dsp
