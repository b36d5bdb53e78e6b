// Takes choices away from the engine, so that tests and benchmarks reach each of its paths.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "dsp/native/simd.hpp"
#include "firth/fir.hpp"
#include "firth/opencl/context.hpp"
#include "firth/opencl/program.hpp"

namespace firth::dsp {

enum class Algorithm : std::uint8_t {
  automatic,
  direct,       ///< Sums of products over all the taps.
  fft,          ///< Overlap-save over all the taps.
  partitioned,  ///< Partitions from 8 taps up, on blocks of up to max(taps / 4, 256) frames.
};

enum class Sharing : std::uint8_t {
  planned,
  /// Devices take turns, block by block and within large ones, whatever they cost. "auto" opens
  /// every OpenCL device at once, in the background.
  in_turns,
};

/// A context, and the programs that have been built in it, by source and flags.
struct ProgramShelf {
  Context context;
  std::map<std::pair<const void*, std::string>, Program> built;
};

struct Overrides {
  Algorithm algorithm = Algorithm::automatic;

  /// One of simd_targets(), for the native back end; empty means the best.
  std::string simd_target;

  /// The samples that an OpenCL device is handed at a time; 0 means the tuned figure.
  std::size_t piece_samples = 0;

  Sharing sharing = Sharing::planned;

  /// For streams that use one OpenCL device, one call at a time. They then share its context, and
  /// build each program only once.
  ProgramShelf* programs = nullptr;
};

using native::simd_targets;

[[nodiscard]] Fir make_fir(const Taps& taps, const FirOptions& options, const Overrides& overrides,
                           const std::optional<Queue>& queue = {});

}  // namespace firth::dsp
