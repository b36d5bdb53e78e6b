// What can be done to some channels on their way from the input to the output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "base/thread_pool.hpp"
#include "firth/filter_file.hpp"
#include "pipeline/report/excerpts.hpp"

namespace firth::pipeline {

/// A stream with Fir's contract.
class Stage {
 public:
  Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  virtual std::size_t process(ConstView in, View out) = 0;

  /// Ends a segment.
  virtual std::size_t finish(View /*out*/) { return 0; }

  /// Puts what it has counted so far in `summaries`, of which there is one for each of its
  /// channels.
  virtual void add_counts(std::span<ChannelSummary* const> /*summaries*/) const {}
};

/// Copies frames 0, `step`, 2 × `step` and so on, bit for bit.
[[nodiscard]] std::unique_ptr<Stage> make_copy_stage(std::size_t step, ThreadPool& pool);

[[nodiscard]] std::unique_ptr<Stage> make_trigger_stage(std::size_t channels, std::size_t factor);

/// Runs `second`, which holds nothing back, on what `first` makes of samples of this type.
[[nodiscard]] std::unique_ptr<Stage> make_chain(std::unique_ptr<Stage> first, SampleType type,
                                                std::unique_ptr<Stage> second);

/// A filter, and any reference after it.
class FilterStage final : public Stage {
 public:
  struct Watch {
    Excerpts input;
    Excerpts output;
  };

  FilterStage(const Taps& taps, const FirOptions& options, ThreadPool& pool);

  /// `between` is the floating-point type in which the filter hands its results on.
  void add_reference(const ReferenceOptions& options, SampleType between);

  /// Makes this value of int16 input a NaN, so that it spoils the outputs that it reaches.
  void take_as_missing(std::optional<std::int16_t> value) noexcept { missing_ = value; }

  /// Takes 32768 off uint16 input, for an output of a signed integer type.
  void take_as_offset_binary() noexcept { offset_binary_ = true; }

  /// Warns about `taps` in place of those that are run, which alignment made asymmetric on purpose.
  void warn_as_for(const Taps& taps, Phase phase);

  /// Keeps excerpts for the report.
  void watch(const ExcerptPlan& plan);

  std::size_t process(ConstView in, View out) override;
  std::size_t finish(View out) override;
  void add_counts(std::span<ChannelSummary* const> summaries) const override;

  [[nodiscard]] const Fir& fir() const noexcept { return fir_; }

  [[nodiscard]] std::vector<std::string> warnings() const;

  /// Only after watch().
  [[nodiscard]] const Watch& watched() const { return *watch_; }

 private:
  [[nodiscard]] ConstView with_missing_as_nan(ConstView in);
  [[nodiscard]] View filter_target(View out, std::size_t frames);
  std::size_t deliver(View filtered, View out);

  Fir fir_;
  ThreadPool& pool_;
  std::vector<std::string> taps_warnings_;
  std::size_t replaced_warnings_ = 0;  // The first of the filter's own.
  std::optional<Reference> reference_;
  SampleType between_type_ = SampleType::float32;
  AlignedBuffer between_;
  std::optional<std::int16_t> missing_;
  bool offset_binary_ = false;
  AlignedBuffer converted_;
  std::vector<std::uint64_t> missing_inputs_;
  std::vector<std::uint64_t> missing_outputs_;  // The stages count only those of integer output.
  bool has_missing_ = false;
  std::optional<Watch> watch_;
};

}  // namespace firth::pipeline
