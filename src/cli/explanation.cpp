#include "explanation.hpp"

#include <fmt/core.h>

#include "figures.hpp"

namespace firth::cli {

std::string explanation_text(const Explanation& placement) {
  std::string text;
  for (const Candidate& candidate : placement.candidates) {
    text += summary_line(
        candidate.chosen ? "chosen" : "or",
        fmt::format("{}: predicted {:.3f} s", candidate.devices, candidate.predicted_seconds));
  }
  text += summary_line("why", placement.reason);
  for (const DeviceShare& share : placement.shares) {
    text += summary_line("share",
                         fmt::format("{}: {:.0f}% in {:.3f} s{}", share.device, 100 * share.share,
                                     share.seconds, share.failed ? ", and then it failed" : ""));
  }
  return text;
}

std::string explanation_text(const JobSummary& summary) {
  std::string text;
  std::string last;
  for (const FilterSummary& filter : summary.filters) {
    // The filters of one chain are placed together.
    const std::string own = explanation_text(filter.placement);
    if (filter.step > 0 && own == last) continue;
    last = own;
    text += fmt::format("Filtering {} with {}:\n", counted(filter.channels.size(), "channel"),
                        counted(filter.taps, "tap"));
    text += own;
  }
  for (const JobSummary& other : summary.also) text += explanation_text(other);
  return text;
}

}  // namespace firth::cli
