// The changes that let CUDA load what NVIDIA's OpenCL compiles. tests/python/test_cuda.py runs
// them on a GPU.
#include "opencl/cuda/ptx.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "firth/error.hpp"

namespace firth::opencl::cuda {
namespace {

TEST(Ptx, LaunchRegistersBecomeThoseOfCuda) {
  EXPECT_EQ(ptx_for_cuda(".target sm_90 mov.b32 %r1, %envreg3; mov.b32 %r2, %envreg7;"),
            ".target sm_90 mov.b32 %r1, 0; mov.b32 %r2, %nctaid.y;");
}

TEST(Ptx, ConstantMemoryBecomesGlobalOnlyIfItIsPassed) {
  const std::string table = ".target sm_90 .const .b8 a.constant[4]; ld.const.f32 %f1, [%rd1];";
  EXPECT_EQ(ptx_for_cuda(table), table);
  EXPECT_EQ(
      ptx_for_cuda(table + " .ptr .const p"),
      ".target sm_90 .global .b8 a.constant[4]; ld.global.nc.f32 %f1, [%rd1]; .ptr .global p");
}

TEST(Ptx, PointersAreToldFromValuesOfTheirSize) {
  const std::string ptx =
      ".entry add_rows(.param .u32 x)\n"
      ".entry add(\n.param .align 8 .b8 a[80],\n.param .u64 .ptr .global .align 4 b,\n"
      ".param .u64 c\n)\n.reqntid 256, 1, 1\n"
      ".entry idle(\n)";
  EXPECT_EQ(buffer_parameters(ptx, "add"), (std::vector{false, true, false}));
  EXPECT_TRUE(buffer_parameters(ptx, "idle").empty());
}

TEST(Ptx, WhatIsNotKnownToWorkIsRefused) {
  EXPECT_THROW(std::ignore = ptx_for_cuda("\177ELF"), DeviceError);
  EXPECT_THROW(std::ignore = ptx_for_cuda(".target sm_90 mov.b32 %r1, %envreg10;"), DeviceError);
  EXPECT_THROW(std::ignore = buffer_parameters(".entry f(.param .u64 .ptr .shared p)", "f"),
               DeviceError);
}

}  // namespace
}  // namespace firth::opencl::cuda
