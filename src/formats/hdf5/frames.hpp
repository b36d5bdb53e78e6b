// The samples of a recording in an HDF5 dataset.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/hdf5/object.hpp"
#include "formats/reading/matrix_reader.hpp"

namespace firth::formats {

/// The dataset is frames, frames × channels or epochs × frames × channels if it is interleaved, and
/// else channels × frames. Its channels go to these `columns` of a block, which are of this `type`.
/// Up to `most_bytes` are held, so that no chunk has to be decompressed twice.
[[nodiscard]] ReadFrames hdf5_frames(const Hdf5Object& dataset, Layout layout, SampleType type,
                                     std::vector<std::size_t> columns,
                                     std::uint64_t most_bytes = most_hdf5_chunk_bytes);

}  // namespace firth::formats
