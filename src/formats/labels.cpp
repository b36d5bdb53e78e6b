// What a channel's label and unit say of its kind and type. docs/formats.md gives the rules.
#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

// Lists are words with spaces between. A word that ends in "*" stands for all that start with it.
bool is_listed(std::string_view word, std::string_view list) {
  return std::ranges::any_of(split(list, ' '), [&](std::string_view entry) {
    return entry.ends_with('*') ? word.starts_with(entry.substr(0, entry.size() - 1))
                                : word == entry;
  });
}

// A label in lower case, taken apart.
class Label {
 public:
  explicit Label(std::string_view text) {
    const auto is_lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
    const std::string lower = lower_case(text);
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (decimal_digits.find(text[i]) != std::string_view::npos) compact_ += text[i];
      if (!is_lower(lower[i])) continue;
      compact_ += lower[i];
      const bool capital_follows = i > 0 && is_lower(text[i - 1]) && !is_lower(text[i]);
      if (i == 0 || !is_lower(lower[i - 1]) || capital_follows) words_.emplace_back();
      words_.back() += lower[i];
    }
  }

  // Its letters and digits alone: "spo2" for "Sp-O2".
  [[nodiscard]] std::string_view compact() const { return compact_; }

  // Words end at all but letters, and before a capital, as in "ChinEMG".
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }

  [[nodiscard]] bool has_word(std::string_view list) const {
    return std::ranges::any_of(words_,
                               [&](std::string_view word) { return is_listed(word, list); });
  }

  [[nodiscard]] bool contains(std::string_view list) const {
    return std::ranges::any_of(split(list, ' '), [&](std::string_view part) {
      return compact_.find(part) != std::string::npos;
    });
  }

  // As "eog" is in "EOG", "VEOGu" and "lefteog", and not in "geophone".
  [[nodiscard]] bool has_abbreviation(std::string_view letters) const {
    return std::ranges::any_of(words_, [&](std::string_view word) {
      return word.find(letters) <= 1 || word.ends_with(letters);
    });
  }

 private:
  std::string compact_;
  std::vector<std::string> words_;
};

// The start of a label such as "Fp1-A2" or "EEG LAT3-Ref": some letters, and perhaps a number.
struct ElectrodeName {
  std::string stem;
  std::optional<std::int64_t> number;

  friend bool operator==(const ElectrodeName&, const ElectrodeName&) = default;
};

ElectrodeName electrode_name(std::string_view label) {
  const std::string lower = lower_case(label);
  std::string_view name = trim(lower);
  if (name.starts_with("eeg ") || name.starts_with("pol ") || name.starts_with("raw_")) {
    name.remove_prefix(4);
  }
  const std::string_view stem = name.substr(0, name.find_first_of("0123456789 -_.:/"));
  name.remove_prefix(stem.size());
  return {std::string(stem), to_integer(name.substr(0, name.find_first_not_of(decimal_digits)))};
}

// Of the 10-10 system.
bool is_scalp_site(const ElectrodeName& name) {
  if (!name.number) return is_listed(name.stem, "fpz afz fz fcz cz cpz pz poz oz iz");
  const std::int64_t number = *name.number;
  return number >= 1 && ((is_listed(name.stem, "fp o") && number <= 2) ||
                         (is_listed(name.stem, "fc c cp") && number <= 6) ||
                         (is_listed(name.stem, "af f ft t tp p po") && number <= 10));
}

// Short words must be whole, or "trigeminal" would be a trigger. In second place, as in "EMG Dig",
// "dig" is the digastric muscle.
bool has_codes(const Label& label) {
  return label.has_word(
             "din dio dout dtrig interpolated mkr sti stim sync synch trg trig ttl "
             "annotation* digital* event* marker* status* stimulus* trigger*") ||
         (!label.words().empty() && label.words().front() == "dig");
}

bool is_counter(const Label& label) {
  const std::string_view name = label.compact();
  for (const std::string_view counted : split("sample packet package frame row", ' ')) {
    if (!name.starts_with(counted)) continue;
    const std::string_view rest = name.substr(counted.size());
    if (rest.empty() || is_listed(rest, "s count id idx index no nr num number")) return true;
  }
  return is_listed(name, "cnt idx index") ||
         label.has_word("clock counter nseq seq sequence time timestamp*");
}

bool is_voltage(std::string_view unit) {
  return is_listed(unit, "v mv uv nv muv volt* millivolt* microvolt* mikrovolt*");
}

