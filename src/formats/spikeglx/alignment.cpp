#include "formats/spikeglx/alignment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/option_name.hpp"
#include "base/text.hpp"

namespace firth::formats {
namespace {

// Its value is "true" for every channel, "false" for none, or a list of them.
constexpr std::string_view adc_aligned_key = "firthAdcAligned";

// CatGT 1.8 to 2.1 aligns if given -tshift, and later ones unless given -no_tshift. The header has
// its command line but not its version, which only an option that came or went with 2.2 or later
// can show. Nothing where that leaves it in doubt.
std::optional<bool> catgt_run_aligned(std::string_view command) {
  std::set<std::string_view> options;
  for (const std::string_view word : split(command, ' ')) {
    if (word.starts_with('-')) options.insert(word.substr(1, word.find_first_of("=>") - 1));
  }
  const auto has_any = [&](std::string_view names) {
    return std::ranges::any_of(split(names, ' '),
                               [&](std::string_view name) { return options.contains(name); });
  };
  if (has_any("supercat"))
    return std::nullopt;  // It deletes the command lines of the runs it joins.
  if (has_any("tshift")) return true;
  if (has_any("no_tshift aphipass aplopass lfhipass lflopass")) return false;
  if (has_any("apfilter lffilter gtlist ob obx xa xd xia xid bf no_auto_sync startsecs save "
              "loccar_um maxZ sepShanks no_catgt_fld no_linefill pass1_force_ni_ob_bin")) {
    return true;
  }
  return std::nullopt;
}

// A header that has been through CatGT and has no command line is from before CatGT could align.
Alignment catgt_alignment(const SpikeglxMeta& meta) {
  constexpr int most_runs = 100;  // As in CatGT.
  Alignment state = Alignment::listed_channels;
  for (int run = -1; run < most_runs; ++run) {
    const auto command = meta.find("catGTCmdline" + (run < 0 ? "" : std::to_string(run)));
    if (!command) continue;
    const std::optional<bool> aligned = catgt_run_aligned(*command);
    if (aligned == true) return Alignment::by_catgt;
    if (!aligned) state = Alignment::perhaps_by_catgt;
  }
  return state;
}

}  // namespace

AlignmentHistory::AlignmentHistory(const SpikeglxMeta& meta) : state(catgt_alignment(meta)) {
  const std::optional<std::string_view> stated = meta.find(adc_aligned_key);
  if (!stated || state == Alignment::by_catgt) return;
  state = stated == "true" ? Alignment::by_firth : Alignment::listed_channels;
  channels = channel_list(*stated);
}

std::optional<std::string> AlignmentHistory::reason() const {
  if (state == Alignment::listed_channels) return std::nullopt;
  if (is_complete()) {
    return fmt::format("{} has aligned this recording already, so it is not shifted again",
                       state == Alignment::by_firth ? "firth" : "CatGT");
  }
  return fmt::format(
      "it comes from CatGT, which has aligned by default since version 2.2, and does not show "
      "whether it did here; if so, leave out {}, and if not, add the line {}=false to it",
      option_name("align-adc"), adc_aligned_key);
}

void note_alignment(SpikeglxMeta& meta, const RecordingInfo& info, const OutputRequest& request) {
  const AlignmentHistory history(meta);
  if (!request.note.adc_aligned || history.is_complete()) return;
  const std::vector<std::int64_t> numbers = acquisition_numbers(meta, info.channels.size());
  std::vector<std::int64_t> aligned;
  bool all = true;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (info.channels[i].type != ChannelType::ephys) continue;
    const std::int64_t number = numbers[i];
    if (request.channels[i].note.adc_aligned ||
        std::ranges::binary_search(history.channels, number)) {
      aligned.push_back(number);
    } else {
      all = false;
    }
  }
  meta.set(adc_aligned_key, all ? "true" : channel_list_text(aligned));
}

}  // namespace firth::formats
