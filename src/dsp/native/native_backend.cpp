// A tile is cut into batches, each a span of outputs in a strip of channels. A worker gathers a
// batch's input into strands, which are rows or panels, filters each in place, and scatters them,
// all while they are in the cache. With decimation it gathers and filters one phase at a time.
// Samples that are rows already are read and written where they lie.
#include "dsp/native/native_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/sample_dispatch.hpp"
#include "base/thread_pool.hpp"
#include "dsp/native/converter.hpp"
#include "dsp/native/simd.hpp"
#include "dsp/native/strand_filter.hpp"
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

// The frames that one phase's taps meet: those in a tile's past, and then those in its block.
struct PhaseInput {
  Samples old;
  Samples fresh;
};

PhaseInput input_of(const Tile& tile, Phases phases, std::size_t phase) {
  const std::size_t count = tile.out.frames + phases.length(phase) - 1;
  const std::size_t first = tile.start + phase;
  const Samples old = every_nth(tile.past, first, phases.decimate, count);
  if (old.frames == count) return {old, {}};
  const std::size_t next = first + (old.frames * phases.decimate) - tile.past.frames;
  return {old, every_nth(tile.block, next, phases.decimate, count - old.frames)};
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
    const std::size_t stride = row_stride<Real>(frames + row_slack);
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
        converter_.gather(from.slice_channels(channel, count), channel, rows_from(to, channel));
      } else {
        converter_.scatter(rows_from(from, channel), to.slice_channels(channel, count), channel,
                           worker);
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
      const Cuts cuts =
          choose_cuts({phases, whole.out.channels, whole.out.frames - done, kernels_.lanes,
                       sizeof(Real), interleaved, stored_size, suits_panels(whole)},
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

  using Shape = std::pair<Form, std::size_t>;  // With the size of the transform, or 0.

  // What the tasks of one tile share.
  struct Job {
    const StrandFilter<Real>* filter;
    Phases phases;
    Lanes lanes;
    std::size_t carry;   // From the start of a strand.
    std::size_t stride;  // From one strand to the next.
  };

  static Real* row(const Samples& rows, std::size_t channel) {
    return static_cast<Real*>(rows.view().at(channel, 0));
  }

  static Strands<Real> rows_from(const Samples& rows, std::size_t channel) {
    return {row(rows, channel), static_cast<std::size_t>(rows.channel_stride)};
  }

  // Whether vectors can move the samples to panels and back, and each panel has a filter.
  [[nodiscard]] bool suits_panels(const Tile& tile) const {
    const auto moves = [&](const Samples& samples) {
      return samples.channel_stride == 1 || coding_->can_hold_rows(samples);
    };
    return tile.block.is_interleaved() && moves(tile.block) && moves(tile.out) &&
           (bank_->filters() == 1 || tile.channel % kernels_.lanes == 0);
  }

  const StrandFilter<Real>& strand_filter(TapRange taps, const Cuts& cuts) {
    const FftPlan<Real>* plan = nullptr;
    const Shape shape{cuts.lanes.form, cuts.fft_size};
    if (cuts.fft_size != 0)
      plan = &plans_.try_emplace(shape, cuts.fft_size, cuts.lanes).first->second;
    return filters_.try_emplace({taps, shape}, *bank_, taps, cuts.lanes, plan, kernels_, pool_)
        .first->second;
  }

  void filter_batches(const Batches& batches) {
    const Phases& phases = batches.phases;
    const Cuts& cuts = batches.cuts;
    const StrandFilter<Real>& filter = strand_filter(batches.tile->taps, cuts);
    const std::size_t width = cuts.lanes.channels();
    const std::size_t carry = row_stride<Real>(((cuts.span + phases.length()) * width) + row_slack);
    const Job job{&filter, phases, cuts.lanes, carry,
                  row_stride<Real>(carry + filter.carry_size(cuts.span))};

    const std::size_t tasks = divide_up(batches.size(), cuts.batches_per_task);
    reserve_scratch(tasks, filter.work_size() + (divide_up(cuts.strip, width) * job.stride));
    pool_.run(tasks, [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * cuts.batches_per_task;
      const std::size_t end = std::min(first + cuts.batches_per_task, batches.size());
      for (std::size_t index = first; index < end; ++index) {
        // Workers go at much the same pace, and so take tasks in turn.
        const std::size_t next =
            index + 1 < end ? index + 1 : (task + pool_.threads()) * cuts.batches_per_task;
        const Tile batch = batches[index];
        const Tile following = next < batches.size() ? batches[next] : batch;
        filter_batch(job, batch, following, worker);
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
  [[nodiscard]] Samples rows_in_place(const Job& job, const Tile& batch) const {
    const bool in_past = batch.start < batch.past.frames;
    const Samples& source = in_past ? batch.past : batch.block;
    const std::size_t first = in_past ? batch.start : batch.start - batch.past.frames;
    // A past comes from allocate(), and so has its slack. That holds stale samples, which direct
    // sums drop, but which would change a transform's rounding.
    const std::size_t slack = in_past && job.filter->is_direct() ? 0 : row_slack;
    const std::size_t frames = batch.out.frames + batch.taps.count - 1 + slack;
    const bool usable =
        bank_->decimate() == 1 && coding_->are_rows(source) && first + frames <= source.frames;
    return usable ? source.slice_frames(first, frames) : Samples{};
  }

  // Each strand gets its frames, followed by zeros.
  void gather(const PhaseInput& input, const Tile& batch, Lanes lanes, Strands<Real> to) const {
    const std::size_t width = lanes.channels();
    const std::size_t samples = (input.old.frames + input.fresh.frames) * width;
    Real* strand = to.data;
    for (std::size_t first = 0; first < batch.out.channels; first += width, strand += to.stride) {
      // A last panel may have lanes that no channel fills.
      const std::size_t filled = first + width <= batch.out.channels ? samples : 0;
      std::fill(strand + filled, strand + samples + row_slack, Real{0});
    }
    converter_.gather(input.old, batch.channel, to);
    to.data += input.old.frames * width;
    converter_.gather(input.fresh, batch.channel, to);
  }

  void filter_batch(const Job& job, const Tile& batch, const Tile& following, std::size_t worker) {
    Real* const work = scratch_[worker].template as<Real>();
    const Strands<Real> strands{work + job.filter->work_size(), job.stride, job.lanes.form};
    const bool rows = job.lanes.form == Form::row;
    const Samples in_place = rows ? rows_in_place(job, batch) : Samples{};
    const bool out_in_place = rows && coding_->can_hold_rows(batch.out);

    // Output that is written in place is needed at once, and so fetched a batch earlier.
    Upcoming upcoming{{}, Lookahead(out_in_place ? following.out : batch.out)};
    PhaseInput input = input_of(batch, job.phases, 0);
    for (std::size_t phase = 0; phase < job.phases.count(); ++phase) {
      if (in_place.frames == 0) gather(input, batch, job.lanes, strands);
      const bool last = phase + 1 == job.phases.count();
      input = last ? input_of(following, job.phases, 0) : input_of(batch, job.phases, phase + 1);
      upcoming.in = Lookahead(input.fresh.frames > 0 ? input.fresh : input.old);

      Real* own = strands.data;
      for (std::size_t i = 0; i < batch.out.channels;
           i += job.lanes.channels(), own += job.stride) {
        job.filter->apply(batch.channel + i, phase,
                          {.form = job.lanes.form,
                           .in = in_place.frames == 0 ? own : row(in_place, i),
                           .out = out_in_place ? row(batch.out, i) : own,
                           .outputs = batch.out.frames,
                           .taps = job.phases.length(phase),
                           .first_phase = phase == 0,
                           .last_phase = last,
                           .carry = own + job.carry,
                           .upcoming = &upcoming},
                          work);
      }
    }
    if (!out_in_place) converter_.scatter(strands, batch.out, batch.channel, worker);
  }

  const Coding* coding_;
  const FilterBank* bank_;
  std::size_t channels_;
  Algorithm algorithm_;
  Kernels<Real> kernels_;
  ThreadPool pool_;
  Converter<Real> converter_;
  std::vector<AlignedBuffer> scratch_;  // For each worker.
  std::map<Shape, FftPlan<Real>> plans_;
  std::map<std::pair<TapRange, Shape>, StrandFilter<Real>> filters_;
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
