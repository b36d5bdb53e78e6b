#include "ml/tensor/backend.hpp"

#include <new>
#include <utility>

#include "firth/error.hpp"
#include "ml/native/native_backend.hpp"
#include "ml/opencl/opencl_backend.hpp"

namespace firth::ml {
namespace {

// The pool may be searched from end to end. A step of training releases a few hundred.
constexpr std::size_t most_idle_allocations = 4096;

// A reused allocation may hold twice the values that are asked for, and this many more.
constexpr std::size_t negligible_values = 1024;

}  // namespace

Storage::Storage(std::shared_ptr<Backend> owner, std::size_t values, Precision stored_as,
                 Allocation memory) noexcept
    : backend(std::move(owner)),
      size(values),
      precision(stored_as),
      allocation(std::move(memory)) {}

Storage::~Storage() {
  if (allocation.capacity > 0) backend->recycle(std::move(allocation));
}

StoragePointer Backend::allocate(std::size_t values, Precision precision) {
  const std::size_t count = values * width_of(precision);
  const auto storage_in = [&](Allocation allocation) {
    return std::make_shared<Storage>(shared_from_this(), values, precision, std::move(allocation));
  };
  if (count == 0) return storage_in({});

  const std::scoped_lock lock(pool_mutex_);
  // Among the closest in size, the one released last is best, since it may still be in a cache.
  auto best = idle_.end();
  std::size_t most = (2 * count) + negligible_values;
  for (auto each = idle_.end(); each != idle_.begin() && most >= count;) {
    --each;
    if (each->capacity < count || each->capacity > most) continue;
    best = each;
    most = each->capacity - 1;
  }
  if (best != idle_.end()) {
    Allocation allocation = std::move(*best);
    idle_.erase(best);
    idle_values_ -= allocation.capacity;
    return storage_in(std::move(allocation));
  }
  try {
    return storage_in(make_allocation(count));
  } catch (const OutOfMemory&) {
    idle_.clear();
    idle_values_ = 0;
    return storage_in(make_allocation(count));
  }
}

void Backend::recycle(Allocation allocation) noexcept {
  const std::scoped_lock lock(pool_mutex_);
  try {
    idle_.push_back(std::move(allocation));
  } catch (const std::bad_alloc&) {
    return;
  }
  idle_values_ += idle_.back().capacity;
  while (idle_values_ > idle_limit_ || idle_.size() > most_idle_allocations) {
    idle_values_ -= idle_.front().capacity;
    idle_.erase(idle_.begin());
  }
}

std::shared_ptr<Backend> make_backend(std::shared_ptr<schedule::Executor> executor) {
  if (executor->opencl() != nullptr) return opencl::make_backend(std::move(executor));
  return std::make_shared<native::NativeBackend>(std::move(executor));
}

TensorDevice Internals::device(std::shared_ptr<Backend> backend) noexcept {
  return TensorDevice(std::move(backend));
}

Backend& Internals::backend(const TensorDevice& device) noexcept {
  return *device.backend_;
}

Tensor Internals::tensor(Shape shape, StoragePointer storage, ElementType type) noexcept {
  Tensor result;
  result.shape_ = std::move(shape);
  result.type_ = type;
  result.storage_ = std::move(storage);
  return result;
}

Storage& Internals::storage(const Tensor& tensor) {
  if (!tensor) throw InvalidArgument("this Tensor is empty: assign one to it first");
  return *tensor.storage_;
}

}  // namespace firth::ml
