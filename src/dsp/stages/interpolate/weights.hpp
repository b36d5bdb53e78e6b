// How bad channels are rebuilt from good ones. All have positions. Each function gives a row for
// each bad channel, with the stream's numbers of good ones for columns.
#pragma once

#include <span>
#include <vector>

#include "dsp/plan/selection.hpp"
#include "dsp/stages/matrix/sparse_matrix.hpp"

namespace firth::dsp {

/// Spherical splines (Perrin et al. 1989), with MNE's constants, on the sphere that fits all these
/// electrodes. Throws InvalidArgument if none does.
[[nodiscard]] std::vector<MatrixRow> scalp_weights(std::span<const Channel> channels,
                                                   const ChannelList& good, const ChannelList& bad);

/// The weights of the International Brain Laboratory and SpikeInterface, which fall off with
/// distance. A row is empty if no good site is near enough.
[[nodiscard]] std::vector<MatrixRow> probe_weights(std::span<const Channel> channels,
                                                   const ChannelList& good, const ChannelList& bad);

}  // namespace firth::dsp
