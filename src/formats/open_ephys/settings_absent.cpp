// In a build without pugixml, an Open Ephys recording has no positions of its own.
#include "formats/open_ephys/settings.hpp"

namespace firth::formats {

void read_ephys_sites(const os::Path& /*settings*/, const EphysSource& /*stream*/,
                      std::span<Channel> /*channels*/) {}

}  // namespace firth::formats
