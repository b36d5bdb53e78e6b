// A tile is cut into batches, each a span of outputs in a strip of channels. A worker gathers a
// batch's input into rows, filters each row in place, and scatters them, all while they are in the
// cache. Samples that are rows already are read and written where they lie.
#include "dsp/native/native_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/sample_dispatch.hpp"
#include "base/thread_pool.hpp"
#include "dsp/native/converter.hpp"
#include "dsp/native/row_filter.hpp"
#include "dsp/native/simd.hpp"
#include "dsp/native/tuning.hpp"

namespace firth::dsp::native {
namespace {

// Frames first, first + step, …: up to `count` of them, and fewer if `samples` end.
Samples every_nth(const Samples& samples, std::size_t first, std::size_t step, std::size_t count) {
  const std::size_t left = samples.frames - std::min(first, samples.frames);
  Samples picked = samples.slice_frames(first, std::min(count, divide_up(left, step)));
  picked.frame_stride *= static_cast<std::ptrdiff_t>(step);
  return picked;
}

// The batches of one tile, numbered in the order in which their samples lie in memory.
struct Batches {
  const Tile* tile;
  Phases phases;
  Cuts cuts;
  bool interleaved;
  std::size_t strips = divide_up(tile->out.channels, cuts.strip);
  std::size_t spans = divide_up(tile->out.frames, cuts.span);

  [[nodiscard]] std::size_t size() const { return strips * spans; }

  Tile operator[](std::size_t index) const {
    const std::size_t channel = (interleaved ? index % strips : index / spans) * cuts.strip;
    const std::size_t output = (interleaved ? index / strips : index % spans) * cuts.span;
    return tile->slice_channels(channel, std::min(cuts.strip, tile->out.channels - channel))
        .slice_outputs(output, std::min(cuts.span, tile->out.frames - output), phases.decimate);
  }
};

template <class Real>
class NativeBackend final : public Backend {
 public:
  explicit NativeBackend(const BackendSetup& setup)
      : coding_(setup.coding),
        bank_(setup.bank),
        channels_(setup.coding->channels()),
        algorithm_(setup.overrides->algorithm),
        kernels_(select_kernels<Real>(setup.overrides->simd_target)),
        pool_(setup.threads),
        converter_(*setup.coding, kernels_, pool_.threads()),
        scratch_(pool_.threads()) {}

  OwnedRows allocate(std::size_t frames) override {
    const std::size_t stride = row_stride<Real>(frames);
    auto memory = std::make_shared<AlignedBuffer>(channels_ * stride * sizeof(Real));
    return {Samples::rows(memory->data(), sample_type_of<Real>, channels_, frames, stride), memory};
  }

  void copy(const Samples& from, const Samples& to) override {
    if (from.frames == 0) return;
    const std::size_t strip = round_up(
        divide_up(static_cast<std::size_t>(least_task_cycles), from.frames), copy_strip_multiple);
    pool_.run(divide_up(channels_, strip), [&](std::size_t task, std::size_t worker) {
      const std::size_t channel = task * strip;
      const std::size_t count = std::min(strip, channels_ - channel);
      if (coding_->can_hold_rows(to) && to.centred) {
        converter_.gather(from.slice_channels(channel, count), channel, row(to, channel),
                          to.channel_stride);
      } else {
        converter_.scatter(row(from, channel), from.channel_stride,
                           to.slice_channels(channel, count), channel, worker);
      }
    });
  }

  void clear(const Samples& rows) override {
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      std::fill_n(row(rows, channel), rows.frames, Real{0});
    }
  }

  void add(const Samples& from, const Samples& to) override {
    for (std::size_t channel = 0; channel < channels_; ++channel) {
      const Real* const addends = row(from, channel);
      Real* const sums = row(to, channel);
      for (std::size_t frame = 0; frame < to.frames; ++frame) sums[frame] += addends[frame];
    }
  }

  void convolve(const Tile& whole) override {
    const Phases phases{whole.taps.count, bank_->decimate()};
    const bool interleaved = whole.block.is_interleaved() || whole.out.is_interleaved();
    const std::size_t stored_size = std::min(size_of(whole.block.type), size_of(whole.out.type));
    for (std::size_t done = 0; done < whole.out.frames;) {
      const Cuts cuts = choose_cuts({phases, whole.out.channels, whole.out.frames - done,
                                     kernels_.lanes, sizeof(Real), interleaved, stored_size},
                                    algorithm_, pool_.threads());
      const Tile tile = whole.slice_outputs(done, cuts.outputs, phases.decimate);
      filter_batches({&tile, phases, cuts, interleaved});
      done += cuts.outputs;
    }
  }

  void prepare(std::size_t /*outputs*/) override {}

  void use_threads(std::size_t threads) noexcept override { pool_.set_threads(threads); }

  void while_waiting(std::function<void()> /*chore*/) noexcept override {}

  void collect_counts(std::span<ChannelCounts> counts) override {
    converter_.collect_counts(counts);
  }

  [[nodiscard]] std::size_t shortest_partition() const noexcept override {
    return native::shortest_partition;
  }

 private:
  // Channels that fill a cache line of the narrowest samples.
  static constexpr std::size_t copy_strip_multiple = 32;

  // What the tasks of one tile share.
  struct Job {
    const RowFilter<Real>* filter;
    Phases phases;
    std::size_t stride;  // Between gathered rows.
  };

  static Real* row(const Samples& rows, std::size_t channel) {
    return static_cast<Real*>(rows.view().at(channel, 0));
  }

