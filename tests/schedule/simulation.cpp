#include "schedule/simulation.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

namespace firth::schedule::simulation {
namespace {

constexpr double not_at_work = std::numeric_limits<double>::infinity();

// For each range of a block that can be divided.
constexpr double range_seconds = 0.3e-3;

double block_seconds(const Stream& stream, const Machine& machine, Participant participant) {
  const auto threads = static_cast<double>(participant.threads);
  if (participant.executor == 0) {
    return stream.core_seconds * (1 + ((threads - 1) / machine.threads_to_halve_a_core)) / threads;
  }
  if (stream.block.regime == Regime::small_blocks) return stream.gpu_seconds;
  const double per_byte =
      (1 / (machine.staged_bytes_per_thread_second * threads)) + (1 / machine.bus_bytes_per_second);
  return stream.gpu_seconds + (stream.block.host_bytes * per_byte);
}

// Does what a Scheduler does.
class Simulation {
 public:
  Simulation(const Stream& stream, const Machine& machine, Policy policy)
      : stream_(stream),
        machine_(machine),
        planner_(stream.threads, policy, policy == Policy::quickest) {
    planner_.add(cores());
    if (policy == Policy::quickest) return;
    outcome_.opened_at = 0;
    now_ = ready_at();
  }

  Outcome run() {
    for (std::size_t later = stream_.blocks; later-- > 0;) {
      for (std::size_t left = stream_.units; left > 0;) left -= run_round(left, later);
    }
    outcome_.why = planner_.explain();
    close();
    planner_.save();
    outcome_.seconds = now_;
    return outcome_;
  }

 private:
  [[nodiscard]] double part_of(std::size_t units) const {
    return static_cast<double>(units) / static_cast<double>(stream_.units);
  }

  [[nodiscard]] double ready_at() const {
    return outcome_.opened_at.value_or(not_at_work) + machine_.open_seconds +
           machine_.compile_seconds;
  }

  double seconds_for(Participant participant, std::size_t units, double start) {
    const double part = stream_.block.part(part_of(units)).operations / stream_.block.operations;
    const double crowding =
        gpu_has_joined_ && participant.threads < stream_.threads ? machine_.crowding : 1;
    const double seconds = (block_seconds(stream_, machine_, participant) * part * crowding) +
                           (stream_.units > 1 ? range_seconds : 0);
    if (participant.executor == 0) return seconds;
    return (seconds * machine_.gpu_slowdown(start)) +
           (std::exchange(gpu_is_warm_, true) ? 0 : machine_.first_call_seconds);
  }

  void open_gpu(const Work& rest, Outlook outlook) {
    if (planner_.should_open_gpus(rest, outlook)) outcome_.opened_at = now_;
    if (now_ < ready_at() || std::exchange(gpu_has_joined_, true)) return;
    planner_.add(card());
    planner_.costs(1).learn_open(machine_.open_seconds);
    planner_.costs(1).learn_compile(machine_.compile_seconds);
    planner_.end_opening();
  }

  std::size_t run_round(std::size_t left, std::size_t later_blocks) {
    const Work rest = stream_.block.part(part_of(left));
    const Outlook outlook = stream_.length_is_known
                                ? Outlook{static_cast<double>(later_blocks), true}
                                : Outlook::unknown(stream_.blocks - 1 - later_blocks);
    open_gpu(rest, {outlook.more / part_of(left), outlook.is_all});

    const Assignment& assignment = planner_.choose(rest, left);
    const Work work = stream_.block.part(part_of(assignment.units));
    const double start = now_;
    if (assignment.participants.size() == 1) {
      now_ += seconds_for(assignment.participants.front(), assignment.units, now_);
      planner_.record_alone(work, now_ - start);
    } else {
      run_together(assignment);
      planner_.record_together(work, dispatcher_, now_ - start);
    }
    return assignment.units;
  }

  void run_together(const Assignment& assignment) {
    dispatcher_.start({0, assignment.units}, assignment.paces);
    std::vector<double> free_at(assignment.participants.size());
    const auto give_work = [&](std::size_t participant) {
      const std::optional<UnitRange> range = dispatcher_.take(participant, now_);
      free_at[participant] =
          range ? now_ + seconds_for(assignment.participants[participant], range->count, now_)
                : not_at_work;
    };
    for (std::size_t participant = 0; participant < free_at.size(); ++participant)
      give_work(participant);
    while (std::ranges::min(free_at) < not_at_work) {
      const std::size_t participant = std::ranges::min_element(free_at) - free_at.begin();
      now_ = free_at[participant];
      dispatcher_.finish(participant, now_);
      give_work(participant);
    }
  }

  // The step in hand is waited for: loading the driver, which is half of opening, then the other
  // half, or else compiling.
  void close() {
    if (!outcome_.opened_at) return;
    if (gpu_has_joined_) {
      planner_.costs(1).learn_close(machine_.close_seconds);
    } else {
      const double open_at = *outcome_.opened_at + machine_.open_seconds;
      if (const double loaded_at = open_at - (machine_.open_seconds / 2); now_ < loaded_at) {
        now_ = loaded_at;
        planner_.record_late_opening(machine_.open_seconds / 2);
        return;
      }
      now_ = std::max(now_, now_ < open_at ? open_at : ready_at());
      planner_.record_late_opening(machine_.open_seconds);
    }
    now_ += machine_.close_seconds;
  }

  const Stream& stream_;
  const Machine& machine_;
  Planner planner_;
  Dispatcher dispatcher_;
  Outcome outcome_;
  double now_ = 0;
  bool gpu_has_joined_ = false;
  bool gpu_is_warm_ = false;
};

double seconds_alone(const Stream& stream, const Machine& machine, std::size_t executor) {
  const double each = block_seconds(stream, machine, {executor, stream.threads});
  return static_cast<double>(stream.blocks) * (each + (stream.units > 1 ? range_seconds : 0));
}

}  // namespace

Profile cores() {
  return {Profile::Kind::cpu, "cpu", "simulated cores"};
}

Profile card(const char* key) {
  return {Profile::Kind::gpu, "gpu", key};
}

Outcome run_auto(const Stream& stream, const Machine& machine) {
  return Simulation(stream, machine, Policy::quickest).run();
}

Outcome run_on_both(const Stream& stream, const Machine& machine) {
  return Simulation(stream, machine, Policy::everyone).run();
}

double seconds_on_cores(const Stream& stream, const Machine& machine) {
  return seconds_alone(stream, machine, 0);
}

double seconds_on_gpu(const Stream& stream, const Machine& machine) {
  return machine.open_seconds + machine.compile_seconds + machine.first_call_seconds +
         seconds_alone(stream, machine, 1) + machine.close_seconds;
}

}  // namespace firth::schedule::simulation
