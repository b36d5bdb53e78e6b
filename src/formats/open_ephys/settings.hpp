// settings.xml, in which the Neuropixels plug-in says where each channel's electrode is.
#pragma once

#include <span>

#include "formats/open_ephys/structure.hpp"

namespace firth::formats {

/// Gives the electrodes of a stream their positions and shanks, if the file has those of its probe.
/// Throws FileError if it is damaged, or leaves in doubt which they are; none has changed then.
void read_ephys_sites(const os::Path& settings, const EphysSource& stream,
                      std::span<Channel> channels);

}  // namespace firth::formats
