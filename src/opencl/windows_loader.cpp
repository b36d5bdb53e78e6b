#include "base/os/library.hpp"
#include "opencl/api.hpp"

namespace firth::opencl {
namespace {

Api read_exports(const os::Library& loader) {
  Api table{};
#define FIRTH_EXPORT(name) table.name = loader.find<decltype(table.name)>(#name)
  FIRTH_EXPORT(clBuildProgram);
  FIRTH_EXPORT(clCreateBuffer);
  FIRTH_EXPORT(clCreateCommandQueue);
  FIRTH_EXPORT(clCreateContext);
  FIRTH_EXPORT(clCreateKernel);
  FIRTH_EXPORT(clCreateProgramWithBinary);
  FIRTH_EXPORT(clCreateProgramWithSource);
  FIRTH_EXPORT(clCreateSubBuffer);
  FIRTH_EXPORT(clCreateSubDevices);
  FIRTH_EXPORT(clEnqueueBarrierWithWaitList);
  FIRTH_EXPORT(clEnqueueCopyBuffer);
  FIRTH_EXPORT(clEnqueueFillBuffer);
  FIRTH_EXPORT(clEnqueueMapBuffer);
  FIRTH_EXPORT(clEnqueueNDRangeKernel);
  FIRTH_EXPORT(clEnqueueReadBuffer);
  FIRTH_EXPORT(clEnqueueUnmapMemObject);
  FIRTH_EXPORT(clEnqueueWriteBuffer);
  FIRTH_EXPORT(clFinish);
  FIRTH_EXPORT(clFlush);
  FIRTH_EXPORT(clGetCommandQueueInfo);
  FIRTH_EXPORT(clGetContextInfo);
  FIRTH_EXPORT(clGetDeviceIDs);
  FIRTH_EXPORT(clGetDeviceInfo);
  FIRTH_EXPORT(clGetEventInfo);
  FIRTH_EXPORT(clGetEventProfilingInfo);
  FIRTH_EXPORT(clGetKernelArgInfo);
  FIRTH_EXPORT(clGetKernelInfo);
  FIRTH_EXPORT(clGetKernelWorkGroupInfo);
  FIRTH_EXPORT(clGetMemObjectInfo);
  FIRTH_EXPORT(clGetPlatformInfo);
  FIRTH_EXPORT(clGetProgramBuildInfo);
  FIRTH_EXPORT(clGetProgramInfo);
  FIRTH_EXPORT(clReleaseCommandQueue);
  FIRTH_EXPORT(clReleaseContext);
  FIRTH_EXPORT(clReleaseDevice);
  FIRTH_EXPORT(clReleaseEvent);
  FIRTH_EXPORT(clReleaseKernel);
  FIRTH_EXPORT(clReleaseMemObject);
  FIRTH_EXPORT(clReleaseProgram);
  FIRTH_EXPORT(clRetainCommandQueue);
  FIRTH_EXPORT(clRetainContext);
  FIRTH_EXPORT(clRetainDevice);
  FIRTH_EXPORT(clRetainEvent);
  FIRTH_EXPORT(clRetainKernel);
  FIRTH_EXPORT(clRetainMemObject);
  FIRTH_EXPORT(clRetainProgram);
  FIRTH_EXPORT(clSetKernelArg);
  FIRTH_EXPORT(clWaitForEvents);
#undef FIRTH_EXPORT
  return table;
}

}  // namespace

const Api& windows_loader_api() {
  static const Api table = read_exports(os::Library::load("OpenCL.dll"));
  return table;
}

}  // namespace firth::opencl
