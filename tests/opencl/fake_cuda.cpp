// A libcuda.so.1 that works on host memory, and makes PoCL pass for NVIDIA's OpenCL.
//
// A stream runs nothing until something waits for it, so work that is out of order gives wrong
// results. Its "PTX" has the address of PoCL's program and the parameters of each kernel.
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <vector>

#include "firth/opencl/device.hpp"
#include "opencl/api.hpp"

namespace {

using firth::opencl::Api;
using firth::opencl::query;
using firth::opencl::query_text;

constexpr int invalid_device = 101;
constexpr int no_current_context = 201;
constexpr std::align_val_t alignment{256};

struct LazyStream {
  void run_to(std::size_t end) {
    for (; done < end; ++done) {
      commands.front()();
      commands.pop_front();
    }
  }
  [[nodiscard]] std::size_t end() const { return done + commands.size(); }

  std::deque<std::function<void()>> commands;
  std::size_t done = 0;
};

struct LazyEvent {
  void wait() const {
    if (stream != nullptr) stream->run_to(place);
  }

  LazyStream* stream = nullptr;
  std::size_t place = 0;
};

// Never destroyed, since firth waits for its queues during exit.
auto& streams = *new std::map<void*, LazyStream>;
std::recursive_mutex all_streams;
thread_local int pushed_contexts = 0;
Api pocl{};
cl_device_id pocl_device = nullptr;

template <class Function>
int locked(const Function& function) {
  const std::scoped_lock lock(all_streams);
  function();
  return 0;
}

template <class Function>
int in_context(const Function& function) {
  return pushed_contexts > 0 ? locked(function) : no_current_context;
}

int later(void* stream, const std::function<void()>& command) {
  return in_context([&] { streams[stream].commands.push_back(command); });
}

std::vector<bool> pointers_of(cl_kernel kernel) {
  std::vector<bool> pointers(*query<cl_uint>(pocl.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS));
  for (cl_uint i = 0; i < pointers.size(); ++i) {
    pointers[i] = query<cl_uint>(pocl.clGetKernelArgInfo, kernel, i,
                                 CL_KERNEL_ARG_ADDRESS_QUALIFIER) != CL_KERNEL_ARG_ADDRESS_PRIVATE;
  }
  return pointers;
}

std::string ptx_of(cl_program program) {
  std::string ptx = std::to_string(reinterpret_cast<std::uintptr_t>(program)) + " .target";
  const std::string names = query_text(pocl.clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
  for (const std::string_view each : firth::split(names, ';')) {
    const std::string name(each);
    cl_kernel kernel = pocl.clCreateKernel(program, name.c_str(), nullptr);
    ptx += " .entry " + name + "(";
    for (const bool is_pointer : pointers_of(kernel))
      ptx += is_pointer ? ".param .ptr," : ".param,";
    ptx += ")";
    pocl.clReleaseKernel(kernel);
  }
  return ptx;
}

void pass_for_nvidia(Api& table) {
  table.clGetDeviceInfo = [](cl_device_id device, cl_uint key, std::size_t room, void* to,
                             std::size_t* size) {
    if (key != CL_DEVICE_EXTENSIONS) return pocl.clGetDeviceInfo(device, key, room, to, size);
    constexpr std::string_view extensions = "cl_khr_fp64 cl_nv_compiler_options";
    if (size != nullptr) *size = extensions.size();
    if (to != nullptr) extensions.copy(static_cast<char*>(to), room);
    return CL_SUCCESS;
  };
  table.clBuildProgram = [](auto program, auto count, auto ids, const char* given, auto... rest) {
    std::string flags;
    for (const std::string_view flag : firth::split(given, ' ')) {
      if (!flag.starts_with("-cl-nv")) flags.append(flag == "NVIDIA=1" ? "NVIDIA=0" : flag) += ' ';
    }
    return pocl.clBuildProgram(program, count, ids, flags.c_str(), rest...);
  };
  table.clGetProgramInfo = [](cl_program program, cl_uint key, std::size_t room, void* to,
                              std::size_t* size) {
    if (key == CL_PROGRAM_BINARY_SIZES) {
      if (size != nullptr) *size = sizeof(std::size_t);
      if (to != nullptr) *static_cast<std::size_t*>(to) = ptx_of(program).size();
    } else if (key == CL_PROGRAM_BINARIES) {
      ptx_of(program).copy(*static_cast<char**>(to), std::string::npos);
    } else {
      return pocl.clGetProgramInfo(program, key, room, to, size);
    }
    return CL_SUCCESS;
  };
}

using Sizes = std::array<std::size_t, 3>;

void run_on_pocl(cl_kernel kernel, Sizes global, Sizes group,
                 const std::vector<std::string>& values) {
  static cl_command_queue queue = pocl.clCreateCommandQueue(
      *query<cl_context>(pocl.clGetKernelInfo, kernel, CL_KERNEL_CONTEXT), pocl_device, 0, nullptr);
  const auto set_pointer =
      reinterpret_cast<cl_int (*)(cl_kernel, cl_uint, const void*)>(pocl.clSetKernelArgSVMPointer);
  const std::vector<bool> pointers = pointers_of(kernel);
  for (cl_uint i = 0; i < values.size(); ++i) {
    if (pointers[i]) {
      set_pointer(kernel, i, *reinterpret_cast<void* const*>(values[i].data()));
      continue;
    }
    // PoCL tells a number's size only by refusing others, and takes a struct of any size.
    std::size_t size = values[i].size();
    while (size > 0 && pocl.clSetKernelArg(kernel, i, size, values[i].data()) != CL_SUCCESS) --size;
  }
  pocl.clEnqueueNDRangeKernel(queue, kernel, 3, nullptr, global.data(), group.data(), 0, nullptr,
                              nullptr);
  pocl.clFinish(queue);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA chose the names.
extern "C" {

// These four stand for what another library does on a stream.
int fake_enqueue(void* stream, void (*command)()) {
  return locked([&] { streams[stream].commands.emplace_back(command); });
}
int fake_synchronize(void* stream) {
  return locked([&] { streams[stream].run_to(streams[stream].end()); });
}
int fake_synchronize_all() {
  return locked([] {
    for (auto& [handle, stream] : streams) stream.run_to(stream.end());
  });
}
int fake_is_done(void* stream) {
  const std::scoped_lock lock(all_streams);
  return streams[stream].commands.empty() ? 1 : 0;
}

int cuInit(unsigned /*flags*/) {
  if (pocl_device != nullptr) return 0;
  pocl_device = firth::select_device("Portable Computing Language").native();
  Api& table = **reinterpret_cast<Api**>(pocl_device);
  constexpr std::size_t used = offsetof(Api, clSetKernelExecInfo);
  std::memcpy(&pocl, &table, used);
  const auto start = reinterpret_cast<std::uintptr_t>(&table);
  const std::size_t before = start % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (mprotect(reinterpret_cast<void*>(start - before), before + used, PROT_READ | PROT_WRITE) !=
      0) {
    return invalid_device;
  }
  pass_for_nvidia(table);
  return 0;
}
int cuGetErrorName(int /*code*/, const char** /*name*/) {
  return 0;
}
int cuDeviceGet(int* /*device*/, int index) {
  return index == 0 ? 0 : invalid_device;
}
int cuDeviceGetName(char* name, int room, int /*device*/) {
  return pocl.clGetDeviceInfo(pocl_device, CL_DEVICE_NAME, room, name, nullptr);
}
int cuDevicePrimaryCtxRetain(void** /*context*/, int /*device*/) {
  return 0;
}
int cuCtxPushCurrent_v2(void* /*context*/) {
  return locked([] { ++pushed_contexts; });
}
int cuCtxPopCurrent_v2(void** /*context*/) {
  return locked([] { --pushed_contexts; });
}
int cuCtxSynchronize() {
  return in_context(fake_synchronize_all);
}

int cuMemAlloc_v2(void** memory, std::size_t bytes) {
  return in_context([&] { *memory = std::memset(operator new(bytes, alignment), 0xff, bytes); });
}
int cuMemFree_v2(void* memory) {
  return in_context([&] { operator delete(memory, alignment); });
}
int cuMemcpyDtoDAsync_v2(void* to, const void* from, std::size_t bytes, void* stream) {
  return later(stream, [=] { std::memcpy(to, from, bytes); });
}
int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes, void* stream) {
  return cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}
int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes, void* stream) {
  return cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}
int cuMemsetD2D8Async(char* to, std::size_t pitch, unsigned char value, std::size_t width,
                      std::size_t height, void* stream) {
  return later(stream, [=] {
    for (std::size_t row = 0; row < height; ++row) std::memset(to + (row * pitch), value, width);
  });
}

int cuStreamCreate(void** stream, unsigned /*flags*/) {
  return in_context([&] { *stream = new char; });
}
int cuStreamDestroy_v2(void* /*stream*/) {
  return 0;
}
int cuStreamSynchronize(void* stream) {
  return in_context([&] { fake_synchronize(stream); });
}
int cuStreamIsCapturing(void* /*stream*/, int* status) {
  return in_context([&] { *status = 0; });
}
int cuStreamWaitEvent(void* stream, const LazyEvent* event, unsigned /*flags*/) {
  return later(stream, [now = *event] { now.wait(); });
}

int cuEventCreate(LazyEvent** event, unsigned /*flags*/) {
  return in_context([&] { *event = new LazyEvent; });
}
int cuEventDestroy_v2(LazyEvent* event) {
  return locked([&] { delete event; });
}
int cuEventRecord(LazyEvent* event, void* stream) {
  return in_context([&] { *event = {&streams[stream], streams[stream].end()}; });
}
int cuEventSynchronize(const LazyEvent* event) {
  return locked([&] { event->wait(); });
}
int cuEventQuery(const LazyEvent* event) {
  return cuEventSynchronize(event);
}

int cuModuleLoadDataEx(std::uintptr_t* module, const char* ptx, unsigned /*count*/,
                       int* /*options*/, void** /*values*/) {
  return in_context([&] { *module = std::stoull(ptx); });
}
int cuModuleUnload(void* /*module*/) {
  return 0;
}
int cuModuleGetFunction(cl_kernel* kernel, cl_program module, const char* name) {
  return in_context([&] { *kernel = pocl.clCreateKernel(module, name, nullptr); });
}
int cuLaunchKernel(cl_kernel kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                   unsigned x, unsigned y, unsigned z, unsigned /*shared_bytes*/, void* stream,
                   char** arguments, void** /*extra*/) {
  // The real driver reads their sizes off the PTX. Here, each is known to be on the heap.
  std::vector<std::string> values(pointers_of(kernel).size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i].assign(arguments[i], malloc_usable_size(arguments[i]));
  }
  return later(stream, [=] {
    run_on_pocl(kernel, {groups_x * x, groups_y * y, groups_z * z}, {x, y, z}, values);
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
