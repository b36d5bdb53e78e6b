// Times firth::Fir on a warm stream: the same input is fed to one filter again and again.
#include <algorithm>
#include <cstddef>

#include "base/aligned_buffer.hpp"
#include "dsp/fir/overrides.hpp"
#include "fir/job.hpp"
#include "fir/samples.hpp"
#include "fir/timing.hpp"
#include "firth/error.hpp"

namespace firth::bench {
namespace {

FirOptions options_of(const Job& job) {
  return {.channels = job.channels,
          .decimate = job.decimate,
          .precision = job.precision,
          .placement = job.placement};
}

// Times the passes of a job, block by block.
class Stream {
 public:
  explicit Stream(const Job& job) : job_(job) {}

  /// `process(first, count, written)` filters input frames [first, first + count) into the output
  /// from frame `written` on, waits for that, and returns how many frames it wrote.
  template <class Process, class Poison>
  Outcome measure(const Process& process, const Poison& poison_output) {
    Outcome outcome;
    pass(process, outcome);  // Builds the kernels and maps the pages.
    poison_output();
    outcome.call_seconds.clear();
    outcome.seconds = median_seconds(job_.seconds, [&] { pass(process, outcome); });
    return outcome;
  }

  /// Checks what the last pass wrote.
  [[nodiscard]] Accuracy check(const Taps& taps, ConstView input, ConstView output) const {
    return check_output(job_, taps, input, output.slice_frames(0, written_), passes_ - 1);
  }

 private:
  template <class Process>
  void pass(const Process& process, Outcome& outcome) {
    const std::size_t block = job_.block == 0 ? job_.frames : job_.block;
    written_ = 0;
    for (std::size_t first = 0; first < job_.frames; first += block) {
      const std::size_t count = std::min(block, job_.frames - first);
      const double seconds = seconds_of([&] { written_ += process(first, count, written_); });
      if (job_.block != 0) outcome.call_seconds.push_back(seconds);
    }
    ++passes_;
  }

  const Job& job_;
  std::size_t passes_ = 0;
  std::size_t written_ = 0;
};

Outcome run_from_host(const Job& job, View input, View output) {
  const Taps taps = random_taps(job);
  Fir fir = dsp::make_fir(taps, options_of(job), job.overrides);
  fill_with_noise(input);

  Stream stream(job);
  Outcome outcome = stream.measure(
      [&](std::size_t first, std::size_t count, std::size_t written) {
        return fir.process(input.slice_frames(first, count),
                           output.slice_frames(written, output.frames - written));
      },
      [&] { poison(output); });
  outcome.accuracy = stream.check(taps, input, output);
  outcome.detail = fir.device();
  return outcome;
}

Outcome run_firth(const Job& job) {
  if (job.memory != Memory::host) throw InvalidArgument("only host memory is supported");
  const AlignedBuffer input(input_bytes(job));
  const AlignedBuffer output(output_bytes(job));
  return run_from_host(job, input_view(job, input.data()), output_view(job, output.data()));
}

}  // namespace
}  // namespace firth::bench

int main(int argc, char** argv) {
  return firth::bench::run_jobs(argc, argv, "Times firth's FIR engine and checks its output.",
                                firth::bench::run_firth);
}
