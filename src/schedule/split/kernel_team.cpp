#include "schedule/split/kernel_team.hpp"

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/thread_pool.hpp"
#include "schedule/device_selection.hpp"

namespace firth::schedule {
namespace {

// About what a tile of no size costs: an upload, a launch and a download, each waited for.
constexpr double tile_overhead_seconds = 100e-6;

std::vector<Device> team_devices(const SplitOptions& options) {
  if (!options.devices.empty()) return options.devices;
  std::vector<Device> all = devices();
  std::erase_if(all, [](const Device& device) { return !device.info().available; });
  if (all.empty()) all.push_back(select_device());  // It throws, with the likely causes.
  return all;
}

// The guess is slow on purpose, so that first ranges are small and measurement soon takes over.
// Only its ratio between devices counts, and a GPU's compute unit has many more lanes than a core.
double guess_seconds_per_item(const DeviceInfo& device) {
  constexpr double seconds_on_a_core = 1e-4;
  constexpr double cores_in_a_gpu_unit = 8;
  const auto units = static_cast<double>(std::max<std::size_t>(device.compute_units, 1));
  return seconds_on_a_core / units / (device.type == DeviceType::cpu ? 1 : cores_in_a_gpu_unit);
}

TileRunner::Waiting waiting_for(const Device& device, std::span<const Device> team) {
  const auto is_cpu = [](const Device& each) { return each.info().type == DeviceType::cpu; };
  return !is_cpu(device) && std::any_of(team.begin(), team.end(), is_cpu)
             ? TileRunner::Waiting::sleeping
             : TileRunner::Waiting::eager;
}

}  // namespace

KernelTeam::KernelTeam(const Build& build, std::string_view kernel, const SplitOptions& options)
    : kernel_(kernel), group_(options.group) {
  const std::vector<Device> team = team_devices(options);
  for (const Device& device : team) {
    members_.push_back(
        {.name = name_of(device), .seconds_per_item = guess_seconds_per_item(device.info())});
  }
  ThreadPool(team.size()).run(team.size(), [&](std::size_t i, std::size_t /*thread*/) {
    members_[i].fault = device_fault([&] {
      const Context context(team[i]);
      members_[i].runner.emplace(context, build(context).kernel(kernel),
                                 waiting_for(team[i], team));
    });
  });
  const auto has_failed = [](const Member& member) { return member.fault != nullptr; };
  if (std::all_of(members_.begin(), members_.end(), has_failed)) {
    std::rethrow_exception(members_.front().fault);
  }
  drop_the_failed();
}

std::vector<DeviceShare> KernelTeam::run(Range global,
                                         std::span<const detail::HostArgument> arguments) {
  const KernelCall call(kernel_, global, group_, arguments);
  for (Member& member : members_) {
    member.rows_done = 0;
    member.seconds = 0;
    member.fault = nullptr;
  }
  share_out(call);
  drop_the_failed();

  std::vector<DeviceShare> shares;
  const auto rows = static_cast<double>(std::max<std::size_t>(call.rows(), 1));
  for (const Member& member : members_) {
    shares.push_back({.device = member.name,
                      .share = static_cast<double>(member.rows_done) / rows,
                      .seconds = member.seconds,
                      .failed = !member.runner});
  }
  return shares;
}

// A unit is one step of rows. If every device fails, the call is the likely cause, so none is
// dropped.
void KernelTeam::share_out(const KernelCall& call) {
  double unit_items = static_cast<double>(call.step());
  for (std::size_t i = 0; i + 1 < call.global().dimensions(); ++i) {
    unit_items *= static_cast<double>(call.global().sizes()[i]);
  }
  std::vector<Member*> workers;
  std::vector<Pace> paces;
  for (Member& member : members_) {
    if (!member.runner) continue;
    workers.push_back(&member);
    paces.push_back({tile_overhead_seconds, member.seconds_per_item * unit_items});
  }

  salvaged_.clear();
  parallel_.run({0, divide_up(call.rows(), call.step())}, paces,
                [&](std::size_t i, UnitRange units) {
                  const std::size_t first = units.first * call.step();
                  do_rows(call, *workers[i],
                          {first, std::min(units.count * call.step(), call.rows() - first)});
                });
  const Dispatcher& result = parallel_.result();
  if (result.left() > 0) std::rethrow_exception(workers.front()->fault);

  for (std::size_t i = 0; i < workers.size(); ++i) {
    workers[i]->seconds = result.busy_seconds(i);
    if (result.units_done(i) == 0 || result.busy_seconds(i) <= 0 || !salvaged_.empty()) continue;
    workers[i]->seconds_per_item =
        result.busy_seconds(i) / (static_cast<double>(result.units_done(i)) * unit_items);
  }
}

void KernelTeam::do_rows(const KernelCall& call, Member& member, UnitRange rows) {
  const std::size_t end = rows.first + rows.count;
  std::size_t next = first_undone(rows.first);
  try {
    while (next < end) {
      const std::size_t count = std::min(end - next, member.runner->most_rows(call));
      if (member.rows_done == 0) member.runner->begin(call);
      member.runner->run(call, {next, count});
      member.rows_done += count;
      next += count;
    }
  } catch (const Error& error) {
    // An InvalidArgument too may be one device's alone, as for more local memory than it has.
    member.fault = std::current_exception();
    const std::scoped_lock lock(salvaged_mutex_);
    salvaged_.push_back({rows.first, next - rows.first});
    throw DeviceError(error.what());
  }
}

std::size_t KernelTeam::first_undone(std::size_t row) {
  const std::scoped_lock lock(salvaged_mutex_);
  for (const UnitRange& done : salvaged_) {
    if (row >= done.first) row = std::max(row, done.first + done.count);
  }
  return row;
}

void KernelTeam::drop_the_failed() {
  for (Member& member : members_) {
    if (!member.fault) continue;
    warnings_.push_back(fault_warning(member.name, member.fault));
    member.runner.reset();
  }
}

}  // namespace firth::schedule
