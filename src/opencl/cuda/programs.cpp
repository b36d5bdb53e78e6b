// Programs and kernels. Each has a twin in NVIDIA's OpenCL, which compiles it and describes it.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "firth/error.hpp"
#include "opencl/cuda/objects.hpp"
#include "opencl/cuda/ptx.hpp"

namespace firth::opencl::cuda {
namespace {

constexpr std::size_t usual_group_size = 256;

struct Module : Object {
  Module(Gpu* on, cl_program compiled) : Object(on), twin(compiled) {}
  ~Module() {
    if (module == nullptr) return;
    driver().synchronize_context();
    driver().unload_module(module);
  }

  detail::Handle<_cl_program> twin;
  std::string ptx;
  void* module = nullptr;
};

struct Function : Object {
  using Object::Object;

  detail::Handle<_cl_program> module;
  detail::Handle<_cl_kernel> twin;
  void* function = nullptr;
  std::vector<bool> takes_buffer;
  std::vector<std::vector<std::byte>> values;
  std::vector<void*> arguments;  // Where each of the values is.
};

cl_program twin_of(cl_program program) noexcept {
  return object_of<Module>(program).twin.get();
}

cl_kernel twin_of(cl_kernel kernel) noexcept {
  return object_of<Function>(kernel).twin.get();
}

cl_device_id compiler_of(const void* handle) noexcept {
  return object_of<Object>(handle).gpu->compiler.device().native();
}

cl_program wrap_program(Gpu& gpu, cl_program twin) {
  return twin == nullptr ? nullptr : created<cl_program>(std::make_unique<Module>(&gpu, twin));
}

std::string read_ptx(cl_program program) {
  const DriverCall call;
  const auto get = required(api(program, call).clGetProgramInfo, "clGetProgramInfo");
  std::string ptx(*query<std::size_t>(get, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* start = ptx.data();
  get(program, CL_PROGRAM_BINARIES, sizeof start, static_cast<void*>(&start), nullptr);
  return ptx;
}

// The limit applies to the step from PTX to machine code, so CUDA must be told it too.
std::uintptr_t most_registers(std::string_view flags) {
  constexpr std::string_view option = "-cl-nv-maxrregcount=";
  std::uintptr_t count = 0;
  if (const std::size_t at = flags.find(option); at != std::string_view::npos) {
    std::from_chars(flags.data() + at + option.size(), flags.data() + flags.size(), count);
  }
  return count;
}

void load_into_cuda(Module& program, std::string_view flags) {
  program.ptx = ptx_for_cuda(read_ptx(program.twin.get()));
  std::array<char, 2048> log{};
  const std::uintptr_t registers = most_registers(flags);
  std::array options{5, 6, 0};  // The log of errors, its size, and the most registers.
  std::array<void*, 3> values{log.data(), reinterpret_cast<void*>(log.size() - 1),
                              reinterpret_cast<void*>(registers)};
  const InContext current(program.gpu->context);
  const int code = driver().load_module(&program.module, program.ptx.c_str(),
                                        registers == 0 ? 2 : 3, options.data(), values.data());
  require(code, std::string(trim("load a program " + std::string(log.data()))).c_str());
}

cl_kernel create_function(cl_program handle, const char* name, cl_int* code) {
  const auto& program = object_of<Module>(handle);
  auto kernel = std::make_unique<Function>(program.gpu);
  kernel->module = detail::Handle<_cl_program>::share(handle);
  kernel->twin = detail::Handle(api(twin_of(handle)).clCreateKernel(twin_of(handle), name, code));
  if (*code != CL_SUCCESS) return nullptr;
  kernel->takes_buffer = buffer_parameters(program.ptx, name);
  kernel->values.resize(kernel->takes_buffer.size());
  kernel->arguments.resize(kernel->takes_buffer.size());
  const InContext current(program.gpu->context);
  require(driver().get_function(&kernel->function, program.module, name), "find a kernel");
  return created<cl_kernel>(std::move(kernel));
}

cl_int set_function_argument(cl_kernel handle, cl_uint index, std::size_t size, const void* value) {
  auto& kernel = object_of<Function>(handle);
  if (index >= kernel.values.size()) return CL_INVALID_ARG_INDEX;
  Address address = 0;
  if (kernel.takes_buffer[index]) {
    const _cl_mem* const buffer = *static_cast<const cl_mem*>(value);
    if (buffer != nullptr) address = object_of<Allocation>(buffer).address;
    value = &address;
    size = sizeof address;
  }
  const std::span bytes(static_cast<const std::byte*>(value), size);
  kernel.values[index].assign(bytes.begin(), bytes.end());
  kernel.arguments[index] = kernel.values[index].data();
  return CL_SUCCESS;
}

cl_int launch_function(cl_command_queue handle, cl_kernel function, cl_uint dimensions,
                       const std::size_t* offset, const std::size_t* global,
                       const std::size_t* group, cl_uint count, const cl_event* after,
                       cl_event* event) {
  if (offset != nullptr) return CL_INVALID_GLOBAL_OFFSET;
  std::array<unsigned, 3> items{1, 1, 1};
  std::array<unsigned, 3> groups{1, 1, 1};
  for (cl_uint i = 0; i < dimensions; ++i) {
    const std::size_t size =
        group != nullptr ? group[i] : std::gcd(global[i], i == 0 ? usual_group_size : 1);
    if (global[i] / size > (i == 0 ? INT32_MAX : UINT16_MAX)) return CL_INVALID_GLOBAL_WORK_SIZE;
    items[i] = static_cast<unsigned>(size);
    groups[i] = static_cast<unsigned>(global[i] / size);
  }
  auto& queue = object_of<CommandQueue>(handle);
  auto& kernel = object_of<Function>(function);
  const InContext current(queue.gpu->context);
  require(driver().launch(kernel.function, groups[0], groups[1], groups[2], items[0], items[1],
                          items[2], 0, queue.stream_after(count, after), kernel.arguments.data(),
                          nullptr),
          "launch a kernel");
  return queue.mark(event);
}

void add_kernels(Api& table) {
  table.clRetainKernel = retain_object;
  table.clReleaseKernel = release_object<Function>;
  table.clCreateKernel = create_function;
  table.clSetKernelArg = set_function_argument;
  table.clEnqueueNDRangeKernel = launch_function;
  table.clGetKernelInfo = [](cl_kernel kernel, auto... rest) {
    return api(twin_of(kernel)).clGetKernelInfo(twin_of(kernel), rest...);
  };
  table.clGetKernelArgInfo = [](cl_kernel kernel, auto... rest) {
    return api(twin_of(kernel)).clGetKernelArgInfo(twin_of(kernel), rest...);
  };
  table.clGetKernelWorkGroupInfo = [](cl_kernel kernel, cl_device_id, auto... rest) {
    cl_kernel twin = twin_of(kernel);
    return api(twin).clGetKernelWorkGroupInfo(twin, compiler_of(kernel), rest...);
  };
}

}  // namespace

void add_programs(Api& table) {
  table.clRetainProgram = retain_object;
  table.clReleaseProgram = release_object<Module>;
  table.clCreateProgramWithSource = [](cl_context context, auto... rest) {
    Gpu& gpu = object_of<Gpu>(context);
    cl_context twin = gpu.compiler.native();
    return wrap_program(gpu, api(twin).clCreateProgramWithSource(twin, rest...));
  };
  table.clCreateProgramWithBinary = [](cl_context context, cl_uint, const cl_device_id*,
                                       auto... rest) {
    Gpu& gpu = object_of<Gpu>(context);
    cl_context twin = gpu.compiler.native();
    cl_device_id device = compiler_of(context);
    return wrap_program(gpu, api(twin).clCreateProgramWithBinary(twin, 1, &device, rest...));
  };
  table.clBuildProgram = [](cl_program program, cl_uint, const cl_device_id*, const char* flags,
                            auto... rest) {
    cl_program twin = twin_of(program);
    const cl_int code = api(twin).clBuildProgram(twin, 0, nullptr, flags, rest...);
    if (code == CL_SUCCESS) load_into_cuda(object_of<Module>(program), flags);
    return code;
  };
  table.clGetProgramInfo = [](cl_program program, cl_program_info key, auto... to) {
    if (key == CL_PROGRAM_DEVICES) return answer(object_of<Module>(program).gpu, to...);
    return api(twin_of(program)).clGetProgramInfo(twin_of(program), key, to...);
  };
  table.clGetProgramBuildInfo = [](cl_program program, cl_device_id, auto... rest) {
    cl_program twin = twin_of(program);
    return api(twin).clGetProgramBuildInfo(twin, compiler_of(program), rest...);
  };
  add_kernels(table);
}

}  // namespace firth::opencl::cuda
