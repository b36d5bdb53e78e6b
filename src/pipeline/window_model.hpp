#pragma once

#include <filesystem>
#include <vector>

#include "firth/placement.hpp"
#include "firth/step.hpp"

namespace firth::pipeline {

/// The network of an ONNX file, as a function of windows. Adds the files that it reads to `files`.
/// Throws as Model's constructor does, and InvalidArgument if firth was built without ml.
[[nodiscard]] WindowModel open_window_model(const std::filesystem::path& path,
                                            const Placement& placement,
                                            std::vector<std::filesystem::path>& files);

}  // namespace firth::pipeline
