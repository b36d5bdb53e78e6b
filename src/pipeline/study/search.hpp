// Finding the recordings below a folder, by the table of formats.
#pragma once

#include <vector>

#include "pipeline/study/source.hpp"

namespace firth::pipeline {

/// Each recording once, in the order of their paths, and then the files that only look like one.
/// `place` is that of `folder` in the tree that the outputs mirror, and `excluded` is not searched.
[[nodiscard]] std::vector<Source> search_folder(const os::Path& folder, const os::Path& place,
                                                const os::Path& excluded,
                                                const SourceOptions& options);

}  // namespace firth::pipeline
