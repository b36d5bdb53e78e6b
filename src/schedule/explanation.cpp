// What a Planner tells people.
#include <fmt/core.h>

#include <algorithm>

#include "schedule/planner.hpp"

namespace firth::schedule {
namespace {

void join_name(std::string& names, const std::string& name) {
  names += names.empty() ? name : " + " + name;
}

}  // namespace

std::string Planner::devices() const {
  std::string names;
  for (const CostModel& executor : models_) {
    if (executor.operations > 0) join_name(names, executor.profile.name);
  }
  return names.empty() ? name(0) : names;
}

std::string Planner::reason() const {
  if (policy_ != Policy::quickest) {
    return models_.size() == 1 ? "This is the one device that was asked for."
                               : "These devices were asked for, and share the work by speed.";
  }
  if (opening_ == Opening::too_short || opening_ == Opening::watching) {
    return "The CPU ends this job before a GPU could open, so no driver was loaded.";
  }
  if (opening_ == Opening::declined) {
    return "A GPU would not win back the time that it takes to open, so no driver was loaded.";
  }
  if (models_.size() > 1) {
    return "The CPU began while a GPU opened, and since then the work has gone wherever it was "
           "predicted to end soonest.";
  }
  return opening_ == Opening::over ? "A GPU might have helped, but there is none to use."
                                   : "The CPU is at work while a GPU opens.";
}

Explanation Planner::explain() {
  Explanation result{.reason = reason()};
  if (total_.calls == 0) return result;

  candidate_.participants.clear();
  std::string everyone;
  for (std::size_t index = 0; index < models_.size(); ++index) {
    const CostModel& executor = models_[index];
    result.shares.push_back({executor.profile.name, executor.operations / total_.operations,
                             executor.seconds, executor.failed});
    if (executor.failed) continue;
    result.candidates.push_back({executor.profile.name, executor.predict(total_, threads_).total(),
                                 assignment_.participants.size() == 1 && takes_part(index)});
    candidate_.participants.push_back({index});
    join_name(everyone, executor.profile.name);
  }
  if (candidate_.participants.size() > 1 && total_.regime != Regime::small_blocks) {
    share_and_predict(candidate_, total_, 1);
    result.candidates.push_back(
        {everyone, candidate_.seconds, assignment_.participants.size() > 1});
  }
  if (opening_ != Opening::over && models_.size() == 1) {
    const double alone = result.candidates.front().predicted_seconds;
    result.candidates.push_back({fmt::format("{} + {}", name(0), unopened_gpu_.profile.name),
                                 with_gpu(total_, alone, alone)});
  }
  return result;
}

}  // namespace firth::schedule
