// Runs a filtering job on one back end and algorithm, and holds the result against the direct sum.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "dsp/support/backends.hpp"
#include "dsp/support/samples.hpp"
#include "firth/fir.hpp"

namespace firth::test {

/// Every back end, with each of `algorithms` in turn.
[[nodiscard]] std::vector<Backend> engines(std::initializer_list<dsp::Algorithm> algorithms = {
                                               dsp::Algorithm::automatic, dsp::Algorithm::direct,
                                               dsp::Algorithm::fft, dsp::Algorithm::partitioned});

/// Taps with no symmetry, whose squares sum to about 1.
[[nodiscard]] std::vector<double> random_taps(std::size_t length, std::uint64_t seed = 1);

/// Taps for each channel, which repeat after `distinct` channels.
[[nodiscard]] Taps random_bank(std::size_t length, std::size_t channels, std::size_t distinct,
                               std::uint64_t seed = 1);

/// A signal, a filter, and how the one is handed to the other.
struct Job {
  Taps taps;
  Signal input;        ///< Rounded to `in_type` on its way in.
  FirOptions options;  ///< The harness sets `channels` and the device.
  SampleType in_type = SampleType::float32;
  SampleType out_type = SampleType::float32;

  /// Blocks take their sizes and arrangements from these lists in turn. With no sizes the signal is
  /// fed whole, or for the partitioned algorithm in blocks that are small enough for it.
  std::vector<std::size_t> blocks;
  std::vector<Arrangement> in_arrangements = {Arrangement::planar};
  std::vector<Arrangement> out_arrangements = {Arrangement::planar};

  /// Judging only every so many outputs keeps the direct sum of a long filter cheap.
  std::size_t judge_every = 1;

  [[nodiscard]] std::size_t frames() const { return input.front().size(); }
};

struct Outcome {
  Signal output;
  std::vector<ChannelCounts> counts;
  Precision precision = Precision::automatic;
};

[[nodiscard]] Fir make_fir(const Backend& backend, const Job& job);

/// Feeds a job's signal to a filter, or to several in succession.
///
/// Throws if a call changes its input, writes outside its output, holds back the wrong number of
/// frames, or returns other than was predicted.
class Feeder {
 public:
  Feeder(const Backend& backend, const Job& job);

  /// Feeds the frames before `end` that have not yet been fed.
  void feed(Fir& fir, std::size_t end);

  /// Later blocks are handed over as `backend` takes them.
  void move_to(const Backend& backend) { backend_ = backend; }

  /// Feeds the rest and ends the signal.
  [[nodiscard]] Outcome finish(Fir& fir);

 private:
  void feed_block(Fir& fir, std::size_t frames);
  void check_position(const Fir& fir) const;
  [[nodiscard]] Block output_block(std::size_t frames) const;

  Backend backend_;
  const Job* job_;
  std::vector<std::size_t> blocks_;
  std::size_t calls_ = 0;
  std::size_t fed_ = 0;
  Signal output_;
};

/// The whole job, on a new filter.
[[nodiscard]] Outcome run(const Backend& backend, const Job& job);

/// Whether `outcome` is what the contract promises for `job`, counts included.
[[nodiscard]] testing::AssertionResult is_right(const Job& job, const Outcome& outcome);

/// Runs the job and judges it.
[[nodiscard]] testing::AssertionResult passes(const Backend& backend, const Job& job);

}  // namespace firth::test
