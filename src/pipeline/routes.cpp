#include "pipeline/routes.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "dsp/rows/conversion.hpp"
#include "dsp/stages/fir/filter_bank.hpp"
#include "firth/error.hpp"

namespace firth::pipeline {
namespace {

// The filters of some of a group's channels, by their places in the group.
Taps taps_at(const Taps& taps, const std::vector<std::size_t>& places) {
  if (taps.filters() == 1 || taps.filters() == places.size()) return taps;
  std::vector<double> some;
  for (const std::size_t place : places) {
    some.insert(some.end(), taps.filter(place).begin(), taps.filter(place).end());
  }
  return Taps::per_channel(std::move(some), places.size());
}

// How a channel that is not filtered gets to the output's rate.
enum class Thinning : std::uint8_t {
  none,     // Annotations are text, so they keep every byte whatever the rate becomes.
  nearest,  // Frames 0, M, 2M and so on.
  changes,  // Every change of a trigger's value.
};

Thinning thinning_of(const Channel& channel, bool is_counter, std::size_t decimate) {
  if (decimate == 1 || channel.kind == ChannelKind::annotation) return Thinning::none;
  return channel.kind == ChannelKind::trigger && !is_counter ? Thinning::changes
                                                             : Thinning::nearest;
}

class RouteMaker {
 public:
  RouteMaker(const formats::Reader& input, const Plan& plan, const formats::BlockShape& output,
             const FilterFileOptions& options, ThreadPool& pool)
      : info_(input.info()),
        plan_(plan),
        input_(input.shape()),
        output_(output),
        options_(options),
        pool_(pool),
        target_(info_.channels.size()) {
    for (std::size_t i = 0; i < plan.output.channels.size(); ++i) {
      target_[plan.output.channels[i].source] = i;
    }
  }

  void add_filters(std::size_t group, Routes& routes) const {
    const ChannelList& channels = plan_.groups[group].channels;
    std::map<std::pair<bool, SampleType>, std::vector<std::size_t>, std::greater<>> alike;
    for (std::size_t place = 0; place < channels.size(); ++place) {
      alike[{plan_.referenced[channels[place]], output_type_of(channels[place])}].push_back(place);
    }
    if (std::ranges::count_if(alike, [](const auto& each) { return each.first.first; }) > 1) {
      throw Error("the channels of a reference must be written in one sample type");
    }
    for (const auto& [key, places] : alike) {
      add_filter({.group = group, .reference = key.first ? options_.reference : std::nullopt},
                 places, routes);
    }
  }

  void add_copies(Routes& routes) const {
    std::map<std::tuple<std::size_t, SampleType, Thinning>, ChannelList> alike;
    for (const formats::OutputChannel& each : plan_.output.channels) {
      if (each.filtered) continue;
      const Channel& channel = info_.channels[each.source];
      alike[{channel.frames_per_record, output_type_of(each.source),
             thinning_of(channel, plan_.counters[each.source], options_.decimate)}]
          .push_back(each.source);
    }
    for (const auto& [key, channels] : alike) {
      const Thinning thinning = std::get<Thinning>(key);
      Route route = route_of(channels);
      route.decimate = thinning == Thinning::none ? 1 : options_.decimate;
      route.stage = copying_stage(route, thinning);
      routes.all.push_back(std::move(route));
    }
  }

 private:
  void add_filter(RouteFilter filter, const std::vector<std::size_t>& places,
                  Routes& routes) const {
    const FilterGroup& group = plan_.groups[filter.group];
    ChannelList channels;
    for (const std::size_t place : places) channels.push_back(group.channels[place]);
    const Taps taps = taps_at(group.aligned_taps, places);
    Route route = route_of(channels);
    route.taps = taps.length();
    route.decimate = options_.decimate;
    const Pad pad = pad_of(options_, info_);
    const std::size_t causal_wait = pad == Pad::reflect ? route.taps : 0;
    route.held_frames = phase_of(options_) == Phase::zero ? route.taps / 2 : causal_wait;
    const std::uint64_t frames =
        info_.records.value_or(0) * info_.channels[channels.front()].frames_per_record;
    const Precision precision = filter.reference ? precision_of(route, taps) : options_.precision;
    auto stage = filter_stage(route, taps,
                              {.phase = phase_of(options_),
                               .pad = pad,
                               .causal_pad = pad,
                               .decimate = options_.decimate,
                               .precision = precision,
                               .missing_value = output_.missing,
                               .placement = options_.placement,
                               .expected_frames = frames});
    if (options_.align_adc) stage->warn_as_for(group.taps, phase_of(options_));
    if (filter.reference) add_reference(route, precision, *stage);
    if (!options_.report.empty()) {
      stage->watch({channels.size(), frames, group.taps.length(), options_.decimate});
    }
    filter.stage = stage.get();
    routes.filters.push_back(filter);
    route.stage = std::move(stage);
    routes.all.push_back(std::move(route));
  }

