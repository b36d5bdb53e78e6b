#pragma once

#include <cstddef>
#include <mutex>

#include "ml/native/cpu_context.hpp"
#include "ml/tensor/backend.hpp"

namespace firth::ml::native {

/// SIMD kernels on the host's cores. Work is done when run() returns, and its result does not
/// depend on the number of threads.
class NativeBackend : public Backend {
 public:
  static constexpr std::size_t usual_idle_limit = std::size_t{1} << 28;  // 1 GiB.

  explicit NativeBackend(std::size_t threads, std::size_t idle_limit = usual_idle_limit);

  /// From 1 to the number that it was made with.
  void use_threads(std::size_t threads);

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] StoragePointer upload(std::span<const float> values) override;
  void download(const Storage& from, std::span<float> to) override;
  void run(const Primitive& primitive, const Operands& operands, Storage& out) override;

 private:
  [[nodiscard]] Block make_block(std::size_t capacity) override;

  std::mutex context_mutex_;
  CpuContext context_;
};

}  // namespace firth::ml::native
