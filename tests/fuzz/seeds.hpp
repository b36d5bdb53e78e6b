// Small, valid inputs that between them use each feature of a format.
#pragma once

#include <string>
#include <vector>

namespace firth::fuzz {

using Seeds = std::vector<std::string>();

Seeds csv_seeds, edf_seeds, npy_seeds, spikeglx_seeds, taps_seeds;

}  // namespace firth::fuzz
