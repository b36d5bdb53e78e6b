// The life of a stream: finishing, resetting, saving, working in place, repeatability, allocation.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "dsp/fir/harness.hpp"
#include "dsp/support/allocations.hpp"
#include "opencl/pinned.hpp"

namespace firth::test {
namespace {

using Stream = BackendTest;
FIRTH_RUN_ON(Stream, engines());

// It has every kind of state: history, a held-back tail, a decimation phase, a NaN, and counts.
Job stateful_job(Phase phase, std::uint64_t seed = 1) {
  Job job{.taps = random_bank(90, 3, 3),
          .input = noise(3, 500, 30'000, 0, seed),
          .options = {.phase = phase, .decimate = 3, .baseline = {5, -7, 0}},
          .out_type = SampleType::int16,
          .blocks = {64}};
  job.input[1][200 + seed] = std::nan("");
  return job;
}

TEST_P(Stream, StartsANewSignalAfterFinishAndKeepsCounting) {
  for (const Phase phase : {Phase::causal, Phase::zero}) {
    const Job first = stateful_job(phase, 1);
    const Job second = stateful_job(phase, 2);
    Fir fir = make_fir(backend(), first);
    const Outcome before = Feeder(backend(), first).finish(fir);
    Outcome after = Feeder(backend(), second).finish(fir);
    for (std::size_t channel = 0; channel < 3; ++channel) {
      after.counts[channel].clipped -= before.counts[channel].clipped;
      after.counts[channel].not_finite -= before.counts[channel].not_finite;
    }
    EXPECT_TRUE(is_right(second, after));
  }
}

TEST_P(Stream, ResetForgetsTheSignalItsTypesAndTheCounts) {
  for (const SampleType type : {SampleType::int16, SampleType::float64}) {
    const Job first = stateful_job(Phase::zero, 1);
    Fir fir = make_fir(backend(), first);
    Feeder(backend(), first).feed(fir, 251);
    fir.reset();
    EXPECT_EQ(fir.tail_frames(), 0U);
    EXPECT_EQ(fir.counts(), std::vector<ChannelCounts>(3));

    Job second = stateful_job(Phase::zero, 2);
    second.out_type = type;
    EXPECT_TRUE(is_right(second, Feeder(backend(), second).finish(fir))) << name_of(type);
  }
}

// Starts the job on one back end, and ends it on another that has only the saved state.
testing::AssertionResult survives_handover(const Job& job, std::size_t frame, const Backend& from,
                                           const Backend& to) {
  Feeder feeder(from, job);
  Fir first = make_fir(from, job);
  feeder.feed(first, frame);
  Fir second = make_fir(to, job);
  second.restore_state(first.save_state());
  feeder.move_to(to);
  return is_right(job, feeder.finish(second)) << " after a handover at frame " << frame;
}

TEST_P(Stream, ContinuesFromStateSavedAtAnyPoint) {
  for (const Phase phase : {Phase::causal, Phase::zero}) {
    for (const std::size_t frame : {0, 1, 44, 45, 46, 89, 90, 230, 499, 500}) {
      EXPECT_TRUE(survives_handover(stateful_job(phase), frame, backend(), backend()));
    }
  }
}

TEST_P(Stream, HandsItsStateToAnotherBackEnd) {
  Job job = stateful_job(Phase::zero);
  for (const SampleType type : {SampleType::float32, SampleType::float64}) {
    job.in_type = type;
    EXPECT_TRUE(survives_handover(job, 230, backend(), native_backend()));
    EXPECT_TRUE(survives_handover(job, 230, native_backend(), backend()));
  }
}

TEST_P(Stream, RestoringDiscardsWhatCameSince) {
  const Job job = stateful_job(Phase::zero);
  Fir fir = make_fir(backend(), job);
  Feeder feeder(backend(), job);
  feeder.feed(fir, 192);
  const std::vector<std::byte> state = fir.save_state();

  // Another signal, up to the same position: nothing cached from it may pass for current.
  const Job other = stateful_job(Phase::zero, 2);
  fir.reset();
  Feeder(backend(), other).feed(fir, 192);

  fir.restore_state(state);
  EXPECT_TRUE(is_right(job, feeder.finish(fir)));
}

TEST_P(Stream, SavingChangesNothing) {
  if (backend().is_shared()) GTEST_SKIP() << "only one device promises the same bytes";
  Job job = stateful_job(Phase::zero);
  job.out_type = SampleType::float32;
  Fir fir = make_fir(backend(), job);
  Feeder feeder(backend(), job);
  feeder.feed(fir, 256);
  const std::vector<std::byte> state = fir.save_state();
  EXPECT_EQ(fir.save_state(), state);
  EXPECT_TRUE(same_bits(feeder.finish(fir).output, run(backend(), job).output));
}

// Filters the job with each block's output laid over its input by `overlay`.
template <class Overlay>
Outcome run_in_place(const Backend& backend, const Job& job, Arrangement arrangement,
                     const Overlay& overlay) {
  Fir fir = make_fir(backend, job);
  Signal output;
  for (std::size_t first = 0; first < job.frames(); first += job.blocks[0]) {
    Block block(job.in_type, arrangement, job.input, first, job.blocks[0]);
    std::size_t frames = 0;
    hand_over(backend, block, block,
              [&](const auto& from, const auto& to) { frames = fir.process(from, overlay(to)); });
    append(output, overlay(block.view()).slice_frames(0, frames));
  }
  Block tail(job.out_type, arrangement, job.input.size(), fir.tail_frames());
  tail.drain_into(output, fir.finish(tail.view()));
  return {output, fir.counts(), fir.precision()};
}

TEST_P(Stream, WorksInPlace) {
  for (const std::size_t block : {200, 3000}) {
    for (const Phase phase : {Phase::causal, Phase::zero}) {
      for (const Arrangement arrangement :
           {Arrangement::planar, Arrangement::interleaved, Arrangement::interleaved_backwards}) {
        const Job job{.taps = random_taps(33),
                      .input = noise(3, 2 * block),
                      .options = {.phase = phase},
                      .blocks = {block}};
        EXPECT_TRUE(is_right(
            job, run_in_place(backend(), job, arrangement, [](auto view) { return view; })))
            << name_of(arrangement) << " blocks of " << block;
      }
    }
  }
}

TEST_P(Stream, IsDoneWithPinnedMemoryWhenItReturns) {
  if (!backend().context) GTEST_SKIP() << "only a filter with a queue knows pinned memory";
  constexpr std::size_t channels = 3;
  constexpr std::size_t block = 5000;
  const Job job{.taps = random_taps(33), .input = noise(channels, 2 * block)};
  const Mapping<float> in = backend().context->allocate_pinned<float>(channels * block);
  const Mapping<float> out = backend().context->allocate_pinned<float>(channels * block);
  ASSERT_TRUE(opencl::is_pinned(backend().context->make_queue(), std::as_bytes(std::span(in))));

  Fir fir = make_fir(backend(), job);
  Signal output(channels);
  for (const std::size_t first : {std::size_t{0}, block}) {
    for (std::size_t i = 0; i < in.size(); ++i) {
      in[i] = static_cast<float>(job.input[i % channels][first + (i / channels)]);
    }
    fir.process(interleaved(in, channels), interleaved(out, channels));
    std::fill(in.begin(), in.end(), 1e9F);
    for (std::size_t i = 0; i < out.size(); ++i) output[i % channels].push_back(out[i]);
  }
  EXPECT_TRUE(is_right(job, {output, fir.counts(), fir.precision()}));
}

TEST_P(Stream, WritesAnotherTypeAndLayoutOverItsInput) {
  const Job job{.taps = random_taps(33),
                .input = noise(5, 4000, 5000),
                .out_type = SampleType::int32,
                .blocks = {2000}};
  const auto as_interleaved = [](auto view) {
    view.channel_stride = 1;
    view.frame_stride = 5;
    view.type = SampleType::int32;
    return view;
  };
  EXPECT_TRUE(is_right(job, run_in_place(backend(), job, Arrangement::planar, as_interleaved)));
}

TEST_P(Stream, GivesTheSameBytesOnAnyNumberOfThreadsAndOnARerun) {
  if (backend().is_shared()) GTEST_SKIP() << "only one device promises the same bytes";
  // Enough for several tasks, which on OpenCL only copy.
  const std::size_t samples = backend().is_native() ? 150'000 : 12'000;
  for (const std::size_t channels : {1, 37}) {
    Job job{.taps = random_taps(75),
            .input = noise(channels, samples / channels),
            .options = {.phase = Phase::zero, .placement = {.threads = 1}},
            .in_arrangements = {Arrangement::interleaved}};
    const Signal expected = run(backend(), job).output;
    for (const std::size_t threads : {1, 2, 5}) {
      job.options.placement.threads = threads;
      EXPECT_TRUE(same_bits(run(backend(), job).output, expected))
          << channels << " channels, " << threads << " threads";
    }
  }
}

TEST_P(Stream, CountsRightlyOnManyThreads) {
  EXPECT_TRUE(passes(backend(), {.taps = random_taps(9),
                                 .input = noise(3, 60'000, 40'000),
                                 .options = {.placement = {.threads = 4}},
                                 .out_type = SampleType::int16}));
}

TEST_P(Stream, AllocatesNothingOnceWarm) {
  if (backend().is_shared() && !backend().overrides.make_planner) {
    GTEST_SKIP() << "timings decide when each device first meets a size of work";
  }
  if (!allocations()) GTEST_SKIP() << "this platform's linker cannot count allocations";
  for (const std::size_t frames : {30, 4000}) {
    Job job{.taps = random_taps(101),
            .input = noise(9, frames, 1000),
            .options = {.phase = Phase::zero, .decimate = frames == 30 ? 1U : 3U}};
    job.input[4][20] = std::nan("");
    Fir fir = make_fir(backend(), job);
    Block in(SampleType::float32, Arrangement::interleaved, job.input, 0, frames);
    Block out(SampleType::int16, Arrangement::planar, 9, frames);
    const auto feed = [&](const auto& from, const auto& to) {
      for (std::size_t fed = 0; fed < std::max<std::size_t>(1200, 4 * frames); fed += frames) {
        fir.process(from, to);
      }
    };
    hand_over(backend(), in, out, [&](const auto& from, const auto& to) {
      feed(from, to);
      const auto before = allocations();
      feed(from, to);
      EXPECT_EQ(allocations(), before) << "blocks of " << frames;
    });
  }
}

TEST(Harness, CountsAllocations) {
  if (!allocations()) GTEST_SKIP() << "this platform's linker cannot count allocations";
  const auto before = allocations();
  const AlignedBuffer buffer(100);
  const auto between = allocations();
  const Signal signal = noise(1, 1);
  EXPECT_GT(between, before);
  EXPECT_GT(allocations(), between);
}

}  // namespace
}  // namespace firth::test
