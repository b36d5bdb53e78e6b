// Small, valid inputs that between them use each feature of a format.
#pragma once

#include <string>
#include <vector>

namespace firth::fuzz {

using Seeds = std::vector<std::string>();

Seeds brainvision_seeds, csv_seeds, edf_seeds, npy_seeds, onnx_seeds, open_ephys_seeds,
    spikeglx_seeds, taps_seeds, wav_seeds, wfdb_seeds;
Seeds biopac_seeds, blackrock_seeds, intan_seeds, mtscomp_seeds, neuralynx_seeds, xdf_seeds;
Seeds ahdr_seeds, described_seeds, electrode_seeds, fif_seeds, probe_seeds, wfdb_segment_seeds;
Seeds bids_seeds;
Seeds eeglab_seeds, mat_seeds, nwb_seeds;

/// A zlib stream of one stored block.
[[nodiscard]] std::string zlib_stream(const std::string& content);

}  // namespace firth::fuzz
