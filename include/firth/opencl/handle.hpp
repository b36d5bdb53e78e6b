// OpenCL's handles, declared so that using firth needs no OpenCL header: `_cl_mem*` is `cl_mem`.
//
// Every native() lends a handle, and every from_native() or adopt() takes a reference of its own.
#pragma once

#include <utility>

// NOLINTBEGIN(readability-identifier-naming): Khronos chose the names.
struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_event;
struct _cl_kernel;
struct _cl_mem;
struct _cl_program;
// NOLINTEND(readability-identifier-naming)

namespace firth::detail {

struct ContextState;

template <class Object>
void retain(Object* object) noexcept;

template <class Object>
void release(Object* object) noexcept;

/// Owns one reference to an OpenCL object, or none.
template <class Object>
class Handle {
 public:
  Handle() = default;

  /// Takes over the caller's reference.
  explicit Handle(Object* object) noexcept : object_(object) {}

  /// Takes a new reference.
  [[nodiscard]] static Handle share(Object* object) noexcept {
    if (object != nullptr) retain(object);
    return Handle(object);
  }

  Handle(const Handle& other) noexcept : Handle(share(other.object_)) {}
  Handle(Handle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}

  Handle& operator=(Handle other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  ~Handle() {
    if (object_ != nullptr) release(object_);
  }

  [[nodiscard]] Object* get() const noexcept { return object_; }

 private:
  Object* object_ = nullptr;
};

}  // namespace firth::detail
