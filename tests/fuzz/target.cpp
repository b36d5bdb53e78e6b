#include "fuzz/target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <stdexcept>

#include "firth/error.hpp"
#include "fuzz/exercises.hpp"
#include "fuzz/seeds.hpp"

namespace firth::fuzz {

std::span<const Target> targets() {
  // Each name is also in CMakeLists.txt.
  static const std::vector<Target> table = {
      {"bids",
       {"sub-1/sub-1_eeg.vhdr", "sub-1/sub-1_eeg.eeg", "sub-1/sub-1_channels.tsv", "events.tsv",
        "sub-1/sub-1_electrodes.tsv", "eeg.json", "sub-1/sub-1_scans.tsv", "participants.tsv",
        "dataset_description.json"},
       use_bids,
       bids_seeds},
      {"biopac", {"in.acq"}, use_recording, biopac_seeds},
      {"blackrock", {"in.ns5", "in.nev"}, use_recording, blackrock_seeds},
      {"brainvision", {"in.vhdr", "in.vmrk", "in.eeg"}, use_recording, brainvision_seeds},
      {"brainvision_ahdr", {"in.ahdr", "in.amrk", "in.eeg"}, use_recording, ahdr_seeds},
      {"csv", {"in.csv"}, use_table, csv_seeds},
      {"described", {"in.json", "in.bin"}, use_recording, described_seeds},
      {"edf", {"in.edf"}, use_recording, edf_seeds},
      {"electrodes", {"electrodes.tsv"}, use_positions, electrode_seeds},
      {"fif", {"in.fif", "in-1.fif"}, use_recording, fif_seeds},
#ifdef FIRTH_WITH_MATIO
      {"eeglab", {"in.set", "in.fdt"}, use_container, eeglab_seeds},
      {"mat", {"in.mat"}, use_container, mat_seeds},
#endif
#ifdef FIRTH_WITH_HDF5
      {"nwb", {"nwb.txt"}, use_described_nwb, nwb_seeds},
#endif
      {"intan",
       {"info.rhd", "time.dat", "amplifier.dat", "aux-A-AUX1.dat", "digitalin.dat"},
       use_recording,
       intan_seeds},
#ifdef FIRTH_WITH_ZLIB
      {"mtscomp", {"in.ch", "in.cbin", "in.meta"}, use_recording, mtscomp_seeds},
#endif
      {"neuralynx", {"Events.nev", "CSC1.ncs", "CSC2.ncs"}, use_recording, neuralynx_seeds},
      {"npy", {"in.npy"}, use_array, npy_seeds},
#ifdef FIRTH_WITH_ML
      {"onnx", {"in.onnx", "w.bin"}, use_model, onnx_seeds},
#endif
      {"open_ephys",
       {"structure.oebin", "continuous/P-100.A/continuous.dat",
        "continuous/P-100.A/sample_numbers.npy", "continuous/P-100.A/timestamps.npy",
        "events/P-100.A/TTL/sample_numbers.npy", "sync_messages.txt", "settings.xml"},
       use_recording,
       open_ephys_seeds},
      {"probe", {"probe.json"}, use_positions, probe_seeds},
      {"spikeglx", {"in.meta", "in.bin"}, use_recording, spikeglx_seeds},
      {"taps", {"taps.txt"}, use_taps, taps_seeds},
#ifdef FIRTH_WITH_SNDFILE
      {"wav", {"in.wav"}, use_recording, wav_seeds},
#endif
      {"wfdb", {"in.hea", "in.dat", "in.xyz", "in.atr"}, use_recording, wfdb_seeds},
      {"wfdb_segments",
       {"in.hea", "layout.hea", "a.hea", "a.dat", "b.hea", "b.dat"},
       use_recording,
       wfdb_segment_seeds},
#ifdef FIRTH_WITH_PUGIXML
      {"xdf", {"in.xdf"}, use_recording, xdf_seeds},
#endif
  };
  return table;
}

const Target& target_named(std::string_view name) {
  for (const Target& target : targets()) {
    if (target.name == name) return target;
  }
  throw std::invalid_argument(fmt::format("there is no fuzz target '{}'", name));
}

Rig::Rig(const Target& target)
    : target_(target),
      folder_(std::filesystem::temp_directory_path() /
              fmt::format("firth-fuzz-{:08x}", std::random_device()())) {
  for (const std::string_view file : target.files) {
    std::filesystem::create_directories((folder_ / "input" / file).parent_path());
  }
}

Rig::~Rig() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Verdict Rig::run(std::string_view input) const {
  for (const std::string_view file : target_.files) {
    const std::string_view bytes = input.substr(0, input.find(next_file));
    std::ofstream(folder_ / "input" / file, std::ios::binary) << bytes;
    input.remove_prefix(std::min(bytes.size() + next_file.size(), input.size()));
  }
  const std::filesystem::path output = folder_ / "output";
  if (!std::filesystem::create_directory(output) && !std::filesystem::is_empty(output)) {
    std::filesystem::remove_all(output);
    std::filesystem::create_directory(output);
  }
  try {
    target_.exercise(folder_ / "input" / target_.files.front(), output);
    return Verdict::accepted;
  } catch (const OutOfMemory& error) {
    throw std::logic_error(fmt::format("a size was trusted: {}", error.what()));
  } catch (const Error&) {
    return Verdict::refused;
  }
}

}  // namespace firth::fuzz