  const RowFilter<Real>& row_filter(TapRange taps, std::size_t fft_size) {
    const FftPlan<Real>* plan = nullptr;
    if (fft_size != 0) plan = &plans_.try_emplace(fft_size, fft_size, kernels_.lanes).first->second;
    return filters_.try_emplace({taps, fft_size}, *bank_, taps, plan, kernels_, pool_)
        .first->second;
  }

  void filter_batches(const Batches& batches) {
    const Phases& phases = batches.phases;
    const Cuts& cuts = batches.cuts;
    const RowFilter<Real>& filter = row_filter(batches.tile->taps, cuts.fft_size);
    const std::size_t stride = row_stride<Real>(cuts.span + phases.length() + row_slack);
    const Job job{&filter, phases, stride};

    const std::size_t tasks = divide_up(batches.size(), cuts.batches_per_task);
    reserve_scratch(tasks, filter.work_size() + (cuts.strip * phases.count() * stride));
    pool_.run(tasks, [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * cuts.batches_per_task;
      const std::size_t end = std::min(first + cuts.batches_per_task, batches.size());
      for (std::size_t index = first; index < end; ++index) {
        // Workers go at much the same pace, and so take tasks in turn.
        const std::size_t next =
            index + 1 < end ? index + 1 : (task + pool_.threads()) * cuts.batches_per_task;
        const Tile batch = batches[index];
        const Tile following = next < batches.size() ? batches[next] : batch;
        filter_batch(job, batch, upcoming(batch, following), worker);
      }
    });
  }

  // Any worker may get any task, so all are made ready before the first has one.
  void reserve_scratch(std::size_t tasks, std::size_t reals) {
    for (std::size_t worker = 0; worker < std::min(tasks, pool_.threads()); ++worker) {
      scratch_[worker].reserve(reals * sizeof(Real));
    }
  }

  // The input of `batch` from its first frame on, if the kernels can read it where it lies.
  [[nodiscard]] Samples rows_in_place(const Tile& batch) const {
    const bool in_past = batch.start < batch.past.frames;
    const Samples& source = in_past ? batch.past : batch.block;
    const std::size_t first = in_past ? batch.start : batch.start - batch.past.frames;
    const std::size_t frames = batch.out.frames + batch.taps.count - 1 + row_slack;
    const bool usable =
        bank_->decimate() == 1 && coding_->are_rows(source) && first + frames <= source.frames;
    return usable ? source.slice_frames(first, frames) : Samples{};
  }

  // Each channel gets a row for each phase, followed by zeros.
  void gather_phases(const Job& job, const Tile& batch, Real* rows) const {
    const std::size_t step = job.phases.decimate;
    const std::size_t channel_stride = job.phases.count() * job.stride;
    for (std::size_t phase = 0; phase < job.phases.count(); ++phase, rows += job.stride) {
      const std::size_t count = batch.out.frames + job.phases.length(phase) - 1;
      const std::size_t first = batch.start + phase;
      const Samples old = every_nth(batch.past, first, step, count);
      converter_.gather(old, batch.channel, rows, channel_stride);
      if (old.frames < count) {
        const std::size_t next = first + (old.frames * step) - batch.past.frames;
        converter_.gather(every_nth(batch.block, next, step, count - old.frames), batch.channel,
                          rows + old.frames, channel_stride);
      }
      for (std::size_t i = 0; i < batch.out.channels; ++i) {
        std::fill_n(rows + (i * channel_stride) + count, row_slack + 1, Real{0});
      }
    }
  }

  // Output that is written in place is needed at once, and so fetched a batch earlier.
  [[nodiscard]] Upcoming upcoming(const Tile& batch, const Tile& following) const {
    return {Lookahead(following.inputs(bank_->decimate()).second),
            Lookahead(coding_->can_hold_rows(batch.out) ? following.out : batch.out)};
  }

  void filter_batch(const Job& job, const Tile& batch, Upcoming upcoming, std::size_t worker) {
    Real* const work = scratch_[worker].template as<Real>();
    Real* const rows = work + job.filter->work_size();
    const std::size_t channel_stride = job.phases.count() * job.stride;

    const Samples in_place = rows_in_place(batch);
    if (in_place.frames == 0) gather_phases(job, batch, rows);
    const bool out_in_place = coding_->can_hold_rows(batch.out);
    for (std::size_t i = 0; i < batch.out.channels; ++i) {
      Real* const own = rows + (i * channel_stride);
      job.filter->apply(batch.channel + i,
                        {.in = in_place.frames == 0 ? own : row(in_place, i),
                         .phase_stride = job.stride,
                         .out = out_in_place ? row(batch.out, i) : own,
                         .outputs = batch.out.frames,
                         .phases = job.phases,
                         .upcoming = &upcoming},
                        work);
    }
    if (!out_in_place) converter_.scatter(rows, channel_stride, batch.out, batch.channel, worker);
  }

  const Coding* coding_;
  const FilterBank* bank_;
  std::size_t channels_;
  Algorithm algorithm_;
  Kernels<Real> kernels_;
  ThreadPool pool_;
  Converter<Real> converter_;
  std::vector<AlignedBuffer> scratch_;  // For each worker.
  std::map<std::size_t, FftPlan<Real>> plans_;
  std::map<std::pair<TapRange, std::size_t>, RowFilter<Real>> filters_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const BackendSetup& setup) {
  return with_real_type(setup.coding->real, [&]<class Real>(Real) -> std::unique_ptr<Backend> {
    return std::make_unique<NativeBackend<Real>>(setup);
  });
}

std::string describe(std::string_view simd_target, std::size_t threads) {
  return fmt::format("cpu ({}, {} thread{})",
                     simd_target.empty() ? simd_targets().front() : std::string(simd_target),
                     threads, threads == 1 ? "" : "s");
}

}  // namespace firth::dsp::native
