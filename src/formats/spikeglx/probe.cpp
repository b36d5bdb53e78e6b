#include "formats/spikeglx/probe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/taps.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"
#include "formats/spikeglx/alignment.hpp"
#include "formats/spikeglx/probe_model.hpp"
#include "formats/spikeglx/sites.hpp"

namespace firth::formats {
namespace {

// A row of ~imroTbl and its head have the gains in the same places.
constexpr std::size_t ap_gain_field = 3;
constexpr std::size_t lf_gain_field = 4;

class ProbeGains {
 public:
  ProbeGains(const SpikeglxMeta& meta, const ProbeModel& model)
      : model_(model),
        first_gains_{meta.positive("imChan0apGain"), meta.positive("imChan0lfGain")},
        volts_(meta.positive("imAiRangeMax").value_or(0)),
        max_int_(meta.positive("imMaxInt").value_or(model.max_int)) {
    const bool head = model.imro == ImroForm::gains_in_head;
    for (const std::string_view entry : meta.table("~imroTbl")) {
      const std::vector<std::string_view> fields = split(entry, head ? ',' : ' ');
      const auto gain = [&](std::size_t field) {
        return fields.size() > lf_gain_field ? to_number(fields[field]).value_or(0) : 0;
      };
      table_gains_.push_back({gain(ap_gain_field), gain(lf_gain_field)});
    }
  }

  [[nodiscard]] std::optional<double> microvolts_per_count(const ProbeChannel& channel) const {
    const double step = 1e6 * volts_ / max_int_ / amplifier_gain(channel);
    return std::isnormal(step) ? std::optional(step) : std::nullopt;
  }

 private:
  // 0 if not known.
  [[nodiscard]] double amplifier_gain(const ProbeChannel& channel) const {
    const std::size_t band = channel.lf && model_.lf_band ? 1 : 0;
    const bool head = model_.imro == ImroForm::gains_in_head;
    if (!head && model_.imro != ImroForm::bank_and_gains) {
      return first_gains_[band].value_or(model_.fixed_gain);
    }
    const std::int64_t entry = head ? 0 : channel.number.value_or(-2) + 1;
    return entry >= 0 && std::cmp_less(entry, table_gains_.size()) ? table_gains_[entry][band] : 0;
  }

  ProbeModel model_;
  std::array<std::optional<double>, 2> first_gains_;
  std::vector<std::array<double, 2>> table_gains_;
  double volts_;
  double max_int_;
};

// Channels share converters, and are sampled in turn.
class AdcTurns {
 public:
  explicit AdcTurns(const ProbeModel& model) : count_(model.adc_turns), lf_band_(model.lf_band) {}

  AdcTurns(const SpikeglxMeta& meta, const ProbeModel& model) : AdcTurns(model) {
    // After its head, each entry lists the channels that are sampled in one turn.
    const std::vector<std::string_view> mux = meta.table("~muxTbl");
    for (std::size_t entry = 1; entry < mux.size(); ++entry) {
      for (const std::int64_t number : integer_list(mux[entry], ' ')) {
        if (turns_.size() < max_channels) turns_[number] = static_cast<int>(entry - 1);
      }
      count_ = static_cast<int>(entry);
    }
  }

  [[nodiscard]] std::optional<double> delay(const ProbeChannel& channel, double rate) const {
    if (!channel.number || count_ == 0) return std::nullopt;
    const auto listed = turns_.find(*channel.number);
    if (!turns_.empty() && listed == turns_.end()) return std::nullopt;
    const auto turn = turns_.empty() ? (*channel.number / 2) % count_ : listed->second;
    const bool lf_stream = channel.lf && lf_band_;
    const int turns_per_frame = count_ + (lf_band_ && !lf_stream ? 1 : 0);

    // In a file that was decimated since, the same time is a smaller part of a frame.
    const double decimation = std::max(1.0, std::round((lf_stream ? 2500 : 30000) / rate));
    return static_cast<double>(turn) / turns_per_frame / decimation;
  }

