#pragma once

#include <cstddef>
#include <map>

#include "ml/model/trace.hpp"

namespace firth::ml {

/// A back end that records each primitive instead of computing it. Its tensors have no values.
class Tracer final : public Backend {
 public:
  /// Constants are on `host`.
  Tracer(Backend& host, std::size_t most_instructions) noexcept
      : Backend(0), host_(&host), most_instructions_(most_instructions) {}

  Trace trace;

  [[nodiscard]] std::size_t slot_of(Storage& storage);

  /// A slot's values, in one axis.
  [[nodiscard]] Tensor tensor_of(std::size_t slot);

  [[nodiscard]] std::string name() const override { return "a trace"; }
  [[nodiscard]] StoragePointer allocate(std::size_t count, Precision precision) override;
  [[nodiscard]] StoragePointer upload(std::span<const std::byte> values,
                                      Precision precision) override {
    return host_->upload(values, precision);
  }
  void download(const Storage& from, std::span<std::byte> to) override;
  void run(const Primitive& primitive, const Operands& operands, Storage& out) override;

  [[nodiscard]] bool takes_operands_of(const Backend& other) const noexcept override {
    return &other == host_;
  }

 private:
  [[nodiscard]] StoragePointer storage_for(std::size_t slot);

  Backend* host_;
  std::size_t most_instructions_;
  std::map<const Storage*, std::size_t> results_;
  std::map<const Storage*, std::size_t> constants_;
};

}  // namespace firth::ml
