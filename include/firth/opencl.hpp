// The OpenCL runtime, whole. docs/opencl.md is its manual.
//
//   firth::Context context(firth::select_device("opencl"));
//   auto add_one = context.build_file("add_one.cl").kernel("add_one");
//   auto x = context.upload(values);
//   add_one(firth::Range{x.size()}, x, x);
//   values = x.download();
//
// Copies of a Device, Context, Queue, Event, Buffer, Program or Kernel are cheap and stand for the
// same object, which lives until the last of them goes. Any of them may be used by several threads
// at once. In a process forked after OpenCL was first used, they throw DeviceError.
#pragma once

#include "firth/opencl/buffer.hpp"   // IWYU pragma: export
#include "firth/opencl/context.hpp"  // IWYU pragma: export
#include "firth/opencl/device.hpp"   // IWYU pragma: export
#include "firth/opencl/doctor.hpp"   // IWYU pragma: export
#include "firth/opencl/error.hpp"    // IWYU pragma: export
#include "firth/opencl/event.hpp"    // IWYU pragma: export
#include "firth/opencl/kernel.hpp"   // IWYU pragma: export
#include "firth/opencl/program.hpp"  // IWYU pragma: export
#include "firth/opencl/queue.hpp"    // IWYU pragma: export
