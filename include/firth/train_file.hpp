// Training a model from files and into one, as `firth train` does.
#pragma once

#include <filesystem>

#include "firth/model.hpp"
#include "firth/overwrite.hpp"
#include "firth/plain_value.hpp"

namespace firth {

struct TrainingFiles {
  std::filesystem::path model;
  std::filesystem::path inputs;  ///< A .npy file, which may be larger than memory.
  std::filesystem::path targets;
  std::filesystem::path out;
  std::filesystem::path report{};  ///< For a plot of the losses, as .html or .svg.
  Overwrite overwrite = Overwrite::refuse;
};

/// Throws as Model::fit() does, and FileError. The outputs appear whole or not at all, and never in
/// the place of an input.
FitSummary train_file(const TrainingFiles& files, const FitOptions& options = {},
                      const Placement& placement = {});

/// Saves a model with its weights as they are now, on the same terms.
void save_model(const Model& model, const std::filesystem::path& path,
                Overwrite overwrite = Overwrite::refuse);

[[nodiscard]] PlainValue to_plain(const FitSummary& summary);

}  // namespace firth
