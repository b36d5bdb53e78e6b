// What is done with a fuzzed file, and what must hold if it is accepted.
#pragma once

#include "fuzz/target.hpp"

namespace firth::fuzz {

/// Reads every record, and writes the recording in its own format: unchanged, which must read back
/// the same, and amplified and decimated, which must open.
Exercise use_recording;

/// The same for a text table, but its outputs are not read back: its layout is judged from its
/// cells, which a job changes.
Exercise use_table;

/// The same for a format whose output has a new header, and perhaps other stored values.
Exercise use_container;

/// use_container() on the NWB file that the fuzzed text describes.
Exercise use_described_nwb;

/// Reads a table of electrodes or a probe, whose positions must then survive being saved.
Exercise use_positions;

/// Reads taps, which must then survive being saved.
Exercise use_taps;

/// A .npy file is a recording or taps.
Exercise use_array;

/// Reads a BIDS recording, and writes the sidecars of a cropped and decimated derivative, which
/// must be read as well.
Exercise use_bids;

/// Loads a model and, if it is small, runs it, which must give the shapes that were inferred.
Exercise use_model;

}  // namespace firth::fuzz
