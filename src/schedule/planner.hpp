// Decides, for one stream, which of its open devices do the next work, and whether to open a GPU.
// It only counts and compares: its caller runs the work and says how long that took.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "firth/placement.hpp"
#include "schedule/account.hpp"
#include "schedule/dispatcher.hpp"

namespace firth::schedule {

enum class Policy : std::uint8_t {
  quickest,  ///< A device works only where that is predicted to help.
  everyone,  ///< All devices share whatever can be divided.
  in_turns,  ///< One after another, whatever they cost. For tests.
};

/// One device's place in a Plan.
struct Seat {
  std::size_t member = 0;
  std::size_t threads = 1;
};

struct Plan {
  std::vector<Seat> seats;
  std::vector<Pace> paces;  ///< For each seat.
  std::size_t units = 0;    ///< To do before asking again.
  double seconds = 0;       ///< Predicted for all the units that were asked about.
};

/// The work that follows the next.
struct Outlook {
  double more = 0;      ///< As a multiple of the next.
  bool is_all = false;  ///< Otherwise an unknown amount may follow.

  /// For a stream that has not told its length.
  [[nodiscard]] static Outlook unknown(std::size_t jobs_before) noexcept;
};

class Planner {
 public:
  /// With `may_recruit`, member 0 is the native back end, and GPUs may be opened beside it.
  Planner(std::size_t threads, Policy policy, bool may_recruit);

  /// Adds an open device as the next member.
  void add(Profile profile);
  [[nodiscard]] Costs& costs(std::size_t member) { return members_[member].costs; }
  [[nodiscard]] const std::string& name(std::size_t member) const;

  /// The member is given no more work.
  void drop(std::size_t member) { members_[member].failed = true; }
  [[nodiscard]] std::size_t members_left() const noexcept;

  /// True, once, when a GPU opened now should end the job sooner. Until end_recruiting(), plans
  /// are then short, so that a newcomer soon gets work.
  [[nodiscard]] bool should_recruit(const Work& next, Outlook outlook);
  void end_recruiting() noexcept { recruiting_ = Recruiting::over; }

  /// The stream ended before any GPU was ready, and opening one took at least this long.
  void record_late_opening(double seconds) noexcept { late_opening_seconds_ = seconds; }

  /// For `work`, which can be divided into `units`. The plan is good until the next call.
  [[nodiscard]] const Plan& choose(const Work& work, std::size_t units);

  /// The last plan had one seat, and has done `work`, in `seconds` if that is known.
  void record_alone(const Work& work, std::optional<double> seconds);

  /// The last plan had several seats, which shared `work` as `result` tells, in `seconds`.
  void record_together(const Work& work, const Dispatcher& result, double seconds);

  /// Adds what was learnt to the cache folder.
  void save();

  /// The members that have worked, or else the first, joined by " + ".
  [[nodiscard]] std::string devices() const;
  [[nodiscard]] Explanation explain();

 private:
  enum class Recruiting : std::uint8_t { too_short, watching, declined, under_way, over };

  // The number of `unopened_gpu_` in a seat.
  static constexpr std::size_t unopened = std::numeric_limits<std::size_t>::max();

  [[nodiscard]] const Account& account(std::size_t member) const noexcept;
  [[nodiscard]] bool is_seated(std::size_t member) const noexcept;
  [[nodiscard]] double seconds_to_come(double next_seconds, Outlook outlook) const noexcept;
  [[nodiscard]] double with_gpu(const Work& work, double work_seconds, double native_seconds);
  [[nodiscard]] bool would_gain_from_gpu(const Work& next, Outlook outlook);
  [[nodiscard]] double appeal(std::size_t member, const Work& work) const noexcept;
  void review(Regime regime) noexcept;
  void share_threads(Plan& plan, std::size_t native_threads) const noexcept;
  void predict(Plan& plan, const Work& work, std::size_t units) const;
  void price(Plan& plan, const Work& work, std::size_t units) const;
  void add_helpers(const Work& work, std::size_t units);
  [[nodiscard]] std::size_t units_for_now(Regime regime, std::size_t units) const;
  void tally(Account& member, const Work& work, double seconds) noexcept;
  [[nodiscard]] std::string reason() const;

  std::size_t threads_;
  Policy policy_;
  Recruiting recruiting_;
  std::vector<Account> members_;
  Account unopened_gpu_{Profile::unopened_gpu()};
  double late_opening_seconds_ = 0;
  Plan plan_;
  Plan trial_;
  std::size_t turn_ = 0;
  Slowdown idling_;  // Of devices together, as they start and as they wait for the last to end.

  double clock_ = 0;  // The seconds that all plans have taken.
  double next_review_ = 0;
  Work total_;
  double largest_operations_ = 0;  // Of one call, whose regime `total_` has.
};

}  // namespace firth::schedule
