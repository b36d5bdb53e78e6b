#include "pipeline/study/figures.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "firth/summaries.hpp"
#include "formats/json.hpp"
#include "formats/output_files.hpp"
#include "formats/parsing.hpp"
#include "formats/sink.hpp"
#include "pipeline/report/signal_charts.hpp"

namespace firth::pipeline {
namespace {

constexpr int figures_version = 1;

// Voltages are compared in µV, whatever unit their files have.
std::pair<std::string, double> comparable_unit(const std::string& unit) {
  const std::string usual = formats::usual_unit(unit);
  if (usual == "uV") return {"µV", 1};
  if (usual == "mV") return {"µV", 1e3};
  return usual == "V" ? std::pair<std::string, double>("µV", 1e6) : std::pair(unit, 1.0);
}

struct MeasuredChannel {
  const ReportGroup* group;
  std::size_t detail;

  [[nodiscard]] std::size_t index() const { return group->input.details()[detail].channel; }
};

// The good channels of one unit, and among those the EEG or a probe's if there are any.
std::vector<MeasuredChannel> channels_to_measure(const Report& report) {
  std::map<std::pair<bool, std::string>, std::vector<MeasuredChannel>> kinds;
  for (const ReportGroup& group : report.groups) {
    for (std::size_t detail = 0; detail < group.input.details().size(); ++detail) {
      const MeasuredChannel each{&group, detail};
      const std::size_t source = group.sources[each.index()];
      const Channel& channel = report.input_channels[source];
      if (report.outcomes[source].bad || channel.kind != ChannelKind::signal) continue;
      const bool is_neural = channel.type == ChannelType::eeg || channel.type == ChannelType::ephys;
      kinds[{is_neural, comparable_unit(channel.unit).first}].push_back(each);
    }
  }
  const auto best = std::ranges::max_element(
      kinds, {}, [](const auto& kind) { return std::pair(kind.first.first, kind.second.size()); });
  return best == kinds.end() ? std::vector<MeasuredChannel>() : best->second;
}

// A result in another unit, as after whitening, cannot be compared with its input.
template <class Measure>
BeforeAndAfter median_levels(const Report& report, const std::vector<MeasuredChannel>& channels,
                             const Measure& measure) {
  std::array<std::vector<double>, 2> levels;
  for (const MeasuredChannel& each : channels) {
    const ReportGroup& group = *each.group;
    const ReportChannel& result = group.channels[each.index()];
    const std::string& unit = report.input_channels[group.sources[each.index()]].unit;
    const auto add = [&](std::size_t side, const Excerpts& seen, double gain) {
      const double level = measure(seen.interference(), each.detail) * std::abs(gain);
      if (std::isfinite(level)) levels.at(side).push_back(level * comparable_unit(unit).second);
    };
    add(0, group.input, result.input.gain);
    if (result.unit == unit) add(1, group.output, result.output.gain);
  }
  return {median_of(levels[0]), median_of(levels[1])};
}

// JSON has null for NaN.
double stored_figure(const formats::Json& value) {
  return value.is_null() ? NAN : value.get<double>();
}

}  // namespace

RecordingFigures figures_of(const RecordingInfo& input, const Report& report) {
  RecordingFigures figures{.seconds = recorded_seconds(input).value_or(NAN),
                           .warnings = report.warnings};
  for (const Channel& channel : input.channels) {
    if (channel.kind == ChannelKind::annotation) continue;
    ++figures.channels;
    figures.rate = std::fmax(figures.rate, channel.rate.value_or(NAN));
  }
  for (const ChannelSummary& channel : report.outcomes) {
    if (channel.bad) figures.bad_channels.push_back(channel.name);
  }
  const std::vector<MeasuredChannel> channels = channels_to_measure(report);
  if (channels.empty()) return figures;
  const MeasuredChannel& first = channels.front();
  figures.unit =
      comparable_unit(report.input_channels[first.group->sources[first.index()]].unit).first;
  figures.drift = median_levels(report, channels, std::mem_fn(&Interference::drift));
  for (std::size_t line = 0; line < mains_frequencies.size(); ++line) {
    const BeforeAndAfter levels = median_levels(
        report, channels,
        [&](const Interference& seen, std::size_t channel) { return seen.mains(channel, line); });
    if (std::isnan(levels[0]) || levels[0] <= figures.mains[0]) continue;
    figures.mains = levels;
    figures.mains_frequency = mains_frequencies.at(line);
  }
  return figures;
}

os::Path figures_beside(os::Path page) {
  return page.replace_extension(".json");
}

void write_figures(const RecordingFigures& figures, os::File& file) {
  const formats::Json fields = {{"version", figures_version},
                                {"seconds", figures.seconds},
                                {"rate", figures.rate},
                                {"channels", figures.channels},
                                {"bad_channels", figures.bad_channels},
                                {"warnings", figures.warnings},
                                {"unit", figures.unit},
                                {"mains_frequency", figures.mains_frequency},
                                {"mains", figures.mains},
                                {"drift", figures.drift}};
  file.write(formats::bytes_of(fields.dump(1, ' ', false, formats::Json::error_handler_t::replace) +
                               '\n'));
}

std::optional<RecordingFigures> read_figures(const os::Path& path) {
  constexpr std::size_t most_bytes = 16U << 20U;
  constexpr std::string_view what = "a recording's figures";
  if (os::status_of(path).kind != os::FileKind::regular) return std::nullopt;
  try {
    const formats::Json fields =
        formats::parse_json(path.string(), formats::read_whole(path, most_bytes, what), what);
    if (fields.at("version") != figures_version) return std::nullopt;
    const auto both = [&](const char* key) {
      return BeforeAndAfter{stored_figure(fields.at(key).at(0)),
                            stored_figure(fields.at(key).at(1))};
    };
    RecordingFigures figures{.seconds = stored_figure(fields.at("seconds")),
                             .rate = stored_figure(fields.at("rate")),
                             .channels = stored_figure(fields.at("channels")),
                             .mains_frequency = stored_figure(fields.at("mains_frequency")),
                             .mains = both("mains"),
                             .drift = both("drift")};
    fields.at("bad_channels").get_to(figures.bad_channels);
    fields.at("warnings").get_to(figures.warnings);
    fields.at("unit").get_to(figures.unit);
    return figures;
  } catch (const FileError&) {
    return std::nullopt;
  } catch (const formats::Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace firth::pipeline
