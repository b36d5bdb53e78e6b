// The filter that a job's options ask for, at whatever rate.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "firth/filter_file.hpp"
#include "formats/format.hpp"

namespace firth::pipeline {

/// Channels of one rate, and their filter.
struct FilterGroup {
  std::vector<std::size_t> channels;
  std::optional<double> rate;
  DesignOptions design;  ///< No cut-offs if the taps were given.
  Taps taps{1.0};
  Taps aligned_taps{1.0};  ///< What is run: `taps`, with any ADC alignment folded in.
};

class Recipe {
 public:
  /// Reads the taps file, if there is one. `options` are valid, and outlive the recipe.
  explicit Recipe(const FilterFileOptions& options);

  [[nodiscard]] bool has_given_taps() const noexcept { return given_.has_value(); }

  /// Empty unless the taps come from a file.
  [[nodiscard]] os::Path taps_path() const { return given_ ? given_->path : os::Path(); }

  /// The filter for `channels`, which share a rate. Throws RateTooLow or InvalidArgument.
  [[nodiscard]] FilterGroup make_group(const RecordingInfo& info, std::vector<std::size_t> channels,
                                       std::vector<std::string>& warnings) const;

  /// The job in one line of ASCII.
  [[nodiscard]] std::string description() const;

  [[nodiscard]] formats::FilterNote note() const;

 private:
  [[nodiscard]] Taps given_taps(const FilterGroup& group, std::vector<std::string>& warnings) const;

  const FilterFileOptions& options_;
  std::optional<TapsFile> given_;
};

/// The phase that the options set or imply.
[[nodiscard]] Phase phase_of(const FilterFileOptions& options) noexcept;

/// "median" or "mean"; empty if there is no reference.
[[nodiscard]] std::string reference_name(const FilterFileOptions& options);

}  // namespace firth::pipeline
