#include "pipeline/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/option_name.hpp"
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

std::vector<double> adc_delays(const RecordingInfo& info, const ChannelList& channels,
                               std::vector<std::string>& warnings) {
  const std::optional<std::string> history =
      info.format == "SpikeGLX" ? formats::realignment_warning(info) : std::nullopt;
  std::vector<double> delays;
  for (const std::size_t index : channels) {
    const Channel& channel = info.channels[index];
    if (!channel.adc_delay) {
      throw InvalidArgument(
          fmt::format("{} needs to know when channel '{}' was sampled; {}",
                      option_name("align-adc"), channel.name,
                      history.value_or("that takes a Neuropixels probe of known type, or a ~muxTbl "
                                       "in the SpikeGLX header")));
    }
    delays.push_back(*channel.adc_delay);
  }
  if (history) warnings.push_back(*history);
  return delays;
}

// A delay of 0 is that of a channel which is aligned already.
Taps with_alignment(const Taps& taps, const std::vector<double>& delays) {
  const bool aligned = std::ranges::all_of(delays, [](double delay) { return delay == 0; });
  return aligned ? taps : fractional_delay(taps, delays);
}

bool has_highest_rate(std::span<const Channel> channels, const Channel& one) {
  return std::ranges::none_of(channels, [&](const Channel& other) {
    return other.kind == ChannelKind::signal && other.frames_per_record > one.frames_per_record;
  });
}

void require(bool condition, const std::string& message) {
  if (!condition) throw InvalidArgument(message);
}

}  // namespace

bool has_filter(const FilterFileOptions& options) noexcept {
  return has_taps(options) || options.design.has_cutoffs() || options.decimate > 1;
}

Phase phase_of(const FilterFileOptions& options) noexcept {
  const bool causal = has_taps(options) || options.design.minimum_phase;
  return options.phase.value_or(causal ? Phase::causal : Phase::zero);
}

Pad pad_of(const FilterFileOptions& options, const RecordingInfo& input) noexcept {
  if (options.pad || phase_of(options) == Phase::zero) return options.pad.value_or(Pad::reflect);
  if (has_taps(options)) return Pad::zero;
  return input.records ? Pad::reflect : Pad::edge;
}

std::string_view name_of(Statistic statistic) noexcept {
  return statistic == Statistic::median ? "median" : "mean";
}

Recipe::Recipe(const FilterFileOptions& options) : options_(options) {
  if (options.taps) given_ = TapsFile{*options.taps};
  if (!options.taps_file.empty()) {
    given_ = read_taps(options.taps_file, options.taps_scale, options.raw.encoding);
  }
}

