// What tensors ask of a device. The native and OpenCL back ends compute; the tracer, in model/,
// only takes notes, as a tape for gradients would.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/aligned_buffer.hpp"
#include "firth/tensor.hpp"
#include "ml/tensor/primitive.hpp"
#include "schedule/device_selection.hpp"

namespace firth::ml {

/// Room for `capacity` values, on the host or on an OpenCL device.
struct Block {
  AlignedBuffer host;
  Buffer<float> buffer;
  std::size_t capacity = 0;  ///< 0 for memory that is not the pool's.
};

/// The values that some tensors share. Its block goes back to the pool with it.
struct Storage : std::enable_shared_from_this<Storage> {
  Storage(std::shared_ptr<Backend> backend, std::size_t values, Block room) noexcept;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  [[nodiscard]] float* values() const noexcept { return block.host.as<float>(); }

  std::shared_ptr<Backend> home;
  std::size_t size;
  Block block;

  /// Of a model's matrix of weights, once a product on the host has used it: see
  /// native::in_strips().
  struct {
    std::once_flag is_made;
    std::size_t columns = 0;
    AlignedBuffer values;
  } strips;
};

using StoragePointer = std::shared_ptr<Storage>;

/// Null for those that a primitive does not have.
using Operands = std::array<Storage*, operand::count>;

/// May be called from several threads at once.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  /// At most `idle_limit` values are kept in the pool.
  explicit Backend(std::size_t idle_limit) noexcept : idle_limit_(idle_limit) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// `count` undefined values, from the pool if it has a block of about that size.
  [[nodiscard]] virtual StoragePointer allocate(std::size_t count);

  [[nodiscard]] virtual StoragePointer upload(std::span<const float> values) = 0;
  virtual void download(const Storage& from, std::span<float> to) = 0;

  /// Calls take effect in the order made, so a block may be used again as soon as it is let go.
  virtual void run(const Primitive& primitive, const Operands& operands, Storage& out) = 0;
  virtual void finish() {}

  /// Null on the host.
  [[nodiscard]] virtual const Queue* queue() const noexcept { return nullptr; }

  /// Whether it takes operands that live on another back end.
  [[nodiscard]] virtual bool borrows_from(const Backend& /*other*/) const noexcept { return false; }

 private:
  friend struct Storage;

  /// Throws OutOfMemory.
  [[nodiscard]] virtual Block make_block(std::size_t /*capacity*/) { return {}; }

  void recycle(Block block) noexcept;

  std::size_t idle_limit_;
  std::mutex pool_mutex_;    // Guards the next two.
  std::vector<Block> idle_;  // The longest idle first.
  std::size_t idle_values_ = 0;
};

[[nodiscard]] std::shared_ptr<Backend> open_backend(const schedule::Target& target,
                                                    std::size_t threads);

/// Goes between the public classes and what they hold.
struct Internals {
  [[nodiscard]] static TensorDevice device(std::shared_ptr<Backend> backend) noexcept;
  [[nodiscard]] static Backend& backend(const TensorDevice& device) noexcept;
  [[nodiscard]] static Tensor tensor(Shape shape, StoragePointer storage) noexcept;

  /// Throws InvalidArgument for no tensor.
  [[nodiscard]] static Storage& storage(const Tensor& tensor);
};

}  // namespace firth::ml
