#include "formats/sink.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/request.hpp"

namespace firth::formats {
namespace {

// A new channel is made of signals, and so is within the widest of their bands.
FilterNote widest_band(const RecordingInfo& info, const std::vector<FilterNote>& bands) {
  double highpass = HUGE_VAL;
  double lowpass = 0;
  for (std::size_t i = 0; i < bands.size(); ++i) {
    if (info.channels[i].kind != ChannelKind::signal) continue;
    highpass = std::min(highpass, bands[i].highpass.value_or(0));
    lowpass = std::max(lowpass, bands[i].lowpass.value_or(HUGE_VAL));
  }
  FilterNote widest;
  if (std::isnormal(highpass)) widest.highpass = highpass;
  if (std::isnormal(lowpass)) widest.lowpass = lowpass;
  return widest;
}

void narrow_note(FilterNote& note, const FilterNote& band) {
  if (band.highpass) note.highpass = std::max(*band.highpass, note.highpass.value_or(0));
  if (band.lowpass) note.lowpass = std::min(*band.lowpass, note.lowpass.value_or(HUGE_VAL));
  for (const double notch : band.notches) {
    if (std::ranges::count(note.notches, notch) == 0) note.notches.push_back(notch);
  }
}

}  // namespace

OutputRequest request_for_sink(const Reader& input, OutputRequest request,
                               std::string_view format) {
  const RecordingInfo& info = input.info();
  std::vector<FilterNote> bands = input.stated_bands();
  bands.resize(info.channels.size());
  const FilterNote widest = widest_band(info, bands);
  for (OutputChannel& channel : request.channels) {
    const std::optional<double> rate = channel.description.rate;
    if (!rate) {
      throw InvalidArgument(fmt::format("{}: {} must state the rate, and {} does not; give {}",
                                        request.path.string(), format, info.files.front().string(),
                                        option_name("rate")));
    }
    narrow_note(channel.note, channel.source ? bands[*channel.source] : widest);
    if (channel.note.lowpass && rate_ratio(info, channel).value() < 1) {
      channel.note.lowpass = std::min(*channel.note.lowpass, *rate / 2);
    }
  }
  return request;
}

std::vector<StreamEvent> events_for_sink(const RecordingInfo& info) {
  std::vector<StreamEvent> events = info.events;
  if (info.format != "BrainVision" || std::ranges::none_of(info.channels, &Channel::bad)) {
    return events;
  }
  const double seconds =
      static_cast<double>(info.records.value_or(0)) / info.channels.front().rate.value_or(1);
  std::erase_if(events, [&](const StreamEvent& event) {
    return event.onset == 0 && event.duration >= seconds &&
           lower_case(event.text).starts_with("bad interval");
  });
  return events;
}

std::size_t segment_at(const RecordingInfo& info, double onset) {
  constexpr double rounding = 1e-7;
  const auto after =
      std::partition_point(info.segments.begin() + 1, info.segments.end(),
                           [&](const Segment& each) { return each.onset <= onset + rounding; });
  return after - info.segments.begin() - 1;
}

std::string usual_unit(std::string_view unit) {
  const std::string plain = plain_unit(unit);
  if (plain == "uv" || plain == "muv" || plain.starts_with("microvolt")) return "uV";
  if (plain == "mv" || plain.starts_with("millivolt")) return "mV";
  return plain == "volt" || plain == "volts" ? "V" : std::string(unit);
}

void warn_of_loss(std::string_view format, std::string_view what,
                  const std::vector<std::string>& names, std::vector<std::string>& warnings) {
  if (names.empty()) return;
  warnings.push_back(fmt::format("{} cannot hold {} of {}", format, what, some_names(names)));
}

}  // namespace firth::formats
