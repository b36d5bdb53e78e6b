// Times firth::Fir on a warm stream: the same input is fed to one filter again and again. Or, with
// --life, a new one from its construction to its destruction.
#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/arithmetic.hpp"
#include "base/thread_pool.hpp"
#include "dsp/chain/overrides.hpp"
#include "fir/job.hpp"
#include "fir/samples.hpp"
#include "fir/timing.hpp"
#include "firth/opencl.hpp"

namespace firth::bench {
namespace {

FirOptions options_of(const Job& job) {
  return {.channels = job.channels,
          .decimate = job.decimate,
          .precision = job.precision,
          .placement = job.placement,
          .expected_frames = job.tell_length ? job.life_passes * job.frames : 0};
}

Fir make_fir(const Taps& taps, const Job& job, const std::optional<Queue>& queue) {
  dsp::Overrides overrides = job.overrides;
  overrides.executors.queue = queue;
  if (job.slice_samples != 0) overrides.slice_samples = job.slice_samples;
  return {taps, options_of(job), overrides};
}

// One call's share of a pass.
struct Block {
  std::size_t first;
  std::size_t frames;
  std::size_t first_output;
};

template <class AnyView>
std::size_t process(Fir& fir, const AnyView& input, const AnyView& output, Block block) {
  return fir.process(input.slice_frames(block.first, block.frames),
                     output.slice_frames(block.first_output, output.frames - block.first_output));
}

// Times the passes of a job, block by block.
class Stream {
 public:
  explicit Stream(const Job& job) : job_(job) {}

  /// `filter(block)` returns, once the work is done, how many frames it wrote.
  template <class Filter, class Poison>
  Outcome measure(const Filter& filter, const Poison& poison_output) {
    Outcome outcome;
    pass(filter, outcome);  // Builds the kernels and maps the pages.
    poison_output();
    outcome.call_seconds.clear();
    outcome.seconds = time_passes(job_, [&] { pass(filter, outcome); });
    return outcome;
  }

  /// Checks what the last pass wrote.
  [[nodiscard]] Accuracy check(const Taps& taps, ConstView input, ConstView output) const {
    return check_output(job_, taps, input, output.slice_frames(0, written_), passes_ - 1);
  }

 private:
  template <class Filter>
  void pass(const Filter& filter, Outcome& outcome) {
    const std::size_t block = job_.block == 0 ? job_.frames : job_.block;
    written_ = 0;
    for (std::size_t first = 0; first < job_.frames; first += block) {
      const std::size_t count = std::min(block, job_.frames - first);
      const double seconds = seconds_of([&] { written_ += filter({first, count, written_}); });
      if (job_.block != 0) outcome.call_seconds.push_back(seconds);
    }
    ++passes_;
  }

