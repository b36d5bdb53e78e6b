// An OpenCL driver within this process, which does its work through CUDA.
//
// Every call on a handle goes to the table that the handle starts with, so the layers above run on
// these objects unchanged. The table has only the functions that a chain calls. As none is called
// from C, they throw for an error, but those that destructors call return a code.
#pragma once

#include <atomic>
#include <cstring>
#include <memory>

#include "firth/opencl/context.hpp"
#include "opencl/api.hpp"
#include "opencl/cuda/driver.hpp"

namespace firth::opencl::cuda {

[[nodiscard]] const Api& cuda_api();
void add_commands(Api& api);
void add_programs(Api& table);

struct Gpu;

struct Object {
  explicit Object(Gpu* on) : gpu(on) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() = default;

  const Api* api = &cuda_api();
  Gpu* gpu;
  std::atomic<int> references{1};
};

/// A device, which is also its own platform and context. It is never destroyed.
struct Gpu : Object {
  Gpu(void* primary, const Device& twin) : Object(this), context(primary), compiler(twin) {}

  void* context;
  Context compiler;  ///< Of the same model of GPU in NVIDIA's OpenCL.
};

template <class Kind>
[[nodiscard]] Kind& object_of(const void* handle) noexcept {
  return *static_cast<Kind*>(const_cast<void*>(handle));  // NOLINT(*-const-cast)
}

/// Hands an object's first reference to the caller of a clCreate… function.
template <class Handle, class Kind>
[[nodiscard]] Handle created(std::unique_ptr<Kind> object, cl_int* code = nullptr) noexcept {
  if (code != nullptr) *code = CL_SUCCESS;
  return reinterpret_cast<Handle>(object.release());
}

template <class Handle>
cl_int retain_object(Handle handle) noexcept {
  ++object_of<Object>(handle).references;
  return CL_SUCCESS;
}

template <class Kind, class Handle>
cl_int release_object(Handle handle) noexcept {
  Kind& object = object_of<Kind>(handle);
  if (--object.references > 0) return CL_SUCCESS;
  const InContext current(object.gpu->context);
  const std::unique_ptr<Kind> last(&object);
  return CL_SUCCESS;
}

/// Answers a clGet…Info function.
template <class T>
cl_int answer(const T& value, std::size_t room, void* to, std::size_t* size) noexcept {
  if (size != nullptr) *size = sizeof value;
  if (to == nullptr) return CL_SUCCESS;
  if (room < sizeof value) return CL_INVALID_VALUE;
  std::memcpy(to, static_cast<const void*>(&value), sizeof value);
  return CL_SUCCESS;
}

struct Allocation : Object {
  using Object::Object;
  ~Allocation();

  Address address = 0;
  bool is_borrowed = false;
};

/// Its commands go to a stream of its own, or for a while to a caller's. An event carries their
/// order from each stream to the next, since the caller may destroy a stream at any time.
class CommandQueue : public Object {
 public:
  explicit CommandQueue(Gpu* on);
  ~CommandQueue();

  /// The stream for the next command.
  [[nodiscard]] void* stream() noexcept;

  /// The same, for a command that waits for some events.
  [[nodiscard]] void* stream_after(cl_uint count, const cl_event* events);

  /// Sets `event`, unless it is null, to one that is done once the commands so far are.
  cl_int mark(cl_event* event) noexcept;

  void borrow(void* stream);
  void give_back() noexcept;

 private:
  enum class Latest : std::uint8_t { on_own, on_borrowed, given_back };

  void* own_ = nullptr;
  void* borrowed_ = nullptr;
  void* handover_ = nullptr;
  Latest latest_ = Latest::on_own;
};

}  // namespace firth::opencl::cuda
