// The few functions of CUDA's driver that firth calls, declared here so that building needs no
// toolkit. Each returns 0 or the number of an error.
#pragma once

#include <cstddef>
#include <cstdint>

namespace firth::opencl::cuda {

using Address = std::uint64_t;

struct Driver {
  int (*init)(unsigned flags);
  int (*error_name)(int code, const char** name);
  int (*get_device)(int* device, int index);
  int (*device_name)(char* name, int length, int device);
  int (*retain_primary_context)(void** context, int device);
  int (*push_context)(void* context);
  int (*pop_context)(void** context);
  int (*synchronize_context)();

  int (*allocate)(Address* address, std::size_t bytes);
  int (*release)(Address address);
  int (*upload)(Address to, const void* from, std::size_t bytes, void* stream);
  int (*download)(void* to, Address from, std::size_t bytes, void* stream);
  int (*copy)(Address to, Address from, std::size_t bytes, void* stream);
  int (*fill_rows)(Address to, std::size_t pitch, unsigned char value, std::size_t width,
                   std::size_t height, void* stream);

  int (*create_stream)(void** stream, unsigned flags);
  int (*destroy_stream)(void* stream);
  int (*synchronize_stream)(void* stream);
  int (*stream_wait)(void* stream, void* event, unsigned flags);
  int (*is_capturing)(void* stream, int* status);

  int (*create_event)(void** event, unsigned flags);
  int (*destroy_event)(void* event);
  int (*record_event)(void* event, void* stream);
  int (*query_event)(void* event);
  int (*synchronize_event)(void* event);

  int (*load_module)(void** module, const void* image, unsigned count, int* options, void** values);
  int (*unload_module)(void* module);
  int (*get_function)(void** function, void* module, const char* name);
  int (*launch)(void* function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                unsigned items_x, unsigned items_y, unsigned items_z, unsigned shared_bytes,
                void* stream, void** arguments, void** extra);
};

/// Loads it on the first call. Throws DeviceError if it is missing.
[[nodiscard]] const Driver& driver();

/// Throws OutOfMemory or DeviceError unless `code` is 0. `action` is as in "launch a kernel".
void require(int code, const char* action);

/// Makes a context the thread's current one while it lives, and leaves the caller's as it was.
class InContext {
 public:
  explicit InContext(void* context) : is_pushed_(driver().push_context(context) == 0) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    void* context = nullptr;
    if (is_pushed_) driver().pop_context(&context);
  }

 private:
  bool is_pushed_;
};

}  // namespace firth::opencl::cuda
