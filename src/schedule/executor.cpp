#include "schedule/executor.hpp"

#include <fmt/core.h>

#include "schedule/opencl_executor.hpp"
#include "schedule/simd.hpp"

namespace firth::schedule {

CpuExecutor::CpuExecutor(const ExecutorOptions& options)
    : simd_target_(options.simd_target),
      simd_index_(dispatch_index(simd_target_)),
      pool_(options.threads),
      scratch_(pool_.threads()) {}

std::string CpuExecutor::name() const {
  return executor_name(std::nullopt, {most_threads(), simd_target_});
}

Samples CpuExecutor::rows(Memory& memory, SampleType type, std::size_t channels,
                          std::size_t frames) const {
  const std::size_t stride = row_stride(frames + row_slack, size_of(type));
  memory.host.reserve(channels * stride * size_of(type));
  return Samples::rows(memory.host.data(), type, channels, frames, stride);
}

std::string executor_name(const Target& target, const ExecutorOptions& options) {
  if (target) return name_of(*target);
  return fmt::format("cpu ({}, {} thread{})",
                     options.simd_target.empty() ? simd_targets().front() : options.simd_target,
                     options.threads, options.threads == 1 ? "" : "s");
}

std::unique_ptr<Executor> open_executor(const Target& target, const ExecutorOptions& options) {
  if (target) return std::make_unique<OpenClExecutor>(*target, options);
  return std::make_unique<CpuExecutor>(options);
}

}  // namespace firth::schedule