Taps Recipe::given_taps(const FilterGroup& group, std::vector<std::string>& warnings) const {
  const std::string name = given_->path.empty() ? "the taps" : given_->path.filename().string();
  if (given_->rate && group.rate && !formats::is_same_rate(*given_->rate, *group.rate)) {
    throw InvalidArgument(fmt::format("its rate is {2} Hz, but {0} was designed for {1} Hz", name,
                                      *given_->rate, *group.rate));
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

DesignOptions Recipe::design_for(const RecordingInfo& info, const FilterGroup& group,
                                 std::vector<std::string>& warnings) const {
  if (options_.design.has_cutoffs() && !group.rate) {
    throw InvalidArgument(fmt::format("cut-offs in Hz need a rate, and {} input has none; give {}",
                                      info.format, option_name("rate")));
  }
  const double rate = group.rate.value_or(1);
  FittedDesign fitted = fit_design(rate, options_.design, options_.decimate);
  // An edge that no channel of the recording could hold is a mistake.
  if (has_highest_rate(info.channels, info.channels[group.channels.front()])) {
    require_edges(fitted, rate, options_.decimate);
  }
  std::vector<std::string> left_out = std::move(fitted.edges_left_out);
  left_out.insert(left_out.end(), fitted.notches_left_out.begin(), fitted.notches_left_out.end());
  if (!left_out.empty()) {
    warnings.push_back(fmt::format(
        "{}: {} {}, which a rate of {:g} Hz cannot hold", list_names(info.channels, group.channels),
        fitted.options.has_cutoffs() ? "filtered without" : "copied unfiltered, without",
        fmt::join(left_out, " and "), rate));
  }
  return std::move(fitted.options);
}

std::optional<FilterGroup> Recipe::make_group(const RecordingInfo& info, ChannelList channels,
                                              std::vector<std::string>& warnings) const {
  const std::optional<double> rate = info.channels[channels.front()].rate;
  FilterGroup group{std::move(channels), rate};
  if (given_) {
    group.taps = given_taps(group, warnings);
    if (auto text = aliasing_warning(group.taps, options_.decimate, rate)) {
      warnings.push_back(std::move(*text));
    }
  } else if (has_filter(options_)) {
    group.design = design_for(info, group, warnings);
    if (!group.design.has_cutoffs()) return std::nullopt;
    group.taps = design(rate.value_or(1), group.design);
  }
  group.aligned_taps = options_.align_adc
                           ? with_alignment(group.taps, adc_delays(info, group.channels, warnings))
                           : group.taps;
  return group;
}

std::string describe_job(const FilterFileOptions& options, const FilterGroup& group,
                         std::optional<Statistic> reference) {
  std::vector<std::string> steps;
  if (has_filter(options)) {
    DesignOptions plain = group.design;
    plain.minimum_phase = false;
    steps.push_back(has_taps(options)              ? "given taps"
                    : options.design.has_cutoffs() ? describe(plain)
                                                   : "anti-alias low-pass");
    steps.emplace_back(options.design.minimum_phase       ? "minimum phase"
                       : phase_of(options) == Phase::zero ? "zero phase"
                                                          : "causal");
  }
  if (options.align_adc) steps.emplace_back("ADC alignment");
  if (options.decimate > 1) steps.push_back(fmt::format("decimated by {}", options.decimate));
  if (reference) steps.push_back(fmt::format("{} reference", name_of(*reference)));
  return fmt::to_string(fmt::join(steps, ", "));
}

formats::FilterNote make_note(const FilterFileOptions& options, const FilterGroup& group,
                              std::optional<Statistic> reference) {
  const DesignOptions& design = group.design;
  formats::FilterNote note{"firth: " + describe_job(options, group, reference), design.highpass,
                           design.lowpass, design.notch, options.align_adc};
  if (design.anti_alias) {
    note.lowpass = std::min(design.anti_alias->low, note.lowpass.value_or(design.anti_alias->low));
  }
  if (!group.rate) note.lowpass.reset();  // It is in cycles per sample.
  return note;
}

}  // namespace pipeline

void validate(const FilterFileOptions& options) {
  using pipeline::require;
  DesignOptions cutoffs = options.design;
  cutoffs.minimum_phase = cutoffs.minimum_phase && cutoffs.has_cutoffs();
  validate(cutoffs);

  const bool given = pipeline::has_taps(options);
  const bool filter = pipeline::has_filter(options);
  const bool zero = pipeline::phase_of(options) == Phase::zero;
  const std::string taps = option_name("taps");
  require(filter || options.align_adc || options.reference,
          fmt::format("there is nothing to do; give a filter, as in {} or {}",
                      option_name("band", "1 40"), option_name("taps", "FILE")));
  require(!options.taps || options.taps_file.empty(), "give taps or a taps file, not both");
  require(!given || !cutoffs.has_cutoffs(), fmt::format("give {} or cut-offs, not both", taps));
  require(given || !options.taps_scale,
          fmt::format("{} needs {}", option_name("taps-scale"), taps));
  require(filter || !options.design.minimum_phase,
          fmt::format("{} needs a filter", option_name("phase", "minimum")));
  require(!zero || !options.design.minimum_phase, "a filter cannot be zero- and minimum-phase");
  require(zero || cutoffs.method != DesignMethod::butter,
          fmt::format("{} is run forward and backward, so it is only for {}",
                      option_name("design", "butter"), option_name("phase", "zero")));
  require(options.report != "-", fmt::format("{} needs the name of a file", option_name("report")));
  require(options.decimate >= 1 && options.decimate <= max_taps,
          fmt::format("{} must be from 1 to {}", option_name("decimate"), with_commas(max_taps)));
}

}  // namespace firth
