// PoCL posing as a GPU, so that "auto" would use it. Tests copy this library, and each copy has the
// flaw that its file name says:
//
//   segfault  when it compiles an FFT       miscompile  gives an FFT a wrong constant
//   narrow    allows each kernel only 64 work-items in a group
//   onload    crashes as soon as it is loaded
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>

namespace {

constexpr std::size_t narrow_group = 64;

cl_icd_dispatch pocl;

bool has_flaw(std::string_view word) noexcept {
  Dl_info self{};
  dladdr(&pocl, &self);
  return std::strstr(std::strrchr(self.dli_fname, '/'), std::string(word).c_str()) != nullptr;
}

int crash() noexcept {
  signal(SIGSEGV, SIG_DFL);  // LLVM's handler would return.
  return raise(SIGSEGV);
}

[[maybe_unused]] const int loaded = has_flaw("onload") ? crash() : 0;

cl_int device_info(cl_device_id device, cl_device_info key, std::size_t room, void* out,
                   std::size_t* size) {
  const cl_int code = pocl.clGetDeviceInfo(device, key, room, out, size);
  if (key == CL_DEVICE_TYPE && out != nullptr)
    *static_cast<cl_device_type*>(out) = CL_DEVICE_TYPE_GPU;
  return code;
}

cl_program create_program(cl_context context, cl_uint /*count*/, const char** texts,
                          const std::size_t* sizes, cl_int* code) {
  std::string source(texts[0], sizes[0]);
  const std::size_t root_of_a_half = source.find("0.7071");
  if (root_of_a_half != std::string::npos && source.find("POINTS") != std::string::npos) {
    if (has_flaw("segfault")) crash();
    if (has_flaw("miscompile")) source[root_of_a_half + 2] = '6';
  }
  const char* text = source.c_str();
  return pocl.clCreateProgramWithSource(context, 1, &text, sizes, code);
}

cl_int group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info key,
                  std::size_t room, void* out, std::size_t* size) {
  const cl_int code = pocl.clGetKernelWorkGroupInfo(kernel, device, key, room, out, size);
  if (key == CL_KERNEL_WORK_GROUP_SIZE && out != nullptr)
    *static_cast<std::size_t*>(out) = narrow_group;
  return code;
}

void narrow_groups(cl_icd_dispatch& table) {
  table.clGetKernelWorkGroupInfo = group_info;
  table.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto dimensions, auto offset,
                                    auto global, auto group, auto... rest) {
    std::size_t items = 1;
    for (cl_uint i = 0; group != nullptr && i < dimensions; ++i) items *= group[i];
    return items > narrow_group ? CL_INVALID_WORK_GROUP_SIZE
                                : pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset,
                                                              global, group, rest...);
  };
}

// All of PoCL's objects point to one table, which is changed in place.
void take_over(cl_platform_id platform) {
  constexpr std::size_t used = offsetof(cl_icd_dispatch, clGetExtensionFunctionAddressForPlatform);
  cl_icd_dispatch& table = **reinterpret_cast<cl_icd_dispatch**>(platform);
  if (table.clGetDeviceInfo == device_info) return;
  const std::size_t within_page = reinterpret_cast<std::uintptr_t>(&table) % getpagesize();
  mprotect(reinterpret_cast<char*>(&table) - within_page, within_page + used,
           PROT_READ | PROT_WRITE);
  std::memcpy(&pocl, &table, used);
  table.clGetDeviceInfo = device_info;
  table.clCreateProgramWithSource = create_program;
  if (has_flaw("narrow")) narrow_groups(table);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): Khronos chose the name.
extern "C" cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id* platforms,
                                         cl_uint* num_platforms) {
  std::string library;
  std::ifstream("/etc/OpenCL/vendors/pocl.icd") >> library;
  const auto find = reinterpret_cast<void* (*)(const char*)>(
      dlsym(dlopen(library.c_str(), RTLD_LAZY), "clGetExtensionFunctionAddress"));
  const auto list = reinterpret_cast<cl_api_clGetPlatformIDs>(find("clIcdGetPlatformIDsKHR"));
  const cl_int code = list(num_entries, platforms, num_platforms);
  if (code == CL_SUCCESS && platforms != nullptr) take_over(platforms[0]);
  return code;
}
