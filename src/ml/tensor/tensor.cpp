#include "firth/tensor.hpp"

#include <fmt/core.h>

#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/operations.hpp"
#include "schedule/opencl_executor.hpp"

namespace firth::ml {
namespace {

template <class HostArray>
HostArray downloaded(const Tensor& tensor) {
  const Storage& storage = Internals::storage(tensor);
  require_memory(storage.bytes(), "a copy of a tensor");
  HostArray array{tensor.shape(), {}};
  array.values.resize(storage.size);
  storage.backend->download(storage, std::as_writable_bytes(std::span(array.values)));
  return array;
}

}  // namespace

StoragePointer upload_integers(Backend& backend, std::span<const std::int64_t> values,
                               ElementType type) {
  if (precision_of(type) == Precision::int64)
    return backend.upload(std::as_bytes(values), Precision::int64);
  std::vector<float> floats;
  floats.reserve(values.size());
  for (const std::int64_t value : values) floats.push_back(static_cast<float>(value));
  return backend.upload(std::as_bytes(std::span(floats)), Precision::float32);
}

}  // namespace firth::ml

namespace firth {

using ml::Internals;

TensorDevice::TensorDevice(const Placement& placement) {
  const schedule::DeviceSelection selection(placement);
  const std::vector<schedule::Target> targets = selection.targets({});
  if (targets.size() > 1) {
    throw InvalidArgument(
        fmt::format("tensors live on one device, and {} were named", targets.size()));
  }
  backend_ = ml::make_backend(schedule::open_executor(targets.front(), {selection.threads()}));
}

TensorDevice::TensorDevice(const Queue& queue)
    : backend_(ml::make_backend(
          schedule::open_executor(queue.device(), {.threads = 0, .queue = queue}))) {}

TensorDevice::TensorDevice(std::shared_ptr<ml::Backend> backend) noexcept
    : backend_(std::move(backend)) {}

std::string TensorDevice::name() const {
  return backend_->name();
}

void TensorDevice::finish() const {
  backend_->finish();
}

Tensor::Tensor(const TensorDevice& device, const ArrayView& array) : shape_(array.shape) {
  ml::check_values(shape_, array.values.size());
  std::ignore = ml::checked_size(shape_);
  storage_ = Internals::backend(device).upload(std::as_bytes(array.values), ml::Precision::float32);
}

Tensor::Tensor(const TensorDevice& device, const IntegerArrayView& array, ElementType type)
    : shape_(array.shape), type_(type) {
  ml::check_values(shape_, array.values.size());
  std::ignore = ml::checked_size(shape_);
  ml::check_range(array.values, type);
  storage_ = ml::upload_integers(Internals::backend(device), array.values, type);
}

Tensor::Tensor(const TensorDevice& device, Shape shape, const Buffer<float>& buffer)
    : shape_(std::move(shape)) {
  ml::Backend& backend = Internals::backend(device);
  const std::size_t count = ml::checked_size(shape_);
  if (count > buffer.size()) {
    throw InvalidArgument(fmt::format("a buffer of {} values is too small for the shape {}",
                                      buffer.size(), ml::shape_text(shape_)));
  }
  const Queue* queue = backend.queue();
  if (queue == nullptr ||
      (!buffer.empty() && !schedule::can_reach(*queue, buffer.as<std::byte>()))) {
    throw InvalidArgument(fmt::format(
        "{} cannot reach this buffer; make the TensorDevice from a queue of the buffer's context",
        backend.name()));
  }
  storage_ = std::make_shared<ml::Storage>(
      backend.shared_from_this(), count, ml::Precision::float32, ml::Allocation{.buffer = buffer});
}

std::size_t Tensor::size() const noexcept {
  return storage_ ? storage_->size : 0;
}

TensorDevice Tensor::device() const {
  return Internals::device(Internals::storage(*this).backend);
}

Tensor Tensor::reshape(Shape shape) const {
  if (ml::checked_size(shape) != Internals::storage(*this).size) {
    throw InvalidArgument(fmt::format("the shape {} cannot become {}, which is of another size",
                                      ml::shape_text(shape_), ml::shape_text(shape)));
  }
  return Internals::tensor(std::move(shape), storage_, type_);
}

Array Tensor::download() const {
  return ml::downloaded<Array>(cast(*this, ElementType::float32));
}

IntegerArray Tensor::download_integers() const {
  return ml::downloaded<IntegerArray>(ml::holds_integers(*this) ? *this
                                                                : cast(*this, ElementType::int64));
}

Buffer<float> Tensor::buffer() const {
  const ml::Storage& storage = Internals::storage(*this);
  if (storage.backend->queue() == nullptr) {
    throw InvalidArgument("a tensor on the CPU has no OpenCL buffer; download() gives its values");
  }
  ml::require_floats(*this);
  return storage.allocation.buffer;
}

}  // namespace firth
