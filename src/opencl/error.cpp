// OpenCL's error codes as exceptions.
#include "firth/opencl/error.hpp"

#include <fmt/core.h>

#include <string_view>

#include "opencl/api.hpp"

namespace firth::opencl {
namespace {

std::string_view name_of_code(cl_int code) {
#define FIRTH_CODE(name) \
  case name:             \
    return #name
  switch (code) {
    FIRTH_CODE(CL_DEVICE_NOT_FOUND);
    FIRTH_CODE(CL_DEVICE_NOT_AVAILABLE);
    FIRTH_CODE(CL_COMPILER_NOT_AVAILABLE);
    FIRTH_CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    FIRTH_CODE(CL_OUT_OF_RESOURCES);
    FIRTH_CODE(CL_OUT_OF_HOST_MEMORY);
    FIRTH_CODE(CL_PROFILING_INFO_NOT_AVAILABLE);
    FIRTH_CODE(CL_MEM_COPY_OVERLAP);
    FIRTH_CODE(CL_IMAGE_FORMAT_MISMATCH);
    FIRTH_CODE(CL_IMAGE_FORMAT_NOT_SUPPORTED);
    FIRTH_CODE(CL_BUILD_PROGRAM_FAILURE);
    FIRTH_CODE(CL_MAP_FAILURE);
    FIRTH_CODE(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    FIRTH_CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    FIRTH_CODE(CL_COMPILE_PROGRAM_FAILURE);
    FIRTH_CODE(CL_LINKER_NOT_AVAILABLE);
    FIRTH_CODE(CL_LINK_PROGRAM_FAILURE);
    FIRTH_CODE(CL_DEVICE_PARTITION_FAILED);
    FIRTH_CODE(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    FIRTH_CODE(CL_INVALID_VALUE);
    FIRTH_CODE(CL_INVALID_DEVICE_TYPE);
    FIRTH_CODE(CL_INVALID_PLATFORM);
    FIRTH_CODE(CL_INVALID_DEVICE);
    FIRTH_CODE(CL_INVALID_CONTEXT);
    FIRTH_CODE(CL_INVALID_QUEUE_PROPERTIES);
    FIRTH_CODE(CL_INVALID_COMMAND_QUEUE);
    FIRTH_CODE(CL_INVALID_HOST_PTR);
    FIRTH_CODE(CL_INVALID_MEM_OBJECT);
    FIRTH_CODE(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    FIRTH_CODE(CL_INVALID_IMAGE_SIZE);
    FIRTH_CODE(CL_INVALID_SAMPLER);
    FIRTH_CODE(CL_INVALID_BINARY);
    FIRTH_CODE(CL_INVALID_BUILD_OPTIONS);
    FIRTH_CODE(CL_INVALID_PROGRAM);
    FIRTH_CODE(CL_INVALID_PROGRAM_EXECUTABLE);
    FIRTH_CODE(CL_INVALID_KERNEL_NAME);
    FIRTH_CODE(CL_INVALID_KERNEL_DEFINITION);
    FIRTH_CODE(CL_INVALID_KERNEL);
    FIRTH_CODE(CL_INVALID_ARG_INDEX);
    FIRTH_CODE(CL_INVALID_ARG_VALUE);
    FIRTH_CODE(CL_INVALID_ARG_SIZE);
    FIRTH_CODE(CL_INVALID_KERNEL_ARGS);
    FIRTH_CODE(CL_INVALID_WORK_DIMENSION);
    FIRTH_CODE(CL_INVALID_WORK_GROUP_SIZE);
    FIRTH_CODE(CL_INVALID_WORK_ITEM_SIZE);
    FIRTH_CODE(CL_INVALID_GLOBAL_OFFSET);
    FIRTH_CODE(CL_INVALID_EVENT_WAIT_LIST);
    FIRTH_CODE(CL_INVALID_EVENT);
    FIRTH_CODE(CL_INVALID_OPERATION);
    FIRTH_CODE(CL_INVALID_GL_OBJECT);
    FIRTH_CODE(CL_INVALID_BUFFER_SIZE);
    FIRTH_CODE(CL_INVALID_MIP_LEVEL);
    FIRTH_CODE(CL_INVALID_GLOBAL_WORK_SIZE);
    FIRTH_CODE(CL_INVALID_PROPERTY);
    FIRTH_CODE(CL_INVALID_IMAGE_DESCRIPTOR);
    FIRTH_CODE(CL_INVALID_COMPILER_OPTIONS);
    FIRTH_CODE(CL_INVALID_LINKER_OPTIONS);
    FIRTH_CODE(CL_INVALID_DEVICE_PARTITION_COUNT);
    FIRTH_CODE(CL_PLATFORM_NOT_FOUND_KHR);
    default:
      return "the driver's own code";
  }
#undef FIRTH_CODE
}

}  // namespace

std::string describe_code(cl_int code) {
  return fmt::format("{} ({})", name_of_code(code), code);
}

void fail(cl_int code, const std::string& call, cl_device_id device) {
  const std::string name =
      device == nullptr ? "" : query_text(api(device).clGetDeviceInfo, device, CL_DEVICE_NAME);
  std::string message =
      fmt::format("{} failed{}{}: {}", call, name.empty() ? "" : " on ", name, describe_code(code));
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY) {
    throw OutOfMemory(message + "; out of memory: use smaller buffers, or release others");
  }
  if (code == CL_OUT_OF_RESOURCES) {
    message += "; the device's memory may be full, or a kernel may have run outside a buffer";
  }
  throw OpenClError(message, code);
}

void refuse_handle() {
  if (os::was_forked()) throw DeviceError(forked_message);
  throw InvalidArgument("an OpenCL handle is null");
}

}  // namespace firth::opencl