 private:
  int count_;
  bool lf_band_;
  std::map<std::int64_t, int> turns_;
};

}  // namespace

void describe_probe(const SpikeglxMeta& meta, std::size_t ap, std::span<Channel> channels) {
  const ProbeModel model = probe_model(meta);
  const ProbeGains gains(meta, model);
  const AdcTurns turns(meta, model);
  const AlignmentHistory history(meta);
  const std::vector<std::int64_t> numbers = acquisition_numbers(meta, channels.size());
  const std::int64_t first_lf = channels_per_band(meta);

  std::vector<ProbeChannel> all_saved;
  for (std::size_t i = 0; i < channels.size() && channels[i].kind == ChannelKind::signal; ++i) {
    ProbeChannel& saved = all_saved.emplace_back(ProbeChannel{.lf = i >= ap});
    bool aligned = history.is_complete();
    if (!numbers.empty()) {
      saved.number = numbers[i] - (saved.lf && numbers[i] >= first_lf ? first_lf : 0);
      aligned = aligned || std::ranges::binary_search(history.channels, numbers[i]);
    }
    if (history.state != Alignment::perhaps_by_catgt) {
      channels[i].adc_delay = aligned ? 0 : turns.delay(saved, channels[i].rate.value_or(1));
    }
    const std::optional<double> step = gains.microvolts_per_count(saved);
    channels[i].gain = step.value_or(1);
    channels[i].unit = step ? "uV" : unscaled_unit;
  }
  describe_sites(meta, model, all_saved, channels);
}

void assume_probe(ProbeType type, std::span<Channel> channels, std::vector<std::string>& warnings) {
  constexpr std::int64_t sites = 384;
  constexpr double highest_lf_rate = 2600;
  if (std::ranges::any_of(channels,
                          [](const Channel& each) { return each.adc_delay.has_value(); })) {
    warnings.emplace_back(
        "the header says when each channel was sampled, so the type of probe is not used");
    return;
  }
  const auto signals = [&] {
    return std::ranges::count(channels, ChannelKind::signal, &Channel::kind);
  };
  if (std::ssize(channels) == sites + 1 && signals() > sites)
    channels.back().kind = ChannelKind::trigger;
  if (signals() > sites) {
    throw InvalidArgument(
        fmt::format("{} has {} channels, and there are {} signals; mark the others with {}",
                    option_name("probe", type == ProbeType::np1 ? "np1" : "np2"), sites, signals(),
                    option_name("triggers")));
  }
  if (signals() < sites) {
    warnings.push_back(fmt::format(
        "the {} signals are taken to be the first of the probe's {} channels", signals(), sites));
  }
  const AdcTurns turns(probe_model(type));
  std::int64_t number = 0;
  for (Channel& channel : channels) {
    if (channel.kind != ChannelKind::signal) continue;
    const double rate = channel.rate.value_or(30'000);
    channel.type = ChannelType::ephys;
    channel.adc_delay = turns.delay({number++, rate <= highest_lf_rate}, rate);
  }
}

void use_ap_gains_for_lf(SpikeglxMeta& meta) {
  const ProbeModel model = probe_model(meta);
  if (!model.lf_band) return;
  const auto first_gain = meta.find("imChan0apGain");
  if (first_gain && meta.find("imChan0lfGain")) meta.set("imChan0lfGain", *first_gain);

  const char separator = model.imro == ImroForm::gains_in_head ? ',' : ' ';
  std::string table;
  for (const std::string_view entry : meta.table("~imroTbl")) {
    std::vector<std::string_view> fields = split(entry, separator);
    if (fields.size() > lf_gain_field) fields[lf_gain_field] = fields[ap_gain_field];
    table += fmt::format("({})", fmt::join(fields, std::string_view(&separator, 1)));
  }
  if (!table.empty() && model.imro != ImroForm::unknown) meta.set("~imroTbl", table);
}

std::optional<std::string> realignment_warning(const RecordingInfo& info) {
  const SpikeglxMeta meta(info.files.back());
  const std::optional<std::string> reason = AlignmentHistory(meta).reason();
  if (!reason) return std::nullopt;
  return fmt::format("{}: {}", meta.name(), *reason);
}

}  // namespace firth::formats
