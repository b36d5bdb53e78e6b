#include "pipeline/routes.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "dsp/coding.hpp"
#include "dsp/fir/filter_bank.hpp"

namespace firth::pipeline {
namespace {

class RouteMaker {
 public:
  RouteMaker(const RecordingInfo& info, const Plan& plan, const formats::BlockShape& input,
             const formats::BlockShape& output, const FilterFileOptions& options)
      : info_(info),
        plan_(plan),
        input_(input),
        output_(output),
        options_(options),
        target_(info.channels.size()) {
    for (std::size_t i = 0; i < plan.output.channels.size(); ++i) {
      target_[plan.output.channels[i].source] = i;
    }
  }

  void add_filter(const FilterGroup& group, Routes& routes) const {
    Route route = route_of(group.channels);
    route.taps = group.aligned_taps.length();
    route.decimate = options_.decimate;
    const std::uint64_t frames =
        info_.records.value_or(0) * info_.channels[group.channels.front()].frames_per_record;
    const Precision precision = precision_of(route, group.aligned_taps);
    auto stage = std::make_unique<FilterStage>(
        group.aligned_taps, FirOptions{.channels = group.channels.size(),
                                       .phase = phase_of(options_),
                                       .pad = options_.pad.value_or(Pad::reflect),
                                       .decimate = options_.decimate,
                                       .precision = precision,
                                       .baseline = baselines(route),
                                       .missing_value = output_.missing,
                                       .placement = options_.placement,
                                       .expected_frames = frames});
    stage->take_as_missing(input_.missing);
    if (options_.align_adc) stage->warn_as_for(group.taps, phase_of(options_));
    if (options_.reference) add_reference(route, precision, *stage);
    if (!options_.report.empty()) {
      stage->watch({group.channels.size(), frames, group.taps.length(), options_.decimate});
    }
    routes.filters.push_back(stage.get());
    route.stage = std::move(stage);
    routes.all.push_back(std::move(route));
  }

  void add_copies(Routes& routes) const {
    // Annotations are text, so they keep every byte whatever the rate becomes.
    std::map<std::pair<std::size_t, std::size_t>, std::vector<std::size_t>> alike;
    for (const auto& [index, filtered, note] : plan_.output.channels) {
      const Channel& channel = info_.channels[index];
      const std::size_t factor = channel.kind == ChannelKind::annotation ? 1 : options_.decimate;
      if (!filtered) alike[{channel.frames_per_record, factor}].push_back(index);
    }
    for (const auto& [key, channels] : alike) {
      Route route = route_of(channels);
      route.decimate = key.second;
      route.stage = copying_stage(route);
      routes.all.push_back(std::move(route));
    }
  }

 private:
  [[nodiscard]] Route route_of(const std::vector<std::size_t>& channels) const {
    Route route{.sources = channels};
    for (const std::size_t index : channels) route.targets.push_back(target_[index]);
    route.output_type = output_.columns[route.targets.front()].type;
    return route;
  }

  // Spelt out even where it is Fir's default, since a reference puts floats between the two sides.
  [[nodiscard]] std::vector<double> baselines(const Route& route) const {
    const bool offset_binary =
        info_.type == SampleType::uint16 && route.output_type == SampleType::uint16;
    std::vector<double> values;
    for (const std::size_t index : route.sources) {
      values.push_back(offset_binary ? 32768 : info_.channels[index].baseline);
    }
    return values;
  }

  // With a reference, neither stage sees both the taps and the output's type.
  [[nodiscard]] Precision precision_of(const Route& route, const Taps& taps) const {
    if (!options_.reference || options_.precision != Precision::automatic)
      return options_.precision;
    const dsp::CodingOptions whole{.gain = dsp::FilterBank(taps, route.sources.size(), 1).gain()};
    const SampleType real = dsp::make_coding(whole, info_.type, route.output_type).real;
    return real == SampleType::float64 ? Precision::float64 : Precision::automatic;
  }

  void add_reference(Route& route, Precision precision, FilterStage& stage) const {
    std::vector<double> gains;
    for (const std::size_t index : route.sources) gains.push_back(info_.channels[index].gain);
    if (std::adjacent_find(gains.begin(), gains.end(), std::not_equal_to()) == gains.end()) {
      gains.clear();
    }
    const SampleType out = route.output_type;
    const SampleType between =
        precision == Precision::float64 || out == SampleType::float64 || out == SampleType::int32
            ? SampleType::float64
            : plan_.output.float_type;
    stage.add_reference({.channels = route.sources.size(),
                         .statistic = *options_.reference,
                         .precision = options_.precision,
                         .gain = std::move(gains),
                         .baseline = baselines(route),
                         .missing_value = output_.missing,
                         .placement = options_.placement},
                        between);
    route.stage_bytes_per_frame = route.sources.size() * size_of(between);
  }

  [[nodiscard]] std::unique_ptr<Stage> copying_stage(const Route& route) const {
    const std::size_t channels = route.sources.size();
    if (route.output_type == info_.type) {
      return route.decimate == 1 ? make_copy_stage() : make_trigger_stage(channels, route.decimate);
    }
    // Into another type, a filter of one tap converts, rounds and counts as the others do.
    auto stage = std::make_unique<FilterStage>(
        Taps{1.0}, FirOptions{.channels = channels,
                              .baseline = baselines(route),
                              .placement = {"cpu", options_.placement.threads}});
    stage->take_as_missing(input_.missing);
    if (route.decimate == 1) return stage;
    return make_chain(make_trigger_stage(channels, route.decimate), info_.type, std::move(stage));
  }

  const RecordingInfo& info_;
  const Plan& plan_;
  const formats::BlockShape& input_;
  const formats::BlockShape& output_;
  const FilterFileOptions& options_;
  std::vector<std::size_t> target_;  // For each input channel that the output holds, its column.
};

}  // namespace

Routes make_routes(const formats::Reader& input, const Plan& plan,
                   const formats::BlockShape& output, const FilterFileOptions& options) {
  const RouteMaker maker(input.info(), plan, input.shape(), output, options);
  Routes routes;
  for (const FilterGroup& group : plan.groups) maker.add_filter(group, routes);
  maker.add_copies(routes);
  return routes;
}

}  // namespace firth::pipeline
