// Tables of the functions that firth calls, for where a driver's own table cannot be used.
#include <atomic>
#include <memory>

#include "base/os/library.hpp"
#include "opencl/api.hpp"

namespace firth::opencl {
namespace {

template <class Find>
Api read_functions(const Find& find) {
  Api table{};
#define FIRTH_FIND(name) table.name = reinterpret_cast<decltype(table.name)>(find(#name))
  FIRTH_FIND(clBuildProgram);
  FIRTH_FIND(clCreateBuffer);
  FIRTH_FIND(clCreateCommandQueue);
  FIRTH_FIND(clCreateContext);
  FIRTH_FIND(clCreateKernel);
  FIRTH_FIND(clCreateProgramWithBinary);
  FIRTH_FIND(clCreateProgramWithSource);
  FIRTH_FIND(clCreateSubBuffer);
  FIRTH_FIND(clCreateSubDevices);
  FIRTH_FIND(clEnqueueBarrierWithWaitList);
  FIRTH_FIND(clEnqueueCopyBuffer);
  FIRTH_FIND(clEnqueueFillBuffer);
  FIRTH_FIND(clEnqueueMapBuffer);
  FIRTH_FIND(clEnqueueNDRangeKernel);
  FIRTH_FIND(clEnqueueReadBuffer);
  FIRTH_FIND(clEnqueueUnmapMemObject);
  FIRTH_FIND(clEnqueueWriteBuffer);
  FIRTH_FIND(clFinish);
  FIRTH_FIND(clFlush);
  FIRTH_FIND(clGetCommandQueueInfo);
  FIRTH_FIND(clGetContextInfo);
  FIRTH_FIND(clGetDeviceIDs);
  FIRTH_FIND(clGetDeviceInfo);
  FIRTH_FIND(clGetEventInfo);
  FIRTH_FIND(clGetEventProfilingInfo);
  FIRTH_FIND(clGetKernelArgInfo);
  FIRTH_FIND(clGetKernelInfo);
  FIRTH_FIND(clGetKernelWorkGroupInfo);
  FIRTH_FIND(clGetMemObjectInfo);
  FIRTH_FIND(clGetPlatformInfo);
  FIRTH_FIND(clGetProgramBuildInfo);
  FIRTH_FIND(clGetProgramInfo);
  FIRTH_FIND(clReleaseCommandQueue);
  FIRTH_FIND(clReleaseContext);
  FIRTH_FIND(clReleaseDevice);
  FIRTH_FIND(clReleaseEvent);
  FIRTH_FIND(clReleaseKernel);
  FIRTH_FIND(clReleaseMemObject);
  FIRTH_FIND(clReleaseProgram);
  FIRTH_FIND(clRetainCommandQueue);
  FIRTH_FIND(clRetainContext);
  FIRTH_FIND(clRetainDevice);
  FIRTH_FIND(clRetainEvent);
  FIRTH_FIND(clRetainKernel);
  FIRTH_FIND(clRetainMemObject);
  FIRTH_FIND(clRetainProgram);
  FIRTH_FIND(clSetKernelArg);
  FIRTH_FIND(clWaitForEvents);
#undef FIRTH_FIND
  return table;
}

// A list that only grows, so that calls read it with no lock, even during exit().
struct LearntTable {
  const Api* tagged;
  Api functions;
  const LearntTable* next;
};

std::atomic<const LearntTable*> learnt_tables{nullptr};

const LearntTable* find_learnt(const Api& tagged) noexcept {
  const LearntTable* table = learnt_tables;
  while (table != nullptr && table->tagged != &tagged) table = table->next;
  return table;
}

}  // namespace

const Api& loader_api() {
  static const Api table =
      read_functions([loader = os::Library::load(loader_name)](const char* name) {
        return loader.find<void*>(name);
      });
  return table;
}

// The driver's slot for a loader's data is left alone: a loader in this process may be using it.
void learn_functions(cl_platform_id platform, FindForPlatform find) {
  const Api& tagged = own_table(platform);
  if (find_learnt(tagged) != nullptr) return;
  const Api functions = read_functions([&](const char* name) { return find(platform, name); });
  learnt_tables =
      std::make_unique<LearntTable>(LearntTable{&tagged, functions, learnt_tables}).release();
}

const Api& functions_behind(const Api& tagged) noexcept {
  const LearntTable* const table = find_learnt(tagged);
  return table != nullptr ? table->functions : loader_api();
}

}  // namespace firth::opencl
