#include "firth/tensor.hpp"

#include <fmt/core.h>

#include <utility>

#include "firth/error.hpp"
#include "ml/opencl/opencl_backend.hpp"
#include "ml/tensor/backend.hpp"
#include "opencl/state.hpp"

namespace firth {

using ml::Internals;

TensorDevice::TensorDevice(const Placement& placement) {
  const schedule::DeviceSelection selection(placement);
  const std::vector<schedule::Target> targets = selection.targets({});
  if (targets.size() > 1) {
    throw InvalidArgument(
        fmt::format("tensors live on one device, and {} were named", targets.size()));
  }
  backend_ = ml::open_backend(targets.front(), selection.threads());
}

TensorDevice::TensorDevice(const Queue& queue) : backend_(ml::opencl::make_backend(queue, 0)) {}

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
                                      buffer.size(), ml::spell(shape_)));
  }
  const Queue* queue = backend.queue();
  if (queue == nullptr ||
      (!buffer.empty() && buffer.memory().context->handle.get() != queue->native_context())) {
    throw InvalidArgument(fmt::format(
        "{} cannot reach this buffer; make the TensorDevice from a queue of the buffer's context",
        backend.name()));
  }
  storage_ =
      std::make_shared<ml::Storage>(backend.shared_from_this(), count, ml::Block{.buffer = buffer});
}

std::size_t Tensor::size() const noexcept {
  return storage_ ? storage_->size : 0;
}

TensorDevice Tensor::device() const {
  return Internals::device(Internals::storage(*this).home);
}

Tensor Tensor::reshape(Shape shape) const {
  if (ml::checked_size(shape) != Internals::storage(*this).size) {
    throw InvalidArgument(fmt::format("the shape {} cannot become {}, which is of another size",
                                      ml::spell(shape_), ml::spell(shape)));
  }
  return Internals::tensor(std::move(shape), storage_);
}

Array Tensor::download() const {
  const ml::Storage& storage = Internals::storage(*this);
  require_memory(storage.size * sizeof(float), "a copy of a tensor");
  Array array{shape_, std::vector<float>(storage.size)};
  storage.home->download(storage, array.values);
  return array;
}

Buffer<float> Tensor::buffer() const {
  const ml::Storage& storage = Internals::storage(*this);
  if (storage.home->queue() == nullptr) {
    throw InvalidArgument("a tensor on the CPU has no OpenCL buffer; download() gives its values");
  }
  return storage.block.buffer;
}

}  // namespace firth
