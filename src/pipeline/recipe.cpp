#include "pipeline/recipe.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/spikeglx/probe.hpp"
#include "formats/taps/matrix.hpp"

namespace firth {
namespace pipeline {
namespace {

bool has_taps(const FilterFileOptions& options) {
  return options.taps || !options.taps_file.empty();
}

formats::Matrix matrix_of(const Taps& taps) {
  formats::Matrix matrix{taps.filters()};
  for (std::size_t i = 0; i < taps.filters(); ++i) {
    matrix.values.insert(matrix.values.end(), taps.filter(i).begin(), taps.filter(i).end());
  }
  return matrix;
}

std::vector<double> adc_delays(const RecordingInfo& info, const std::vector<std::size_t>& channels,
                               std::vector<std::string>& warnings) {
  std::vector<double> delays;
  for (const std::size_t index : channels) {
    const Channel& channel = info.channels[index];
    if (!channel.adc_delay) {
      throw InvalidArgument(fmt::format(
          "{}: --align-adc needs a Neuropixels probe of known type, or a ~muxTbl in the SpikeGLX "
          "header; when channel '{}' was sampled is not known",
          info.files.front().string(), channel.name));
    }
    delays.push_back(*channel.adc_delay);
  }
  if (auto text = formats::realignment_warning(info)) warnings.push_back(std::move(*text));
  return delays;
}

void require(bool condition, const char* message) {
  if (!condition) throw InvalidArgument(message);
}

}  // namespace

Phase phase_of(const FilterFileOptions& options) noexcept {
  const bool causal = has_taps(options) || options.design.minimum_phase;
  return options.phase.value_or(causal ? Phase::causal : Phase::zero);
}

std::string reference_name(const FilterFileOptions& options) {
  if (!options.reference) return "";
  return *options.reference == Statistic::median ? "median" : "mean";
}

Recipe::Recipe(const FilterFileOptions& options) : options_(options) {
  if (options.taps) given_ = TapsFile{*options.taps};
  if (!options.taps_file.empty()) given_ = read_taps(options.taps_file, options.taps_scale);
}

Taps Recipe::given_taps(const FilterGroup& group, std::vector<std::string>& warnings) const {
  const std::string name = given_->path.empty() ? "the taps" : given_->path.string();
  if (given_->rate && group.rate && !formats::is_same_rate(*given_->rate, *group.rate)) {
    throw InvalidArgument(fmt::format("{}: designed for {} Hz, but the recording's rate is {} Hz",
                                      name, *given_->rate, *group.rate));
  }

  formats::Matrix matrix = matrix_of(given_->taps);
  const std::size_t channels = group.channels.size();
  if (matrix.rows != 1 && matrix.rows != channels) {
    if (matrix.columns() != channels) {
      throw InvalidArgument(
          fmt::format("{}: a matrix of {} x {} is per-channel taps, but {} channels are filtered; "
                      "give one row, or a row for each channel",
                      name, matrix.rows, matrix.columns(), channels));
    }
    warnings.push_back(fmt::format("{}: each column is taken as one channel's filter", name));
    matrix = matrix.transposed();
  }
  const double scale = options_.taps ? options_.taps_scale.value_or(1) : 1;  // A file's have it.
  for (double& tap : matrix.values) tap *= scale;
  const Taps taps = Taps::per_channel(std::move(matrix.values), matrix.rows);
  return options_.design.minimum_phase ? minimum_phase(taps) : taps;
}

FilterGroup Recipe::make_group(const RecordingInfo& info, std::vector<std::size_t> channels,
                               std::vector<std::string>& warnings) const {
  const std::optional<double> rate = info.channels[channels.front()].rate;
  FilterGroup group{std::move(channels), rate};
  if (given_) {
    group.taps = given_taps(group, warnings);
  } else if (options_.design.has_cutoffs()) {
    if (!rate) {
      throw InvalidArgument(
          fmt::format("cut-offs in Hz need a rate, and {} input has none; give "
                      "--rate",
                      info.format));
    }
    group.design = options_.design;
  } else if (options_.decimate > 1) {
    group.design = anti_alias(rate.value_or(1), options_.decimate);
    group.design.minimum_phase = options_.design.minimum_phase;
  }
  if (group.design.has_cutoffs()) group.taps = design(rate.value_or(1), group.design);

  if (options_.decimate > 1) {
    if (auto text = aliasing_warning(group.taps, options_.decimate, rate)) {
      warnings.push_back(std::move(*text));
    }
  }
  group.aligned_taps =
      options_.align_adc ? fractional_delay(group.taps, adc_delays(info, group.channels, warnings))
                         : group.taps;
  return group;
}

std::string Recipe::description() const {
  std::string filter;
  if (given_) {
    filter = "given taps";
  } else if (options_.design.has_cutoffs()) {
    DesignOptions plain = options_.design;
    plain.minimum_phase = false;
    filter = describe(plain);
  } else if (options_.decimate > 1) {
    filter = "anti-alias low-pass";
  }

  std::string text;
  const auto add = [&](std::string_view part) {
    text.append(text.empty() ? "" : ", ").append(part);
  };
  if (!filter.empty()) {
    add(filter);
    const bool zero = phase_of(options_) == Phase::zero;
    add(options_.design.minimum_phase ? "minimum phase" : zero ? "zero phase" : "causal");
  }
  if (options_.align_adc) add("ADC alignment");
  if (options_.decimate > 1) add(fmt::format("decimated by {}", options_.decimate));
  if (options_.reference) add(reference_name(options_) + " reference");
  return text;
}

formats::FilterNote Recipe::note() const {
  const DesignOptions& cutoffs = options_.design;
  formats::FilterNote result{"firth: " + description(), cutoffs.highpass, cutoffs.lowpass,
                             cutoffs.notch, options_.align_adc};
  if (cutoffs.band && cutoffs.band->low > 0) result.highpass = cutoffs.band->low;
  if (cutoffs.band) result.lowpass = cutoffs.band->high;
  return result;
}

}  // namespace pipeline

void validate(const FilterFileOptions& options) {
  using pipeline::require;
  DesignOptions cutoffs = options.design;
  cutoffs.minimum_phase = cutoffs.minimum_phase && cutoffs.has_cutoffs();
  validate(cutoffs);

  const bool given = pipeline::has_taps(options);
  const bool filter = given || cutoffs.has_cutoffs() || options.decimate > 1;
  const bool zero = pipeline::phase_of(options) == Phase::zero;
  require(filter || options.align_adc || options.reference,
          "there is nothing to do; give a filter, as in --band 1 40 or --taps FILE");
  require(!options.taps || options.taps_file.empty(), "give taps or a taps file, not both");
  require(!given || !cutoffs.has_cutoffs(), "give --taps or cut-offs, not both");
  require(given || !options.taps_scale, "--taps-scale needs --taps");
  require(filter || !options.design.minimum_phase, "--phase minimum needs a filter");
  require(!zero || !options.design.minimum_phase, "a filter cannot be zero- and minimum-phase");
  require(zero || cutoffs.method != DesignMethod::butter,
          "--design butter is run forward and backward, so it is only for --phase zero");
  require(zero || !options.pad, "--pad is only for --phase zero");
  require(options.report != "-", "--report needs the name of a file");
  if (options.decimate < 1 || options.decimate > max_taps) {
    throw InvalidArgument(fmt::format("--decimate must be from 1 to {}", with_commas(max_taps)));
  }
}

}  // namespace firth
