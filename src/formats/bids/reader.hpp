// What the sidecars of BIDS add to a recording in any format.
#pragma once

#include <memory>

#include "formats/format.hpp"

namespace firth::formats {

/// `reader`, with the types, bad channels, positions and events of its sidecars, if it has any.
/// Their tables are then among its files. Throws FileError if channels or events cannot be read.
[[nodiscard]] std::unique_ptr<Reader> with_bids_sidecars(std::unique_ptr<Reader> reader,
                                                         const InputRequest& request);

/// Whether `reader` has events besides those of its own files. An output that keeps the header does
/// not hold them.
[[nodiscard]] bool has_sidecar_events(const Reader& reader);

}  // namespace firth::formats
