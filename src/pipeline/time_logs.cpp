#include "pipeline/time_logs.hpp"

#include <fmt/core.h>

#include <limits>

#include "base/option_name.hpp"
#include "pipeline/triggers.hpp"

namespace firth::pipeline {
namespace {

// Where a Neuropixels base station puts the sync wave in its status word.
constexpr unsigned probe_sync_bit = 6;

dsp::ChannelList triggers_of(const Input& input, std::string_view option) {
  dsp::ChannelList triggers;
  for (std::size_t index = 0; index < input.channels.size(); ++index) {
    if (input.channels[index].kind != ChannelKind::trigger) continue;
    if (!input.channels[index].rate) {
      throw InvalidArgument(fmt::format("{} needs a rate, and the input has none; give {}",
                                        option_name(option), option_name("rate")));
    }
    triggers.push_back(index);
  }
  return triggers;
}

// Where no header says, it is the word that follows a probe's channels.
formats::SyncLine sync_line_of(const Input& input) {
  if (const auto line = input.reader.sync_line()) return *line;
  const RecordingInfo& info = input.reader.info();
  const dsp::ChannelList triggers = triggers_of(input, "sync-edges");
  if (triggers.size() == 1 && input.channels.front().adc_delay) {
    return {triggers.front(), probe_sync_bit};
  }
  throw InvalidArgument(fmt::format(
      "{}: {} needs a sync wave, as a SpikeGLX header names it or a probe's one trigger holds it",
      info.files.front().string(), option_name("sync-edges")));
}

}  // namespace

TimeLogs::TimeLogs(const Input& input, const std::vector<StreamEvent>& events,
                   formats::LoggedTimes times, const FilterFileOptions& options,
                   formats::OutputFiles& files) {
  const RecordingInfo& info = input.reader.info();
  if (!options.events.empty()) {
    const dsp::ChannelList triggers = triggers_of(input, "events");
    const dsp::ChannelList counters =
        find_counters(input.reader, triggers, std::numeric_limits<double>::max());
    events_.emplace(info, dsp::without(info.channels.size(), triggers, counters), events, times,
                    files.add(options.events));
  }
  if (!options.sync_edges.empty()) {
    const formats::SyncLine line = sync_line_of(input);
    edges_.emplace(info, line, times, files.add(options.sync_edges));
  }
}

void TimeLogs::add(const formats::RecordsInBlock& records) {
  if (events_) events_->add(records);
  if (edges_) edges_->add(records);
}

void TimeLogs::finish(std::vector<std::string>& warnings) {
  if (events_) events_->finish();
  if (edges_) edges_->finish(warnings);
}

}  // namespace firth::pipeline
