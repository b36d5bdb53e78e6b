#include "formats/open_ephys/structure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

using OebinJson = nlohmann::ordered_json;

// Parsing takes memory for each value, time for each pair of keys in an object, and writing takes
// stack for each level. Real headers are far inside these limits.
void check_json_size(std::string_view name, std::string_view text) {
  constexpr std::size_t deepest = 32;
  constexpr std::size_t most_keys = 1000;
  constexpr std::size_t most_values = 1'000'000;
  std::vector<std::size_t> keys = {0};
  std::size_t values = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '\\') ++i;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '{' || letter == '[') keys.push_back(0);
    if (letter == ':') ++keys.back();
    if (letter == ',' || letter == '{' || letter == '[') ++values;
    if ((letter == '}' || letter == ']') && keys.size() > 1) keys.pop_back();
    if (keys.size() > deepest || keys.back() > most_keys || values > most_values) {
      reject(name, "is too deep or too large for an Open Ephys header");
    }
  }
}

OebinJson parse_oebin(std::string_view name, std::string_view text) {
  try {
    return OebinJson::parse(text);
  } catch (const OebinJson::exception& error) {
    const std::string_view what = error.what();
    constexpr std::size_t longest = 120;
    reject(name, fmt::format("is not valid JSON:{}",
                             printable(what.substr(what.find(']') + 1, longest))));
  }
}

std::string json_text(const OebinJson& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

double json_number(const OebinJson& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_number() ? found->get<double>() : 0;
}

// The name is also used under the output's folder, so it must lead nowhere else on any system.
os::Path source_folder(std::string_view file, os::Path folder, std::string name) {
  constexpr std::size_t longest = 255;
  std::replace(name.begin(), name.end(), '\\', '/');
  bool inside = !name.empty() && !name.starts_with('/') && name.find(':') == std::string::npos &&
                name.size() <= longest && printable(name) == name;
  for (const std::string_view part : split(name, '/')) {
    if (part.empty()) continue;
    inside = inside && part.find_first_not_of(". ") != std::string_view::npos;
    folder /= part;
  }
  if (inside) return folder;
  reject(file, fmt::format("the folder name {} does not lie inside the recording", excerpt(name)));
}

std::vector<EphysSource> ephys_sources(std::string_view file, const OebinJson& root,
                                       const char* kind) {
  constexpr std::size_t most = 4096;
  std::vector<EphysSource> sources;
  const auto list = root.find(kind);
  if (list == root.end() || !list->is_array()) return sources;
  if (list->size() > most) reject(file, fmt::format("lists over {} sources of {}", most, kind));
  for (const OebinJson& entry : *list) {
    // Spike sources call it "folder" from version 0.6 on.
    const char* const key = entry.contains("folder_name") ? "folder_name" : "folder";
    sources.push_back({source_folder(file, kind, json_text(entry, key)),
                       json_text(entry, "stream_name"), json_number(entry, "sample_rate")});
  }
  return sources;
}

// The folder under "continuous" or "events", which names the processor and its stream.
os::Path processor_of(const EphysSource& source) {
  return *std::next(source.folder.begin());
}

}  // namespace

EphysStructure::EphysStructure(const os::Path& path)
    : name_(path.string()), text_(read_whole(path, 32U << 20U, "an Open Ephys header")) {
  check_json_size(name_, text_);
  const OebinJson root = parse_oebin(name_, text_);
  streams_ = ephys_sources(name_, root, "continuous");
  events_ = ephys_sources(name_, root, "events");
  spikes_ = ephys_sources(name_, root, "spikes");
  if (streams_.empty()) reject(name_, "lists no continuous stream");
}

std::vector<Channel> EphysStructure::channels(std::size_t stream) const {
  const OebinJson root = parse_oebin(name_, text_);
  const OebinJson& entry = root["continuous"][stream];
  const double rate = streams_[stream].rate;
  if (!(rate > 1e-9 && rate < 1e12)) reject(name_, "sample_rate is missing or not a rate");
  const OebinJson list = entry.value("channels", OebinJson::array());
  if (!list.is_array() || json_number(entry, "num_channels") != static_cast<double>(list.size())) {
    reject(name_, fmt::format("num_channels is {}, but {} channels are listed",
                              json_number(entry, "num_channels"), list.size()));
  }
  check_channel_count(name_, static_cast<std::int64_t>(list.size()));

  std::vector<Channel> channels;
  for (const OebinJson& item : list) {
    Channel channel{.name = printable(json_text(item, "channel_name")),
                    .unit = printable(json_text(item, "units")),
                    .rate = rate,
                    .gain = json_number(item, "bit_volts")};
    channel.kind = kind_from_label(channel.name);
    if (channel.gain == 0) {
      channel.gain = 1;
      channel.unit = unscaled_unit;
    } else if (channel.unit.empty()) {
      channel.unit = channel.name.find("ADC") == std::string::npos ? "uV" : "V";
    }
    channels.push_back(std::move(channel));
  }
  return channels;
}

bool EphysStructure::follows(const EphysSource& events, std::size_t stream) const {
  const EphysSource& own = streams_[stream];
  if (processor_of(events) == processor_of(own)) return true;
  const bool elsewhere = std::any_of(
      streams_.begin(), streams_.end(),
      [&](const EphysSource& other) { return processor_of(other) == processor_of(events); });
  return !elsewhere && events.rate == own.rate && events.stream_name == own.stream_name;
}

std::string EphysStructure::filtered_text(std::size_t stream, std::size_t decimate,
                                          std::string_view note) const {
  OebinJson root = parse_oebin(name_, text_);
  OebinJson& entry = root["continuous"][stream];
  const std::string earlier = json_text(entry, "firth_filter");
  entry["firth_filter"] = fmt::format("{}{}{}", earlier, earlier.empty() ? "" : "; ", note);
  if (decimate > 1) {
    const double rate = streams_[stream].rate / static_cast<double>(decimate);
    entry["sample_rate"] = rate;
    for (std::size_t i = 0; i < events_.size(); ++i) {
      if (follows(events_[i], stream)) root["events"][i]["sample_rate"] = rate;
    }
  }
  return root.dump(2, ' ', true, OebinJson::error_handler_t::replace) + "\n";
}

}  // namespace firth::formats
