#include "explanation.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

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
  for (const FilterSummary& filter : summary.filters) {
    text += fmt::format("Filtering {} with {}:\n", counted(filter.channels.size(), "channel"),
                        counted(filter.taps, "tap"));
    text += explanation_text(filter.placement);
  }
  return text;
}

Json explanation_json(const Explanation& explanation) {
  Json candidates = Json::array();
  for (const Candidate& candidate : explanation.candidates) {
    candidates.push_back({{"devices", candidate.devices},
                          {"predicted_seconds", candidate.predicted_seconds},
                          {"chosen", candidate.chosen}});
  }
  Json shares = Json::array();
  for (const DeviceShare& share : explanation.shares) {
    shares.push_back({{"device", share.device},
                      {"share", share.share},
                      {"seconds", share.seconds},
                      {"failed", share.failed}});
  }
  return {{"candidates", candidates}, {"reason", explanation.reason}, {"shares", shares}};
}

}  // namespace firth::cli
