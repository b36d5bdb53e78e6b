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
  for (const Account& member : members_) {
    if (member.operations > 0) join_name(names, member.profile.name);
  }
  return names.empty() ? name(0) : names;
}

std::string Planner::reason() const {
  if (policy_ != Policy::quickest) {
    return members_.size() == 1 ? "This is the one device that was asked for."
                                : "These devices were asked for, and share the work by speed.";
  }
  if (recruiting_ == Recruiting::too_short || recruiting_ == Recruiting::watching) {
    return "The CPU ends this job before a GPU could open, so no driver was loaded.";
  }
  if (recruiting_ == Recruiting::declined) {
    return "A GPU would not win back the time that it takes to open, so no driver was loaded.";
  }
  if (members_.size() > 1) {
    return "The CPU began while a GPU opened, and since then the work has gone wherever it was "
           "predicted to end soonest.";
  }
  return recruiting_ == Recruiting::over ? "A GPU might have helped, but there is none to use."
                                         : "The CPU is at work while a GPU opens.";
}

Explanation Planner::explain() {
  Explanation result{.reason = reason()};
  if (total_.calls == 0) return result;

  trial_.seats.clear();
  std::string everyone;
  for (std::size_t index = 0; index < members_.size(); ++index) {
    const Account& member = members_[index];
    result.shares.push_back({member.profile.name, member.operations / total_.operations,
                             member.seconds, member.failed});
    if (member.failed) continue;
    result.candidates.push_back({member.profile.name, member.predict(total_, threads_).total(),
                                 plan_.seats.size() == 1 && is_seated(index)});
    trial_.seats.push_back({index});
    join_name(everyone, member.profile.name);
  }
  if (trial_.seats.size() > 1 && total_.regime != Regime::small_blocks) {
    price(trial_, total_, 1);
    result.candidates.push_back({everyone, trial_.seconds, plan_.seats.size() > 1});
  }
  if (recruiting_ != Recruiting::over && members_.size() == 1) {
    const double alone = result.candidates.front().predicted_seconds;
    result.candidates.push_back({fmt::format("{} + {}", name(0), unopened_gpu_.profile.name),
                                 with_gpu(total_, alone, alone)});
  }
  return result;
}

}  // namespace firth::schedule