  const Job& job_;
  std::size_t passes_ = 0;
  std::size_t written_ = 0;
};

// Calls `fill` on each stretch of a dense view, on all cores.
void fill_quickly(View view, void (*fill)(View)) {
  constexpr std::size_t stretch = 4'000'037;  // A prime, so that no two channels are alike.
  const std::size_t samples = view.channels * view.frames;
  const View all = dense_view(view.data, view.type, 1, samples, Layout::planar);
  ThreadPool(0).run(divide_up(samples, stretch), [&](std::size_t task, std::size_t) {
    fill(all.slice_frames(task * stretch, std::min(stretch, samples - (task * stretch))));
  });
}

Outcome run_from_host(const Job& job, void* input_memory, void* output_memory,
                      const std::optional<Queue>& queue) {
  const View input = input_view(job, input_memory);
  const View output = output_view(job, output_memory);
  const Taps taps = random_taps(job);
  Fir fir = make_fir(taps, job, queue);
  fill_quickly(input, fill_with_noise);

  Stream stream(job);
  Outcome outcome = stream.measure([&](Block block) { return process(fir, input, output, block); },
                                   [&] { fill_quickly(output, poison); });
  outcome.accuracy = stream.check(taps, input, output);
  outcome.detail = fir.device();
  return outcome;
}

std::string in_one_line(const Explanation& why) {
  std::string line = why.reason;
  for (const Candidate& each : why.candidates) {
    line += fmt::format(" [{}{}: {:.3g} s predicted]", each.chosen ? "chosen, " : "", each.devices,
                        each.predicted_seconds);
  }
  for (const DeviceShare& each : why.shares) {
    line +=
        fmt::format("; {} did {:.1f}% in {:.3g} s", each.device, 100 * each.share, each.seconds);
  }
  return line;
}

// A job as a user meets it, with whatever it takes to open and close a device.
Outcome run_whole_life(const Job& job, View input, View output) {
  const Taps taps = random_taps(job);
  fill_quickly(input, fill_with_noise);
  fill_quickly(output, poison);

  Outcome outcome;
  std::size_t written = 0;
  const std::size_t block = job.block == 0 ? job.frames : job.block;
  std::optional<Fir> fir;
  const double working = seconds_of([&] {
    fir.emplace(taps, options_of(job));
    for (std::size_t pass = 0; pass < job.life_passes; ++pass) {
      written = 0;
      for (std::size_t first = 0; first < job.frames; first += block) {
        written +=
            process(*fir, input, output, {first, std::min(block, job.frames - first), written});
      }
    }
  });
  const Explanation why = fir->explain();
  const double closing = seconds_of([&] { fir.reset(); });
  outcome.seconds = working + closing;
  outcome.detail = fmt::format("{}; closed in {:.3g} s", in_one_line(why), closing);
  outcome.accuracy =
      check_output(job, taps, input, output.slice_frames(0, written), job.life_passes - 1);
  return outcome;
}

DeviceView shaped_like(ConstView view, const RawBuffer& buffer) {
  return {buffer, 0, view.type, view.channels, view.frames, view.channel_stride, view.frame_stride};
}

Outcome run_on_device(const Job& job, const Context& context) {
  std::vector<std::byte> input_memory(input_bytes(job));
  std::vector<std::byte> output_memory(output_bytes(job));
  const View input = input_view(job, input_memory.data());
  const View output = output_view(job, output_memory.data());
  const Taps taps = random_taps(job);
  Fir fir = make_fir(taps, job, context.queue());
  fill_with_noise(input);
  poison(output);
  const DeviceView device_input = shaped_like(input, context.upload(input_memory));
  const DeviceView device_output = shaped_like(output, context.upload(output_memory));

  Stream stream(job);
  Outcome outcome = stream.measure(
      [&](Block block) {
        const std::size_t frames = process(fir, device_input, device_output, block);
        context.queue().finish();
        return frames;
      },
      [&] { device_output.buffer.upload(output_memory); });
  device_output.buffer.download(output_memory);
  outcome.accuracy = stream.check(taps, input, output);
  outcome.detail = fir.device();
  return outcome;
}

// Opening a device takes a while, so `context` is kept from job to job.
Outcome run_firth(const Job& job, std::optional<Context>& context) {
  if (job.memory == Memory::host) {
    const AlignedBuffer input(input_bytes(job));
    const AlignedBuffer output(output_bytes(job));
    if (job.life_passes > 0) {
      return run_whole_life(job, input_view(job, input.data()), output_view(job, output.data()));
    }
    return run_from_host(job, input.data(), output.data(), std::nullopt);
  }
  if (!context) context.emplace(select_device(job.placement.device));
  if (job.memory == Memory::device) return run_on_device(job, *context);
  const auto input = context->allocate_pinned<std::byte>(input_bytes(job));
  const auto output = context->allocate_pinned<std::byte>(output_bytes(job));
  return run_from_host(job, input.data(), output.data(), context->queue());
}

}  // namespace
}  // namespace firth::bench

int main(int argc, char** argv) {
  namespace bench = firth::bench;
  std::optional<firth::Context> context;
  return bench::run_jobs(argc, argv, "Times firth's FIR engine and checks its output.",
                         [&](const bench::Job& job) { return bench::run_firth(job, context); });
}
