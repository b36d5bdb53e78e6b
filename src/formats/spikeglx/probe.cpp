#include "formats/spikeglx/probe.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "formats/channels.hpp"

namespace firth::formats {
namespace {

enum class GainSource : std::uint8_t { table_rows, table_head, fixed };

struct ProbeModel {
  GainSource gains = GainSource::fixed;
  double fixed_gain = 0;  // 0 if not known.
  double max_int = 0;     // For headers from before imMaxInt.
  int adc_turns = 0;      // The channels that share a converter; 0 if only ~muxTbl can say which.
  bool lf_band = false;   // Then a frame has one more turn, in which one LF channel is sampled.
};

// Phase 3A headers have no type, and describe a 1.0 probe.
ProbeModel model_of(const SpikeglxMeta& meta) {
  const std::int64_t type =
      meta.integer("imDatPrb_type").value_or(meta.find("imProbeOpt") ? 0 : -1);
  const auto is_among = [type](std::initializer_list<std::int64_t> types) {
    return std::find(types.begin(), types.end(), type) != types.end();
  };
  if (is_among({0, 1020, 1030, 1100, 1120, 1121, 1122, 1123, 1300})) {
    return {GainSource::table_rows, 0, 512, 12, true};
  }
  if (type == 1110) return {GainSource::table_head, 0, 512, 12, true};
  if (type == 1200) return {GainSource::table_rows, 0, 512, 0, true};
  if (is_among({21, 24})) return {GainSource::fixed, 80, 8192, 16};
  if (is_among({2003, 2013, 2020})) return {GainSource::fixed, 100, 2048, 16};
  const std::vector<std::int64_t> acquired = integer_list(meta.find("acqApLfSy").value_or(""), ',');
  return {.lf_band = acquired.size() == 3 && acquired[1] > 0};
}

// The place of each saved channel among those acquired; empty if the header does not add up.
std::vector<std::int64_t> saved_subset(const SpikeglxMeta& meta, std::size_t saved) {
  std::vector<std::int64_t> places;
  const std::string_view subset = meta.find("snsSaveChanSubset").value_or("all");
  for (const std::string_view piece : split(subset, ',')) {
    std::vector<std::int64_t> ends = integer_list(piece, ':');
    if (piece == "all" || piece == "*") ends = {0, static_cast<std::int64_t>(saved) - 1};
    if (ends.empty() || ends.front() < 0) return {};
    for (std::int64_t place = ends.front(); place <= ends.back() && places.size() <= saved;) {
      places.push_back(place++);
    }
  }
  if (places.size() != saved) return {};
  std::sort(places.begin(), places.end());
  return places;
}

// One saved channel.
struct ProbeChannel {
  std::optional<std::int64_t> number;  // On the probe, from 0 in either band.
  bool lf = false;
};

class Probe {
 public:
  explicit Probe(const SpikeglxMeta& meta)
      : model_(model_of(meta)),
        imro_(meta.table("~imroTbl")),
        first_gains_{meta.positive("imChan0apGain"), meta.positive("imChan0lfGain")},
        volts_(meta.positive("imAiRangeMax").value_or(0)),
        max_int_(meta.positive("imMaxInt").value_or(model_.max_int)),
        aligned_(meta.find(adc_aligned_key) == "true") {
    // After its head, each entry lists the channels that are sampled in one turn.
    const std::vector<std::string_view> mux = meta.table("~muxTbl");
    for (std::size_t entry = 1; entry < mux.size(); ++entry) {
      for (const std::int64_t number : integer_list(mux[entry], ' ')) {
        turns_[number] = static_cast<int>(entry - 1);
      }
      model_.adc_turns = static_cast<int>(entry);
    }
  }

  [[nodiscard]] std::optional<double> microvolts_per_count(const ProbeChannel& channel) const {
    const double step = 1e6 * volts_ / max_int_ / amplifier_gain(channel);
    return std::isnormal(step) ? std::optional(step) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> adc_delay(const ProbeChannel& channel, double rate) const {
    if (aligned_) return 0;
    if (!channel.number || model_.adc_turns == 0) return std::nullopt;
    const auto listed = turns_.find(*channel.number);
    if (!turns_.empty() && listed == turns_.end()) return std::nullopt;
    const auto turn = turns_.empty() ? (*channel.number / 2) % model_.adc_turns : listed->second;
    const bool lf_stream = channel.lf && model_.lf_band;
    const int turns_per_frame = model_.adc_turns + (model_.lf_band && !lf_stream ? 1 : 0);

    // In a file that was decimated since, the same time is a smaller part of a frame.
    const double decimation = std::max(1.0, std::round((lf_stream ? 2500 : 30000) / rate));
    return static_cast<double>(turn) / turns_per_frame / decimation;
  }

 private:
  // 0 if not known.
  [[nodiscard]] double amplifier_gain(const ProbeChannel& channel) const {
    if (model_.gains == GainSource::fixed) {
      return first_gains_[channel.lf && model_.lf_band ? 1 : 0].value_or(model_.fixed_gain);
    }
    // A row and the head both have the AP gain in their fourth place, and the LF gain next.
    const bool head = model_.gains == GainSource::table_head;
    const std::int64_t entry = head ? 0 : channel.number.value_or(-2) + 1;
    if (entry < 0 || std::cmp_greater_equal(entry, imro_.size())) return 0;
    const std::vector<std::int64_t> fields = integer_list(imro_[entry], head ? ',' : ' ');
    return fields.size() < 5 ? 0 : static_cast<double>(fields[channel.lf ? 4 : 3]);
  }

  ProbeModel model_;
  std::vector<std::string_view> imro_;
  std::array<std::optional<double>, 2> first_gains_;
  double volts_;
  double max_int_;
  bool aligned_;
  std::map<std::int64_t, int> turns_;
};

}  // namespace

void describe_probe(const SpikeglxMeta& meta, std::size_t ap, std::span<Channel> channels) {
  const Probe probe(meta);
  const std::vector<std::int64_t> places = saved_subset(meta, channels.size());
  const std::vector<std::int64_t> acquired = integer_list(meta.find("acqApLfSy").value_or(""), ',');
  const std::int64_t first_lf = acquired.empty() ? 384 : acquired.front();

  for (std::size_t i = 0; i < channels.size() && channels[i].kind == ChannelKind::signal; ++i) {
    ProbeChannel saved{.lf = i >= ap};
    if (!places.empty())
      saved.number = places[i] - (saved.lf && places[i] >= first_lf ? first_lf : 0);
    channels[i].adc_delay = probe.adc_delay(saved, *channels[i].rate);
    const std::optional<double> step = probe.microvolts_per_count(saved);
    channels[i].gain = step.value_or(1);
    channels[i].unit = step ? "uV" : unscaled_unit;
  }
}

std::optional<std::string> realignment_warning(const RecordingInfo& info) {
  const SpikeglxMeta meta(info.files.back());
  if (meta.find(adc_aligned_key) == "true") {
    return meta.name() + ": firth has aligned this recording already, and does not do so again";
  }
  // Early versions of CatGT aligned only when asked to, and the header does not give the version.
  const std::string text = '\n' + meta.text();
  if (text.find("\ncatGTCmdline") == std::string::npos ||
      text.find("-no_tshift") != std::string::npos) {
    return std::nullopt;
  }
  return meta.name() +
         ": comes from CatGT, which aligns by default; if it did, leave out --align-adc, or the "
         "channels are shifted twice";
}

}  // namespace firth::formats
