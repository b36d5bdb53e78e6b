#include <algorithm>

#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/stages/destripe/destriper.hpp"
#include "dsp/stages/destripe/kernels.hpp"

namespace firth::dsp {
namespace {

template <class Real>
class CpuDestriper final : public Destriper {
 public:
  CpuDestriper(const DestripeDesign& design, const Binding& binding)
      : executor_(&binding.executor.host()),
        converter_(*executor_, binding.conversion),
        kernels_(cpu::select_destripe_kernels<Real>(*executor_)),
        stripes_(design.stripes->bind(*executor_, sample_type_of<Real>)),
        is_in_place_(design.stripes->works_in_place()),
        window_(design.window.begin(), design.window.end()),
        run_(design.run),
        batch_frames_(
            round_up(divide_up(batch_bytes / sizeof(Real), design.stripes->out_channels()),
                     std::max(run_, cache_line / sizeof(Real)))) {}

  [[nodiscard]] Converter& converter() noexcept override { return converter_; }

  void sum_runs(const Samples& samples, const Samples& sums) override {
    for_each_channel(samples.channels, samples.frames, [&](std::size_t channel) {
      kernels_.sum_runs(row(samples, channel), run_, {row(sums, channel), sums.frames});
    });
  }

  void smooth(const Samples& sums, const Samples& levels) override {
    for_each_channel(sums.channels, levels.frames * window_.size(), [&](std::size_t channel) {
      kernels_.smooth(row(sums, channel), window_, {row(levels, channel), levels.frames});
    });
  }

  // A task takes all channels of a few runs through every step, while they are in its cache.
  void subtract_stripes(const Samples& samples, const Samples& levels, std::size_t first,
                        const Samples& out) override {
    const std::size_t stride = row_stride(batch_frames_, sizeof(Real));
    const std::size_t rows_size = samples.channels * stride;
    const std::size_t bytes = (2 * rows_size * sizeof(Real)) + stripes_->work_bytes(batch_frames_);
    executor_->run(
        divide_up(samples.frames, batch_frames_), bytes,
        [&](std::size_t task, std::size_t thread, void* memory) {
          const std::size_t frame = task * batch_frames_;
          const std::size_t count = std::min(batch_frames_, samples.frames - frame);
          const std::size_t from = std::max(frame, first);
          const Samples results =
              out.slice_frames(from - first, std::min(frame + count, first + out.frames) - from);
          Real* const scratch = static_cast<Real*>(memory);
          const Samples divided =
              Samples::rows(scratch, samples.type, samples.channels, count, stride);
          Samples stripes = divided;
          if (!is_in_place_) stripes.host = scratch + rows_size;

          const cpu::LevelledRuns<Real> runs{
              cpu::rows_from<Real>(samples.slice_frames(frame, count), 0),
              cpu::rows_from<Real>(levels.last_frames(levels.frames - (frame / run_)), 0),
              samples.channels, count / run_, run_};
          cpu::Upcoming upcoming{.out = cpu::Lookahead(results)};
          kernels_.divide(runs, cpu::rows_from<Real>(divided, 0));
          stripes_->run(divided, stripes, scratch + (2 * rows_size), upcoming);
          kernels_.subtract(runs, cpu::rows_from<Real>(stripes, 0));
          converter_.scatter({row(stripes, 0) + (from - frame), stride}, results, 0, thread);
        });
  }

 private:
  // A task has three sets of rows of this size in the second-level cache.
  static constexpr std::size_t batch_bytes = std::size_t{64} << 10;

  [[nodiscard]] static Real* row(const Samples& rows, std::size_t channel) noexcept {
    return cpu::rows_from<Real>(rows, channel).data;
  }

  template <class Function>
  void for_each_channel(std::size_t channels, std::size_t operations, const Function& function) {
    const std::size_t strip =
        divide_up(static_cast<std::size_t>(cpu::least_task_cycles), operations);
    executor_->pool().run(divide_up(channels, strip),
                          [&](std::size_t task, std::size_t /*thread*/) {
                            const std::size_t end = std::min((task + 1) * strip, channels);
                            for (std::size_t channel = task * strip; channel < end; ++channel)
                              function(channel);
                          });
  }

  schedule::CpuExecutor* executor_;
  cpu::CpuConverter<Real> converter_;
  cpu::DestripeKernels<Real> kernels_;
  std::unique_ptr<CpuFrameKernel> stripes_;
  bool is_in_place_;
  std::vector<Real> window_;
  std::size_t run_;
  std::size_t batch_frames_;
};

}  // namespace

std::unique_ptr<Destriper> make_cpu_destriper(const DestripeDesign& design,
                                              const Binding& binding) {
  return with_real_type(binding.conversion.real,
                        [&]<class Real>(Real) -> std::unique_ptr<Destriper> {
                          return std::make_unique<CpuDestriper<Real>>(design, binding);
                        });
}

}  // namespace firth::dsp
