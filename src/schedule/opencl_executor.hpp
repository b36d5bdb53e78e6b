#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>

#include "schedule/executor.hpp"
#include "schedule/program_cache.hpp"
#include "schedule/staging.hpp"

namespace firth::schedule {

class OpenClExecutor final : public Executor {
 public:
  OpenClExecutor(const Device& device, const ExecutorOptions& options);

  [[nodiscard]] std::string name() const override { return name_of(queue_.device()); }
  [[nodiscard]] Samples rows(Memory& memory, SampleType type, std::size_t channels,
                             std::size_t frames) const override;
  [[nodiscard]] CpuExecutor& host() noexcept override { return host_; }
  [[nodiscard]] OpenClExecutor* opencl() noexcept override { return this; }

  [[nodiscard]] const Context& context() const noexcept { return programs_->context(); }
  [[nodiscard]] const DeviceInfo& info() const { return queue_.device().info(); }

  /// The queue of all kernels.
  [[nodiscard]] const Queue& queue() const noexcept { return queue_; }
  [[nodiscard]] ProgramCache& programs() const noexcept { return *programs_; }
  [[nodiscard]] Staging& staging() noexcept { return staging_; }

  /// The largest power of two, up to `wanted`, that the device allows as a work-group.
  [[nodiscard]] std::size_t group_size(std::size_t wanted) const;

  /// The same for one kernel, or for all of a program's, whose registers may allow less.
  [[nodiscard]] std::size_t group_size(std::size_t wanted, const Kernel& kernel) const;
  [[nodiscard]] std::size_t group_size(std::size_t wanted, const Program& program) const;

  /// How many rows() of this length fit the device's largest buffer.
  [[nodiscard]] std::size_t most_rows(SampleType type, std::size_t frames) const;

  /// The most that one scratch buffer usually takes.
  [[nodiscard]] std::size_t scratch_bytes() const;

  /// The same for work that is quicker on a longer stretch of time. On a large device it is more.
  [[nodiscard]] std::size_t long_scratch_bytes() const;

  /// The samples of a batch that goes from one kernel to the next. Each launch ends with compute
  /// units idle, so a large device has larger batches.
  [[nodiscard]] std::size_t batch_samples(SampleType real) const;

  /// Makes `buffer` at least `bytes` long. Growing loses the contents.
  void reserve(RawBuffer& buffer, std::size_t bytes) const;

  /// Calls `work(in, out)` with both on the device, for it to enqueue its kernels. Input in host
  /// memory is sent there first, and output is fetched afterwards, each as it is stored. The host's
  /// memory is in use until staging().finish() or staging().abandon() has returned.
  template <class Work>
  void on_device(const Samples& in, const Samples& out, Traffic traffic, const Work& work) {
    Buffers& buffers = next_buffers(traffic);
    work(send(in, buffers, traffic), stand_in(out, buffers.out));
    fetch(out, buffers, traffic);
  }

 private:
  // What one call of on_device() keeps on the device. The events are those of overlapped traffic.
  struct Buffers {
    RawBuffer in;
    RawBuffer out;
    Event computed;
    Event fetched;
  };

  [[nodiscard]] Buffers& next_buffers(Traffic traffic) noexcept;
  [[nodiscard]] Samples stand_in(const Samples& samples, RawBuffer& buffer) const;
  [[nodiscard]] Samples send(const Samples& in, Buffers& buffers, Traffic traffic);
  void fetch(const Samples& out, Buffers& buffers, Traffic traffic);

  CpuExecutor host_;
  std::shared_ptr<ProgramCache> programs_;
  Queue queue_;
  Buffers in_line_;
  std::array<Buffers, 3> overlapped_;  // One being filled, one in use, and one being emptied.
  std::size_t next_ = 0;
  Staging staging_;
};

/// A context for ExecutorOptions::programs, if `selection` is of one OpenCL device and nothing
/// else. Otherwise null.
[[nodiscard]] std::shared_ptr<ProgramCache> open_only_device(const DeviceSelection& selection);

/// Whether commands on `queue` can use `buffer`.
[[nodiscard]] bool can_reach(const Queue& queue, const RawBuffer& buffer);

}  // namespace firth::schedule
