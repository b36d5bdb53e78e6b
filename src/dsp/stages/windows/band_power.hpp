// The power in bands of frequency, by Welch's method.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "dsp/stages/windows/window_stage.hpp"
#include "firth/design.hpp"

namespace firth::dsp {

/// The frames of each of the overlapping pieces whose spectra are averaged.
[[nodiscard]] std::size_t welch_segment(std::size_t window_frames, double rate);

/// A feature for each band of each channel, in the square of the unit that `gains` give. Bands vary
/// fastest. Throws InvalidArgument for a band that holds none of the spectrum's frequencies.
[[nodiscard]] WindowFeatures band_power(std::span<const Band> bands, std::vector<double> gains,
                                        std::size_t window_frames, double rate);

}  // namespace firth::dsp
