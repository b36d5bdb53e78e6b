// The filter that a job's options ask for, at whatever rate.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "firth/filter_file.hpp"
#include "formats/format.hpp"
#include "pipeline/selection.hpp"

namespace firth::pipeline {

/// Channels of one rate, and their filter.
struct FilterGroup {
  ChannelList channels;
  std::optional<double> rate;
  DesignOptions design;  ///< As it suits the rate. It has no cut-offs if the taps were given.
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

  /// The filter for `channels`, which share a rate; nothing if that rate leaves the job nothing to
  /// do to them. Throws InvalidArgument.
  [[nodiscard]] std::optional<FilterGroup> make_group(const RecordingInfo& info,
                                                      ChannelList channels,
                                                      std::vector<std::string>& warnings) const;

 private:
  [[nodiscard]] Taps given_taps(const FilterGroup& group, std::vector<std::string>& warnings) const;
  [[nodiscard]] DesignOptions design_for(const RecordingInfo& info, const FilterGroup& group,
                                         std::vector<std::string>& warnings) const;

  const FilterFileOptions& options_;
  std::optional<TapsFile> given_;
};

/// Whether the options give or design a filter.
[[nodiscard]] bool has_filter(const FilterFileOptions& options) noexcept;

/// The phase that the options set or imply.
[[nodiscard]] Phase phase_of(const FilterFileOptions& options) noexcept;

/// What the filter sees beyond the ends. Unless the options say, zero phase reflects, and given
/// causal taps start from zeros. A designed causal filter starts from a reflection in a file, as in
/// MNE, and in a pipe, which must not wait for one, as if its first sample had always been there.
[[nodiscard]] Pad pad_of(const FilterFileOptions& options, const RecordingInfo& input) noexcept;

/// "median" or "mean".
[[nodiscard]] std::string_view name_of(Statistic statistic) noexcept;

/// What a channel of `group` went through, and `reference` if it had one, in one line of ASCII.
[[nodiscard]] std::string describe_job(const FilterFileOptions& options, const FilterGroup& group,
                                       std::optional<Statistic> reference);

/// The same for the output's header.
[[nodiscard]] formats::FilterNote make_note(const FilterFileOptions& options,
                                            const FilterGroup& group,
                                            std::optional<Statistic> reference);

}  // namespace firth::pipeline
