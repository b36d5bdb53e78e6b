#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "ml/native/cpu_context.hpp"
#include "ml/tensor/backend.hpp"

namespace firth::ml::native {

/// SIMD kernels on the host's cores. Work is done when run() returns, and its result does not
/// depend on the number of threads.
class NativeBackend : public Backend {
 public:
  static constexpr std::size_t usual_idle_limit = std::size_t{1} << 28;  // 1 GiB.

  explicit NativeBackend(std::shared_ptr<schedule::Executor> executor,
                         std::size_t idle_limit = usual_idle_limit);

  [[nodiscard]] std::string name() const override { return executor_->name(); }
  [[nodiscard]] StoragePointer upload(std::span<const std::byte> values,
                                      Precision precision) override;
  void download(const Storage& from, std::span<std::byte> to) override;
  void run(const Primitive& primitive, const Operands& operands, Storage& out) override;

 private:
  template <class Each>
  void perform_on(const Each& primitive, const Operands& operands, Storage& out);

  [[nodiscard]] Allocation make_allocation(std::size_t capacity) override;

  std::shared_ptr<schedule::Executor> executor_;
  std::mutex mutex_;  // Guards the executor and the context.
  CpuContext context_;
};

}  // namespace firth::ml::native