bool is_ecg_lead(std::string_view name) {
  if (name.starts_with("lead")) name.remove_prefix(4);
  return is_listed(name,
                   "i ii iii avr avl avf v v1 v2 v3 v4 v5 v6 vx vy vz mli mlii mliii mcl mcl1 mcl2 "
                   "mcl3 mcl4 mcl5 mcl6 cm2 cm4 cm5 cc5");
}

// A number that a monitor derives from a wave, whichever wave the label names too.
bool is_derived_level(const Label& label, std::string_view unit) {
  return label.contains("spo2 sao2 sp02 sa02 svo2 sto2 fio2 etco2 tcco2 pco2 heartrate") ||
         label.has_word("resprate sat osat saturation") ||
         (label.has_word("rate") && !label.has_word("flow gyro* angular pitch roll yaw")) ||
         is_listed(unit, "bpm rpm brpm /min 1/min b/min beats/min breaths/min min-1") ||
         (unit == "mmhg" &&
          (label.contains("mean sys dias nbp nibp") || label.has_word("dia map")));
}

// Short words, such as "leg" and "lat", name electrodes only if the unit allows it.
std::optional<ChannelType> electrode_type(const Label& label, bool may_be_voltage) {
  if (label.has_abbreviation("eog")) return ChannelType::eog;
  if (label.has_abbreviation("ecg") || label.has_abbreviation("ekg")) return ChannelType::ecg;
  if (label.has_abbreviation("emg")) return ChannelType::emg;
  if (!may_be_voltage) return std::nullopt;
  const std::string_view name = label.compact();
  if (label.has_word("loc roc eye") ||
      is_listed(name.substr(name.starts_with("eeg") ? 3 : 0),
                "e1m1 e1m2 e2m1 e2m2 e1a1 e1a2 e2a1 e2a2 e1fpz e2fpz")) {
    return ChannelType::eog;
  }
  if (is_ecg_lead(name)) return ChannelType::ecg;
  if (label.has_word("chin* lchin rchin cchin submental* mental* masseter leg legs legl legr lleg "
                     "rleg lat rat tib tibial* plm arm larm rarm")) {
    return ChannelType::emg;
  }
  return std::nullopt;
}

// The first rule that applies decides. "EEG" comes last, since clinics put it before every label.
std::optional<ChannelType> stated_type(const Label& label, std::string_view unit) {
  const bool wave = label.has_word("wave waveform pleth* plet ppg bvp pulsewave");
  if (!wave && is_derived_level(label, unit)) return ChannelType::level;
  if (label.has_word("acc accel* accx accy accz gyr gyro*")) return ChannelType::misc;
  if (const auto type = electrode_type(label, unit.empty() || is_voltage(unit))) return type;
  if (label.compact().starts_with("co2") ||
      label.has_word("resp respir* breath* flow airflow cflow nasal oral oronasal cannula ptaf "
                     "therm thermistor thermo thermocouple capno* effort rip")) {
    return ChannelType::resp;
  }
  if (wave) return ChannelType::misc;
  if (label.compact() == "hr" ||
      label.has_word("pulse puls pulserate hr pr rr pos position posture body bodypos* temp "
                     "temperatur* light battery stage hypnogram cpap leak ptt stat cq quality") ||
      is_listed(unit, "% c \u00B0c \u00B0f \u00BAc degc degf deg_c celsius lux lx")) {
    return ChannelType::level;
  }
  if (label.has_word("tho thor thorax thoracic chest ribcage abd abdo abdom* sum")) {
    return ChannelType::resp;
  }
  if (label.has_word("abp adc analog audio aux dc eda erg ergo exg gsr mic photic pressure snor* "
                     "sound empty nc none off spare unused")) {
    return ChannelType::misc;
  }
  if (label.has_abbreviation("eeg") || label.has_word("ecog")) return ChannelType::eeg;
  return std::nullopt;
}

// Stems that have a meaning of their own up to this number. A series that goes further is the
// contacts of a cap or a depth electrode, as with EGI's E1 to E256, or LAT1 to LAT8 in the left
// anterior temporal lobe.
struct ShortSeries {
  std::string_view stems;
  std::int64_t longest;
};

constexpr auto short_series = std::to_array<ShortSeries>(
    {{"e loc roc lat rat hr pr rr o", 2}, {"acc pos temp tho", 4}, {"v c", 6}, {"f p t", 10}});

bool is_past_short_series(const ElectrodeName& name) {
  return name.number && std::ranges::any_of(short_series, [&](const ShortSeries& series) {
           return is_listed(name.stem, series.stems) &&
                  (*name.number == 0 || *name.number > series.longest);
         });
}

