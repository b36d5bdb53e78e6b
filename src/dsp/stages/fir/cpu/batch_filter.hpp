// A thread gathers a batch's input into strands, which are rows or panels, filters each in place,
// and scatters them, all while they are in the cache. Samples that are rows already are read and
// written where they lie.
//
// With decimation, each phase's frames are strands of their own. From interleaved samples one phase
// is gathered at a time. A planar channel has all its phases dealt out at once, by reading it as
// frames of one sample for each phase.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dsp/rows/cpu_converter.hpp"
#include "dsp/stages/fir/convolver.hpp"
#include "dsp/stages/fir/cpu/strand_filter.hpp"
#include "dsp/stages/fir/cpu/tuning.hpp"

namespace firth::dsp::cpu {

/// Filters the batches of one tile. Threads with different numbers may call at the same time.
template <class Real>
class BatchFilter {
 public:
  /// It refers to `conversion`, `converter` and `filter`.
  BatchFilter(const Conversion& conversion, CpuConverter<Real>& converter,
              const StrandFilter<Real>& filter, const Tile& tile, Phases phases, const Cuts& cuts);

  /// The reals that each thread needs.
  [[nodiscard]] std::size_t scratch_size() const noexcept { return staging_at_ + staging_size_; }

  /// Meanwhile, it fetches the samples of the batch that is `following`.
  void run(Tile batch, const Tile& following, Real* scratch, std::size_t thread) const;

 private:
  enum class Staging : std::uint8_t {
    none,
    past,     ///< The rows of the past are interleaved, like the block.
    channel,  ///< One channel's input, and then its phases.
  };

  void filter_strip(const Tile& batch, const Tile& following, Real* scratch) const;
  void filter_channels(const Tile& batch, const Tile& following, Real* scratch) const;
  void apply(const Tile& batch, std::size_t strand, std::size_t phase, const Real* in,
             Real* scratch, Upcoming& upcoming) const;
  [[nodiscard]] Strands<Real> strands_in(Real* scratch) const;
  [[nodiscard]] bool writes_in_place(const Tile& batch) const;
  void stream(const Samples& out, Real* scratch) const;
  [[nodiscard]] bool streams(const Tile& batch) const;
  [[nodiscard]] Lookahead output_lookahead(const Tile& batch, const Tile& following) const;
  [[nodiscard]] Samples rows_in_place(const Tile& batch) const;
  void gather(const Samples& old, const Samples& fresh, const Tile& batch, Strands<Real> to) const;

  const Conversion* conversion_;
  CpuConverter<Real>* converter_;
  const StrandFilter<Real>* filter_;
  Phases phases_;
  Lanes lanes_;
  bool outgrows_cache_;
  Staging staging_ = Staging::none;

  // A thread's scratch holds the filter's work, the strands and what is staged.
  std::size_t carry_at_;  // From the start of a strand.
  std::size_t stride_;    // From one strand to the next.
  std::size_t staging_at_;
  std::size_t staging_size_ = 0;
};

}  // namespace firth::dsp::cpu
