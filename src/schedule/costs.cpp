#include "schedule/costs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/hash.hpp"
#include "firth/version.hpp"
#include "opencl/folder.hpp"

namespace firth::schedule {
namespace {

// Priors, from an AVX2 and an AVX-512 server core, and a data-centre GPU taken at a tenth of its
// arithmetic so as not to flatter a lesser one.
constexpr double core_seconds_per_operation = 0.12e-9;
constexpr double gpu_seconds_per_operation = 0.002e-9;
constexpr double integrated_gpu_seconds_per_operation = 0.04e-9;
constexpr double opencl_cpu_slowdown = 10;
constexpr double seconds_per_thread_woken = 70e-6;  // Less work than this is not shared out.
constexpr double thread_scaling = 0.85;  // Threads share cores and memory: 16 do ten times as much.
constexpr double cpu_call_seconds = 1e-6;
constexpr double opencl_call_seconds = 50e-6;
constexpr double staged_bytes_per_thread_second = 5e9;
constexpr double bus_bytes_per_second = 65e9;  // Both ways together.
constexpr double first_compile_seconds = 2.3;

constexpr double sample_seconds = 0.008;  // Long enough to even out the timer and the scheduler.
constexpr double outlier_ratio = 2;
constexpr double learning_rate = 0.3;

// Start-up is timed once a run, so one slow disk may at most double the estimate.
double blend(double estimate, double sample) {
  return (estimate + std::min(sample, 3 * estimate)) / 2;
}

struct CostsFile {
  Costs costs;
  std::uint64_t checksum;
};

std::uint64_t key_hash(const Profile& profile) {
  const std::string key = fmt::format("{}\n{}", version(), profile.key);
  return hash_bytes(std::as_bytes(std::span(key)));
}

std::uint64_t checksum_of(const Profile& profile, const Costs& costs) {
  return hash_bytes(std::as_bytes(std::span(&costs, 1)), key_hash(profile));
}

std::optional<std::filesystem::path> costs_path(const Profile& profile) {
  const auto folder = opencl::cache_folder();
  if (!folder) return std::nullopt;
  return *folder / "costs" / fmt::format("{:016x}", key_hash(profile));
}

}  // namespace

Profile Profile::of(const Target& target, std::string name) {
  if (!target) return {Kind::cpu, name, std::move(name)};
  const DeviceInfo& info = target->info();
  const Kind kind = info.type == DeviceType::cpu ? Kind::opencl_cpu
                    : info.unified_memory        ? Kind::integrated_gpu
                                                 : Kind::gpu;
  return {kind, std::move(name),
          fmt::format("{}\n{}\n{}", info.name, info.platform.version, info.driver_version)};
}

Profile Profile::unopened_gpu() {
  return {Kind::gpu, "a GPU (not opened)", "the last GPU"};
}

Parts Profile::prior(const Work& work, std::size_t threads) const noexcept {
  const auto host_threads = static_cast<double>(threads);
  const double one_core = work.operations * core_seconds_per_operation;
  if (kind == Kind::cpu) {
    const double worth_waking = one_core / work.calls / seconds_per_thread_woken;
    const double woken = std::min(worth_waking, host_threads);
    return {.launch = work.calls * cpu_call_seconds,
            .compute = woken > 1 ? one_core / std::pow(woken, thread_scaling) : one_core};
  }
  const double compute = kind == Kind::opencl_cpu ? one_core * opencl_cpu_slowdown / host_threads
                         : kind == Kind::gpu
                             ? work.operations * gpu_seconds_per_operation
                             : work.operations * integrated_gpu_seconds_per_operation;
  const double seconds_per_byte =
      (1 / (staged_bytes_per_thread_second * host_threads)) + (1 / bus_bytes_per_second);
  return {work.calls * opencl_call_seconds, work.host_bytes * seconds_per_byte, compute};
}

double Costs::start_seconds() const noexcept {
  return open_seconds + (runs == 0 ? first_compile_seconds : compile_seconds);
}

void Costs::learn_open(double seconds) noexcept {
  open_seconds = blend(open_seconds, seconds);
}

void Costs::learn_compile(double seconds) noexcept {
  if (runs > 0) compile_seconds = blend(compile_seconds, seconds);
}

void Costs::learn_close(double seconds) noexcept {
  close_seconds = blend(close_seconds, seconds);
}

Costs load_costs(const Profile& profile) {
  const auto path = costs_path(profile);
  const std::optional<std::string> bytes = path ? opencl::read_whole(*path) : std::nullopt;
  CostsFile file{};
  if (!bytes || bytes->size() != sizeof file) return {};
  std::memcpy(static_cast<void*>(&file), bytes->data(), sizeof file);
  return file.checksum == checksum_of(profile, file.costs) ? file.costs : Costs{};
}

void save_costs(const Profile& profile, const Costs& costs) {
  const CostsFile file{costs, checksum_of(profile, costs)};
  if (const auto path = costs_path(profile)) {
    opencl::replace_whole(*path, {reinterpret_cast<const char*>(&file), sizeof file});
  }
}

void Learner::observe(const Parts& prior, double seconds, Parts& factors) noexcept {
  prior_ = {prior_.launch + prior.launch, prior_.transfer + prior.transfer,
            prior_.compute + prior.compute};
  seconds_ += seconds;
  if (seconds_ < sample_seconds) return;
  const Parts predicted = std::exchange(prior_, {}) * factors;
  const double ratio = std::exchange(seconds_, 0) / predicted.total();
  if (!std::exchange(warm_, true)) return;

  const bool is_far = samples_ > 0 && std::max(ratio, 1 / ratio) > outlier_ratio;
  const int outlier = !is_far ? 0 : ratio > 1 ? 1 : -1;
  if (std::exchange(last_outlier_, outlier) != outlier && is_far) return;

  // One time cannot say which part was wrong, so each is corrected in proportion to its size.
  const double rate = samples_ == 0 || is_far ? 1 : learning_rate;
  const double largest = std::max({predicted.launch, predicted.transfer, predicted.compute});
  const auto correction = [&](double part) { return std::pow(ratio, rate * part / largest); };
  factors = factors * Parts{correction(predicted.launch), correction(predicted.transfer),
                            correction(predicted.compute)};
  ++samples_;
}

}  // namespace firth::schedule
