#include "dsp/stages/frames/frame_stage.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/hash.hpp"
#include "base/sample_dispatch.hpp"
#include "dsp/chain/blocks.hpp"
#include "dsp/rows/batches.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/rows/opencl_converter.hpp"

namespace firth::dsp {
namespace {

using Operations = std::vector<FrameOperationPointer>;

std::size_t most_channels(std::size_t in_channels, const Operations& operations) {
  for (const FrameOperationPointer& each : operations) {
    in_channels = std::max(in_channels, each->out_channels());
  }
  return in_channels;
}

bool all_work_in_place(const Operations& operations) {
  return std::ranges::all_of(operations, &FrameOperation::works_in_place);
}

// A task gathers all channels of a few frames into rows, runs the operations, and scatters them.
template <class Real>
class CpuFrameStage final : public BoundStage {
 public:
  CpuFrameStage(const Operations& operations, const Binding& binding)
      : operations_(&operations),
        executor_(&binding.executor.host()),
        converter_(*executor_, binding.conversion) {
    const std::size_t channels = most_channels(binding.conversion.in_channels(), operations);
    batch_frames_ = std::max(round_down(batch_bytes / sizeof(Real) / channels, line), line);
    stride_ = row_stride(batch_frames_, sizeof(Real));
    rows_size_ = channels * stride_;
    work_at_ = rows_size_ * (all_work_in_place(operations) ? 1 : 2);
    for (const FrameOperationPointer& each : operations) {
      kernels_.push_back(each->bind(*executor_, sample_type_of<Real>));
      work_bytes_ = std::max(work_bytes_, kernels_.back()->work_bytes(batch_frames_));
    }
  }

  void process(std::uint64_t /*position*/, const Samples& block, const Samples& out) override {
    const Samples in = block.last_frames(out.frames);
    const auto batch_at = [&](const Samples& samples, std::size_t task) {
      const std::size_t first = std::min(task * batch_frames_, samples.frames);
      return samples.slice_frames(first, std::min(batch_frames_, samples.frames - first));
    };
    executor_->run(
        divide_up(in.frames, batch_frames_), (work_at_ * sizeof(Real)) + work_bytes_,
        [&](std::size_t task, std::size_t thread, void* scratch) {
          // Threads go at much the same pace, and so take tasks in turn.
          cpu::Upcoming upcoming{cpu::Lookahead(batch_at(in, task + executor_->pool().threads())),
                                 cpu::Lookahead(batch_at(out, task))};
          const Samples rows =
              run_operations(batch_at(in, task), static_cast<Real*>(scratch), upcoming);
          converter_.scatter(cpu::rows_from<Real>(rows, 0), batch_at(out, task), 0, thread);
        });
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_.collect_counts(totals);
  }

 private:
  // Well within the second-level cache, yet with rows long enough to read quickly from planar
  // input.
  static constexpr std::size_t batch_bytes = std::size_t{128} << 10;

  // No vector is wider than this many samples.
  static constexpr std::size_t line = cache_line / sizeof(Real);

  Samples run_operations(const Samples& in, Real* scratch, cpu::Upcoming& upcoming) const {
    const auto rows_at = [&](Real* first, std::size_t channels) {
      return Samples::rows(first, sample_type_of<Real>, channels, in.frames, stride_);
    };
    // Kernels compute on whole vectors, and on whatever lies in the lanes past the last frame.
    for (std::size_t channel = 0; in.frames % line != 0 && channel < in.channels; ++channel) {
      std::fill_n(scratch + (channel * stride_) + round_down(in.frames, line), line, Real{0});
    }
    converter_.gather(in, 0, {scratch, stride_});

    Samples rows = rows_at(scratch, in.channels);
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      const FrameOperation& operation = *(*operations_)[i];
      Real* const other = rows.host == scratch ? scratch + rows_size_ : scratch;
      const Samples result =
          operation.works_in_place() ? rows : rows_at(other, operation.out_channels());
      kernels_[i]->run(rows, result, scratch + work_at_, upcoming);
      rows = result;
    }
    return rows;
  }

  const Operations* operations_;
  schedule::CpuExecutor* executor_;
  cpu::CpuConverter<Real> converter_;
  std::vector<std::unique_ptr<CpuFrameKernel>> kernels_;
  std::size_t batch_frames_;
  std::size_t stride_;

  // A thread's scratch holds one or two sets of rows, and then the kernels' work.
  std::size_t rows_size_;
  std::size_t work_at_;
  std::size_t work_bytes_ = 0;
};

// Samples that are rows already are read, and the last results written, where they lie.
class OpenClFrameStage final : public BoundStage {
 public:
  OpenClFrameStage(const Operations& operations, const Binding& binding)
      : operations_(&operations),
        context_(*binding.executor.opencl(), binding.conversion.real),
        converter_(context_, binding.conversion) {
    const std::size_t samples = binding.overrides.slice_samples.value_or(
        context_.executor().batch_samples(context_.real()));
    batch_frames_ = std::max<std::size_t>(
        samples / most_channels(binding.conversion.in_channels(), operations), 1);
    for (const FrameOperationPointer& each : operations) kernels_.push_back(each->bind(context_));
  }

