#include "firth/tensor.hpp"

#include <fmt/core.h>

#include <utility>

#include "firth/error.hpp"
#include "ml/tensor/backend.hpp"
#include "schedule/opencl_executor.hpp"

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
  ml::check_values(array);
  storage_ = Internals::backend(device).upload(array.values.first(ml::checked_size(shape_)));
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
  storage_ = std::make_shared<ml::Storage>(backend.shared_from_this(), count,
                                           ml::Allocation{.buffer = buffer});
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
  return Internals::tensor(std::move(shape), storage_);
}

Array Tensor::download() const {
  const ml::Storage& storage = Internals::storage(*this);
  require_memory(storage.size * sizeof(float), "a copy of a tensor");
  Array array{shape_, std::vector<float>(storage.size)};
  storage.backend->download(storage, array.values);
  return array;
}

Buffer<float> Tensor::buffer() const {
  const ml::Storage& storage = Internals::storage(*this);
  if (storage.backend->queue() == nullptr) {
    throw InvalidArgument("a tensor on the CPU has no OpenCL buffer; download() gives its values");
  }
  return storage.allocation.buffer;
}

}  // namespace firth
