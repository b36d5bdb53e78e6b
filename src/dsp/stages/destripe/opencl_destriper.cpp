// The host's side of destripe.cl.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "destripe.cl.hpp"
#include "dsp/rows/opencl_converter.hpp"
#include "dsp/stages/destripe/destriper.hpp"

namespace firth::dsp {
namespace {

class OpenClDestriper final : public Destriper {
 public:
  OpenClDestriper(const DestripeDesign& design, const Binding& binding)
      : design_(&design),
        context_(*binding.executor.opencl(), binding.conversion.real),
        converter_(context_, binding.conversion),
        stripes_(design.stripes->bind(context_)),
        program_(context_.build(kernels::destripe, {})),
        sum_runs_(program_.kernel("sum_runs")),
        smooth_(program_.kernel("smooth")),
        divide_(program_.kernel("divide_by_levels")),
        subtract_(program_.kernel("subtract_stripes")),
        window_(context_.upload(design.window)),
        items_(context_.executor().group_size(largest_group, program_)) {}

  [[nodiscard]] Converter& converter() noexcept override { return converter_; }

  void sum_runs(const Samples& samples, const Samples& sums) override {
    launch(sum_runs_, sums.frames * std::min(team, items_), sums.channels, as_int(sums.frames),
           as_int(design_->run), rows_of(samples), *samples.buffer, rows_of(sums), *sums.buffer);
  }

  void smooth(const Samples& sums, const Samples& levels) override {
    launch(smooth_, levels.frames, levels.channels, as_int(levels.frames),
           as_int(design_->window.size()), window_, rows_of(sums), *sums.buffer, rows_of(levels),
           *levels.buffer);
  }

  void subtract_stripes(const Samples& samples, const Samples& levels, std::size_t first,
                        const Samples& out) override {
    const auto scratch = [&](schedule::Memory& memory) {
      return context_.executor().rows(memory, samples.type, samples.channels, samples.frames);
    };
    const auto use_levels = [&](const Kernel& kernel, const Samples& rows) {
      launch(kernel, samples.frames, samples.channels, as_int(samples.frames), as_int(design_->run),
             rows_of(samples), *samples.buffer, rows_of(levels), *levels.buffer, rows_of(rows),
             *rows.buffer);
    };
    const Samples divided = scratch(scratch_[0]);
    const Samples stripes = design_->stripes->works_in_place() ? divided : scratch(scratch_[1]);
    use_levels(divide_, divided);
    stripes_->run(divided, stripes);
    use_levels(subtract_, stripes);
    converter_.copy(stripes.slice_frames(first, out.frames), out);
  }

 private:
  // These three are as in destripe.cl.
  static constexpr std::size_t team = 8;
  static constexpr std::size_t largest_group = 256;

  struct KernelRows {
    std::int64_t offset, stride;
  };

  static KernelRows rows_of(const Samples& rows) { return {rows.offset, rows.channel_stride}; }
  static std::int32_t as_int(std::size_t count) { return static_cast<std::int32_t>(count); }

  template <class... Arguments>
  void launch(const Kernel& kernel, std::size_t items, std::size_t channels,
              const Arguments&... arguments) const {
    kernel(context_.queue(), {.global = {round_up(items, items_), channels}, .group = {items_, 1}},
           arguments...);
  }

  const DestripeDesign* design_;
  opencl::KernelContext context_;
  opencl::OpenClConverter converter_;
  std::unique_ptr<OpenClFrameKernel> stripes_;
  Program program_;
  Kernel sum_runs_, smooth_, divide_, subtract_;
  RawBuffer window_;
  std::size_t items_;  // In a work-group.
  std::array<schedule::Memory, 2> scratch_;
};

}  // namespace

std::unique_ptr<Destriper> make_opencl_destriper(const DestripeDesign& design,
                                                 const Binding& binding) {
  return std::make_unique<OpenClDestriper>(design, binding);
}

}  // namespace firth::dsp
