#pragma once

#include <map>
#include <memory>
#include <vector>

#include "ml/model/trace.hpp"

namespace firth::ml {

/// Runs traces on one back end, which keeps a copy of their constants if it needs one.
class TraceRunner {
 public:
  explicit TraceRunner(std::shared_ptr<Backend> backend) noexcept : backend_(std::move(backend)) {}

  [[nodiscard]] Backend& backend() const noexcept { return *backend_; }

  /// `values` are the inputs, on this back end. Each result's memory goes back to the pool after
  /// its last use, and so serves a later one.
  [[nodiscard]] std::vector<Tensor> run(const Trace& trace, std::vector<StoragePointer> values);

 private:
  struct Copy {
    std::weak_ptr<Storage> original;
    StoragePointer copy;
  };

  [[nodiscard]] StoragePointer on_device(const StoragePointer& constant);

  std::shared_ptr<Backend> backend_;
  std::map<const Storage*, Copy> copies_;
  bool has_new_copies_ = false;
};

}  // namespace firth::ml
