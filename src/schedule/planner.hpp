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
#include "opencl/trust.hpp"
#include "schedule/cost_model.hpp"
#include "schedule/dispatcher.hpp"

namespace firth::schedule {

enum class Policy : std::uint8_t {
  quickest,  ///< A device works only where that is predicted to help.
  everyone,  ///< All devices share whatever can be divided.
};

/// An executor that is given work, and the host threads that it may use.
struct Participant {
  std::size_t executor = 0;
  std::size_t threads = 1;
};

/// Who does the next round of work.
struct Assignment {
  std::vector<Participant> participants;
  std::vector<Pace> paces;  ///< For each participant.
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
  /// With `may_open_gpus`, executor 0 is the host's cores, and GPUs may be opened beside it.
  Planner(std::size_t threads, Policy policy, bool may_open_gpus);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  virtual ~Planner() = default;

  /// Adds an open device as the next executor.
  void add(Profile profile);
  [[nodiscard]] Costs& costs(std::size_t executor) { return models_[executor].costs; }
  [[nodiscard]] const std::string& name(std::size_t executor) const;

  /// The executor is given no more work.
  void drop(std::size_t executor) { models_[executor].failed = true; }
  [[nodiscard]] std::size_t executors_left() const noexcept;

  /// True, once, when a GPU opened now should end the job sooner. Until end_opening(), assignments
  /// are then short, so that a GPU that is ready soon gets work.
  [[nodiscard]] virtual bool should_open_gpus(const Work& next, Outlook outlook);
  void end_opening() noexcept { opening_ = Opening::over; }

  /// The devices to open then. It is called on another thread, and may load drivers.
  [[nodiscard]] virtual opencl::TrustedDevices devices_to_open(
      Needs needs, const std::function<bool()>& is_wanted) const;

  /// The stream ended before any GPU was ready, and opening one took at least this long.
  void record_late_opening(double seconds) noexcept { late_opening_seconds_ = seconds; }

  /// For `work`, which can be divided into `units`. The assignment is good until the next call.
  [[nodiscard]] virtual const Assignment& choose(const Work& work, std::size_t units);

  /// The last assignment had one participant, and has done `work`, in `seconds` if that is known.
  void record_alone(const Work& work, std::optional<double> seconds);

  /// The last assignment had several participants, which shared `work` as `result` tells, in
  /// `seconds`.
  void record_together(const Work& work, const Dispatcher& result, double seconds);

  /// Adds what was learnt to the cache folder. With no work recorded, it writes nothing.
  void save();

  /// The executors that have worked, or else the first, joined by " + ".
  [[nodiscard]] std::string devices() const;
  [[nodiscard]] Explanation explain();

 protected:
  [[nodiscard]] std::size_t executors() const noexcept { return models_.size(); }
  [[nodiscard]] bool has_failed(std::size_t executor) const { return models_[executor].failed; }

  /// Makes the assignment that of one executor, with every thread.
  const Assignment& assign_to(std::size_t executor, const Work& work, std::size_t units);

 private:
  enum class Opening : std::uint8_t { too_short, watching, declined, under_way, over };

  // The number of `unopened_gpu_` in a participant.
  static constexpr std::size_t unopened = std::numeric_limits<std::size_t>::max();

  [[nodiscard]] const CostModel& model_of(std::size_t executor) const noexcept;
  [[nodiscard]] bool takes_part(std::size_t executor) const noexcept;
  [[nodiscard]] double seconds_to_come(double next_seconds, Outlook outlook) const noexcept;
  [[nodiscard]] double with_gpu(const Work& work, double work_seconds, double cpu_seconds);
  [[nodiscard]] bool would_gain_from_gpu(const Work& next, Outlook outlook);
  [[nodiscard]] double seconds_alone(std::size_t executor, const Work& work) const noexcept;
  void retry_slow_gpus(Regime regime) noexcept;
  void share_threads(Assignment& assignment, std::size_t cpu_threads) const noexcept;
  void predict(Assignment& assignment, const Work& work, std::size_t units) const;
  void share_and_predict(Assignment& assignment, const Work& work, std::size_t units) const;
  void add_participants(const Work& work, std::size_t units);
  [[nodiscard]] std::size_t units_for_now(Regime regime, std::size_t units) const;
  void count_work(CostModel& executor, const Work& work, double seconds) noexcept;
  [[nodiscard]] std::string reason() const;

  std::size_t threads_;
  Policy policy_;
  Opening opening_;
  std::vector<CostModel> models_;
  CostModel unopened_gpu_{Profile::unopened_gpu()};
  double late_opening_seconds_ = 0;
  Assignment assignment_;
  Assignment candidate_;
  Slowdown idle_time_;  // Of devices that share: at their start, and until the last one ends.

  double clock_ = 0;  // The seconds that all assignments have taken.
  double next_retry_ = 0;
  Work total_;
  double largest_operations_ = 0;  // Of one call, whose regime `total_` has.
};

}  // namespace firth::schedule
