#include "ml/tensor/backend.hpp"

#include <new>
#include <utility>

#include "firth/error.hpp"
#include "firth/opencl/context.hpp"
#include "ml/native/native_backend.hpp"
#include "ml/opencl/opencl_backend.hpp"

namespace firth::ml {
namespace {

// The pool is searched from end to end, so it stays short.
constexpr std::size_t most_idle_blocks = 64;

// A block may be twice what is asked for, and this much more.
constexpr std::size_t negligible_values = 1024;

}  // namespace

Storage::Storage(std::shared_ptr<Backend> backend, std::size_t values, Block room) noexcept
    : home(std::move(backend)), size(values), block(std::move(room)) {}

Storage::~Storage() {
  if (block.capacity > 0) home->recycle(std::move(block));
}

StoragePointer Backend::allocate(std::size_t count) {
  const auto storage_in = [&](Block block) {
    return std::make_shared<Storage>(shared_from_this(), count, std::move(block));
  };
  if (count == 0) return storage_in({});

  const std::scoped_lock lock(pool_mutex_);
  // Of the closest in size, the last that was let go, which may still be in a cache.
  auto best = idle_.end();
  for (auto each = idle_.begin(); each != idle_.end(); ++each) {
    const std::size_t most = best == idle_.end() ? (2 * count) + negligible_values : best->capacity;
    if (each->capacity >= count && each->capacity <= most) best = each;
  }
  if (best != idle_.end()) {
    Block block = std::move(*best);
    idle_.erase(best);
    idle_values_ -= block.capacity;
    return storage_in(std::move(block));
  }
  try {
    return storage_in(make_block(count));
  } catch (const OutOfMemory&) {
    idle_.clear();
    idle_values_ = 0;
    return storage_in(make_block(count));
  }
}

void Backend::recycle(Block block) noexcept {
  const std::scoped_lock lock(pool_mutex_);
  try {
    idle_.push_back(std::move(block));
  } catch (const std::bad_alloc&) {
    return;
  }
  idle_values_ += idle_.back().capacity;
  while (idle_values_ > idle_limit_ || idle_.size() > most_idle_blocks) {
    idle_values_ -= idle_.front().capacity;
    idle_.erase(idle_.begin());
  }
}

std::shared_ptr<Backend> open_backend(const schedule::Target& target, std::size_t threads) {
  if (target) return opencl::make_backend(Context(*target).queue(), threads);
  return std::make_shared<native::NativeBackend>(threads);
}

TensorDevice Internals::device(std::shared_ptr<Backend> backend) noexcept {
  return TensorDevice(std::move(backend));
}

Backend& Internals::backend(const TensorDevice& device) noexcept {
  return *device.backend_;
}

Tensor Internals::tensor(Shape shape, StoragePointer storage) noexcept {
  Tensor result;
  result.shape_ = std::move(shape);
  result.storage_ = std::move(storage);
  return result;
}

Storage& Internals::storage(const Tensor& tensor) {
  if (!tensor) throw InvalidArgument("this Tensor is empty: assign one to it first");
  return *tensor.storage_;
}

}  // namespace firth::ml