// Two names are those of eye electrodes if both are there, beside some EEG.
void set_eye_pair(std::span<Channel> channels, const std::vector<ElectrodeName>& names,
                  const ElectrodeName& left, const ElectrodeName& right) {
  if (std::ranges::count(names, left) == 0 || std::ranges::count(names, right) == 0) return;
  std::vector<Channel*> pair;
  bool beside_eeg = false;
  for (std::size_t i = 0; i < channels.size(); ++i) {
    if (names[i] == left || names[i] == right) {
      pair.push_back(&channels[i]);
    } else {
      beside_eeg = beside_eeg || channels[i].type == ChannelType::eeg;
    }
  }
  if (!beside_eeg) return;
  for (Channel* const channel : pair) {
    if (channel->kind == ChannelKind::signal) channel->type = ChannelType::eog;
  }
}

}  // namespace

ChannelKind kind_from_label(std::string_view label) {
  const Label parts(label);
  return has_codes(parts) || is_counter(parts) ? ChannelKind::trigger : ChannelKind::signal;
}

bool is_status_label(std::string_view label) {
  return lower_case(label) == "status";
}

bool names_counter(std::string_view label) {
  const Label parts(label);
  return is_counter(parts) && !has_codes(parts);
}

ChannelType type_from_label(std::string_view label, std::string_view unit, ChannelType voltage) {
  std::string plain = plain_unit(unit);
  std::erase(plain, ' ');
  if (const auto type = stated_type(Label(label), plain)) return *type;
  if (is_voltage(plain) && voltage != ChannelType::misc) return voltage;
  const bool site = (plain.empty() || is_voltage(plain)) && is_scalp_site(electrode_name(label));
  return site ? ChannelType::eeg : ChannelType::misc;
}

void set_stated_type(Channel& channel, std::string_view name) {
  const std::string word = lower_case(name);
  if (is_listed(word, "stim trig trigger")) {
    channel.kind = ChannelKind::trigger;
    channel.type = ChannelType::misc;
  }
  if (channel.kind != ChannelKind::signal) return;
  if (word == "misc" && channel.type == ChannelType::level) return;
  if (is_listed(word, "eeg eog ecg emg ephys resp level misc")) {
    channel.type = parse_channel_type(word);
  }
  if (is_listed(word, "heog veog")) channel.type = ChannelType::eog;
  if (word == "ekg") channel.type = ChannelType::ecg;
}

std::optional<double> volts_per_unit(std::string_view unit) {
  const std::string plain = plain_unit(unit);
  if (is_listed(plain, "uv muv microvolt* mikrovolt*")) return 1e-6;
  if (is_listed(plain, "mv millivolt*")) return 1e-3;
  if (plain == "nv") return 1e-9;
  return is_voltage(plain) ? std::optional(1.0) : std::nullopt;
}

void set_types_from_labels(std::span<Channel> channels, ChannelType voltage) {
  std::vector<ElectrodeName> names;
  std::set<std::string> long_series;
  for (const Channel& channel : channels) {
    const ElectrodeName& name = names.emplace_back(electrode_name(channel.name));
    if (is_past_short_series(name)) long_series.insert(name.stem);
  }
  for (std::size_t i = 0; i < channels.size(); ++i) {
    Channel& channel = channels[i];
    if (channel.kind != ChannelKind::signal) continue;
    const std::string unit = plain_unit(channel.unit);
    const bool chest_lead = names[i].stem == "v" && unit == "mv";
    const bool contact = names[i].number && long_series.contains(names[i].stem) && !chest_lead &&
                         (unit.empty() || is_voltage(unit));
    const std::string_view prefix = channel.name.starts_with("EEG") ? "EEG" : "";
    channel.type = type_from_label(contact ? prefix : channel.name, unit, voltage);
  }
  // Beside a cap, ExG inputs are for anything else. Without one, they are the electrodes.
  if (std::ranges::count(channels, ChannelType::eeg, &Channel::type) == 0) {
    for (std::size_t i = 0; i < channels.size(); ++i) {
      if (names[i].stem == "exg" && channels[i].kind == ChannelKind::signal &&
          channels[i].type == ChannelType::misc) {
        channels[i].type = ChannelType::eeg;
      }
    }
  }
  // Sleep labs call the eye electrodes E1 and E2, and some EEG labs HL and HR.
  if (!long_series.contains("e")) set_eye_pair(channels, names, {"e", 1}, {"e", 2});
  set_eye_pair(channels, names, {"hl", {}}, {"hr", {}});
}

}  // namespace firth::formats
