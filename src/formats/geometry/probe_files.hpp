// A probe's layout in the JSON of probeinterface and of Kilosort 4, which go by channel number.
#pragma once

#include <span>

#include "firth/stream.hpp"
#include "formats/output_files.hpp"

namespace firth::formats {

/// Makes each signal that a contact is wired to a site with its position and shank, and takes those
/// from the others. Throws FileError if the file is damaged or does not fit the channels.
void read_probe(const os::Path& path, std::span<Channel> channels);

/// Writes the channels that have a position to `path` for probeinterface, with the bad ones wired
/// to nothing. Kilosort cannot read that file, so the good ones also go to F.kilosort.json.
void write_probe(const os::Path& path, std::span<const Channel> channels, OutputFiles& files);

}  // namespace firth::formats