  void process(std::uint64_t /*position*/, const Samples& block, const Samples& out) override {
    const Samples in = block.last_frames(out.frames);
    for (std::size_t first = 0; first < in.frames; first += batch_frames_) {
      const std::size_t count = std::min(batch_frames_, in.frames - first);
      run_operations(in.slice_frames(first, count), out.slice_frames(first, count));
    }
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_.collect_counts(totals);
  }

 private:
  void run_operations(const Samples& in, Samples out) {
    const Conversion& conversion = converter_.conversion();
    const bool holds_rows = conversion.can_hold_rows(out);
    out.centred = holds_rows;
    std::size_t turn = 0;
    // Where results go that only operations from number `next` on will change.
    const auto place_for = [&](std::size_t next, std::size_t channels) {
      const bool are_last =
          std::all_of(operations_->begin() + static_cast<std::ptrdiff_t>(next), operations_->end(),
                      std::mem_fn(&FrameOperation::works_in_place));
      if (holds_rows && are_last) return out;
      return context_.executor().rows(scratch_[turn++ % 2], conversion.real, channels, in.frames);
    };

    Samples rows = in;
    const bool reads_input_directly =
        conversion.are_rows(in) && !kernels_.empty() &&
        (!operations_->front()->works_in_place() || kernels_.front()->writes_every_row());
    if (!reads_input_directly) {
      rows = place_for(0, in.channels);
      if (!conversion.are_rows(in) || !coincide(in, rows)) converter_.copy(in, rows);
    }
    const bool may_write_interleaved =
        !holds_rows && out.type == conversion.real && out.channel_stride == 1;
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      if (i + 1 == kernels_.size() && may_write_interleaved &&
          kernels_[i]->writes_interleaved(out)) {
        return kernels_[i]->run(rows, out);
      }
      const FrameOperation& operation = *(*operations_)[i];
      const bool stays = operation.works_in_place() && (i > 0 || !reads_input_directly);
      const Samples result = stays ? rows : place_for(i + 1, operation.out_channels());
      kernels_[i]->run(rows, result);
      rows = result;
    }
    if (!holds_rows) converter_.copy(rows, out);
  }

  const Operations* operations_;
  opencl::KernelContext context_;
  opencl::OpenClConverter converter_;
  std::vector<std::unique_ptr<OpenClFrameKernel>> kernels_;
  std::size_t batch_frames_;
  std::array<schedule::Memory, 2> scratch_;
};

class FrameStage final : public Stage {
 public:
  FrameStage(std::size_t in_channels, Operations operations)
      : Stage(in_channels, operations.empty() ? in_channels : operations.back()->out_channels()),
        operations_(std::move(operations)) {}

  [[nodiscard]] double gain() const noexcept override {
    double product = 1;
    for (const FrameOperationPointer& each : operations_) product *= each->gain();
    return product;
  }

  [[nodiscard]] StageCost cost() const noexcept override {
    double sum = operations_to_move_a_sample * static_cast<double>(in_channels());
    for (const FrameOperationPointer& each : operations_) sum += each->operations_per_frame();
    return {schedule::Regime::direct, sum, sum};
  }

  [[nodiscard]] bool works_in_place() const noexcept override {
    return all_work_in_place(operations_);
  }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    std::vector<std::uint64_t> values{in_channels()};
    for (const FrameOperationPointer& each : operations_) values.push_back(each->fingerprint());
    return hash_values("frames", values);
  }

  [[nodiscard]] StagePointer joined_with(const Stage& next) const override {
    const auto* const other = dynamic_cast<const FrameStage*>(&next);
    if (other == nullptr) return nullptr;
    Operations all = operations_;
    for (const FrameOperationPointer& each : other->operations_) {
      FrameOperationPointer both = all.empty() ? nullptr : all.back()->joined_with(*each);
      if (both) all.pop_back();
      all.push_back(both ? both : each);
    }
    return make_frame_stage(in_channels(), std::move(all));
  }

 private:
  [[nodiscard]] std::unique_ptr<BoundStage> make_bound(const Binding& binding) const override {
    if (binding.executor.opencl() != nullptr) {
      return std::make_unique<OpenClFrameStage>(operations_, binding);
    }
    return with_real_type(binding.conversion.real,
                          [&]<class Real>(Real) -> std::unique_ptr<BoundStage> {
                            return std::make_unique<CpuFrameStage<Real>>(operations_, binding);
                          });
  }

  Operations operations_;
};

}  // namespace

StagePointer make_frame_stage(std::size_t in_channels, Operations operations) {
  return std::make_shared<FrameStage>(in_channels, std::move(operations));
}

}  // namespace firth::dsp