  // Completes `options` with what the route's channels and types require.
  [[nodiscard]] std::unique_ptr<FilterStage> filter_stage(const Route& route, const Taps& taps,
                                                          FirOptions options) const {
    options.channels = route.sources.size();
    options.baseline = baselines(route);
    auto stage = std::make_unique<FilterStage>(taps, options, pool_);
    stage->take_as_missing(input_.missing);
    if (is_offset_binary(route) && route.output_type != SampleType::uint16) {
      stage->take_as_offset_binary();
    }
    return stage;
  }

  [[nodiscard]] SampleType output_type_of(std::size_t channel) const {
    return output_.columns[target_[channel]].type;
  }

  [[nodiscard]] bool is_offset_binary(const Route& route) const {
    return info_.type == SampleType::uint16 && is_integer(route.output_type);
  }

  [[nodiscard]] Route route_of(const ChannelList& channels) const {
    Route route{.sources = channels};
    for (const std::size_t index : channels) route.targets.push_back(target_[index]);
    route.output_type = output_type_of(channels.front());
    return route;
  }

  // Spelt out even where it is Fir's default, since a reference puts floats between the two sides.
  [[nodiscard]] std::vector<double> baselines(const Route& route) const {
    const double zero = route.output_type == SampleType::uint16 ? 32768 : 0;
    std::vector<double> values;
    for (const std::size_t index : route.sources) {
      values.push_back(is_offset_binary(route) ? zero : info_.channels[index].baseline);
    }
    return values;
  }

  // With a reference, neither stage sees both the taps and the output's type.
  [[nodiscard]] Precision precision_of(const Route& route, const Taps& taps) const {
    if (options_.precision != Precision::automatic) return options_.precision;
    const dsp::ConversionOptions whole{.gain =
                                           dsp::FilterBank(taps, route.sources.size(), 1).gain()};
    const SampleType real = dsp::make_conversion(whole, {info_.type, route.output_type}).real;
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

  [[nodiscard]] std::unique_ptr<Stage> copying_stage(const Route& route, Thinning thinning) const {
    std::unique_ptr<Stage> copy = thinning == Thinning::changes
                                      ? make_trigger_stage(route.sources.size(), route.decimate)
                                      : make_copy_stage(route.decimate, pool_);
    if (route.output_type == info_.type) return copy;
    // Into another type, a filter of one tap converts, rounds and counts as the others do.
    auto convert = filter_stage(route, {1.0}, {.placement = {"cpu", options_.placement.threads}});
    if (thinning == Thinning::none) return convert;
    return make_chain(std::move(copy), info_.type, std::move(convert));
  }

  const RecordingInfo& info_;
  const Plan& plan_;
  const formats::BlockShape& input_;
  const formats::BlockShape& output_;
  const FilterFileOptions& options_;
  ThreadPool& pool_;
  std::vector<std::size_t> target_;  // For each input channel that the output holds, its column.
};

}  // namespace

Routes make_routes(const formats::Reader& input, const Plan& plan,
                   const formats::BlockShape& output, const FilterFileOptions& options,
                   ThreadPool& pool) {
  const RouteMaker maker(input, plan, output, options, pool);
  Routes routes;
  for (std::size_t group = 0; group < plan.groups.size(); ++group) maker.add_filters(group, routes);
  maker.add_copies(routes);
  return routes;
}

}  // namespace firth::pipeline
