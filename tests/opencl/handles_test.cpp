// Who owns which handle, what failures are reported as, and what a warm call allocates.
#include <array>
#include <thread>
#include <vector>

#include "dsp/support/allocations.hpp"
#include "firth/opencl.hpp"
#include "opencl/api.hpp"
#include "sandbox.hpp"
#include "support/errors.hpp"
#include "support/test_device.hpp"

namespace firth::test {
namespace {

constexpr const char* scramble_source =
    "kernel void scramble(global int* x, int by) { x[get_global_id(0)] ^= by; }";

// Makes and uses one object of every kind below a program.
void use_everything(const Context& context, const Program& program) {
  const Queue queue = context.make_queue();
  const auto host = context.allocate_pinned<int>(4);
  const auto x = context.allocate<int>(4);
  const Event written = context.queue().write_async(x, 0, host);
  const Event ran = program.kernel("scramble").submit(queue, {.global = 4, .after = written}, x, 1);
  const std::vector<Event> more_than_fit_inline(6, ran);
  queue.read_async(x, 0, host, more_than_fit_inline).wait();
}

class OnFakeDriver : public Sandbox {
 protected:
  void SetUp() override {
    Sandbox::SetUp();
    const os::Library driver = install_driver("gpu");
    live_handles = driver.find<int (*)()>("fake_live_handles");
    make_fail = driver.find<void (*)(const char*, int)>("fake_fail");
  }

  static void one_round(const Device& device) {
    const Context context(device);
    use_everything(context, context.build(scramble_source, {.cache = false}));
  }

  int (*live_handles)() = nullptr;
  void (*make_fail)(const char* call, int code) = nullptr;
};

TEST_F(OnFakeDriver, TenThousandRoundsLeakNoHandle) {
  const Device device = select_device();
  {
    const Context context(device);
    EXPECT_EQ(live_handles(), 2);  // It and its queue.
  }
  for (int round = 0; round < 10'000; ++round) one_round(device);
  EXPECT_EQ(live_handles(), 0);
}

TEST_F(OnFakeDriver, EveryFailureNamesTheCallTheCodeAndTheDeviceAndLeaksNothing) {
  for (const char* call :
       {"clCreateContext", "clCreateCommandQueue", "clCreateProgramWithSource", "clBuildProgram",
        "clCreateKernel", "clCreateBuffer", "clEnqueueMapBuffer", "clEnqueueWriteBuffer",
        "clSetKernelArg", "clEnqueueNDRangeKernel", "clEnqueueReadBuffer", "command"}) {
    make_fail(call, CL_INVALID_OPERATION);
    EXPECT_TRUE(throws<OpenClError>([] { one_round(select_device()); },
                                    {call, "CL_INVALID_OPERATION (-59)", "Fake Card 9000"}));
    EXPECT_EQ(live_handles(), 0) << call;
  }
}

TEST_F(OnFakeDriver, ALogOfTheJoinedSourceGetsTheFileAndLineAsWritten) {
  const Context context(select_device());
  make_fail("clBuildProgram", CL_BUILD_PROGRAM_FAILURE);
  const auto build = [&](const std::string& part, const std::string& rest) {
    static_cast<void>(write("part.h", part));
    return context.build_file(write("main.cl", "\n#include \"part.h\"\n" + rest));
  };
  EXPECT_TRUE(throws<BuildError>([&] { return build("\n\noops\n", ""); }, {"part.h:3:1: error"}));
  EXPECT_TRUE(throws<BuildError>([&] { return build("\n\n", "\noops"); }, {"main.cl:4:1: error"}));
}

TEST_F(OnFakeDriver, MemoryThatFailsAtFirstUseIsOutOfMemory) {
  for (const char* call : {"clEnqueueWriteBuffer", "clEnqueueNDRangeKernel", "command"}) {
    make_fail(call, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    EXPECT_TRUE(throws<OutOfMemory>([] { one_round(select_device()); }, {call, "Fake Card 9000"}));
  }
}

TEST_F(OnFakeDriver, ArgumentsAreCountedEvenIfTheDriverCannotDescribeThem) {
  const Context context(select_device());
  const Kernel scramble = context.build(scramble_source).kernel("scramble");
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { scramble(Range{1}, 1); }, {"takes 2 arguments, not 1"}));
}

TEST(OnRealDriver, WarmCallsAllocateNothing) {
  if (!allocations()) GTEST_SKIP() << "this linker cannot count allocations";
  const Context context(test_device());
  const Kernel scramble = context.build(scramble_source).kernel("scramble");
  const Queue other = context.make_queue();
  const auto x = context.allocate<int>(4);
  std::array<int, 4> host{};

  scramble({.global = 4}, x, 1);  // PoCL compiles at the first launch.
  context.queue().finish();

  const auto before = allocations();
  const Event written = other.write_async(x, 0, host);
  scramble({.global = 4, .after = written}, x, 1);
  const Event ran = scramble.submit(context.queue(), {.global = 4, .after = {written, {}}}, x, 1);
  other.read_async(x, 0, host, {written, ran}).wait();
  other.read(x, 0, host);
  x.upload(host);
  EXPECT_EQ(allocations(), before);

  EXPECT_EQ(x.download().size(), 4U);
  EXPECT_GT(allocations(), before);
}

cl_uint references_to(const Context& context) {
  return opencl::query<cl_uint>(opencl::api(context.native()).clGetContextInfo, context.native(),
                                CL_CONTEXT_REFERENCE_COUNT)
      .value();
}

// In PoCL every queue, buffer and event holds a reference to its context.
TEST(OnRealDriver, TenThousandRoundsLeaveNoReferenceToTheContext) {
  const Context context(test_device());
  const Program program = context.build(scramble_source);
  use_everything(context, program);
  const cl_uint before = references_to(context);
  for (int round = 0; round < 10'000; ++round) use_everything(context, program);

  // The driver's own threads let go of the last command a moment after it ends.
  for (int tries = 0; tries < 1000 && references_to(context) > before; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_LE(references_to(context), before);
}

TEST(OnRealDriver, NativeHandlesGoInAndOut) {
  const Device device = test_device();
  const opencl::Api& cl = opencl::api(device.native());
  cl_device_id id = device.native();
  std::array values{1, 2, 3, 4};
  const char* source = scramble_source;

  cl_context raw_context = cl.clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
  cl_command_queue raw_queue = cl.clCreateCommandQueue(raw_context, id, 0, nullptr);
  cl_mem raw_buffer =
      cl.clCreateBuffer(raw_context, CL_MEM_COPY_HOST_PTR, sizeof values, values.data(), nullptr);
  cl_program raw_program = cl.clCreateProgramWithSource(raw_context, 1, &source, nullptr, nullptr);
  ASSERT_EQ(cl.clBuildProgram(raw_program, 0, nullptr, "", nullptr, nullptr), CL_SUCCESS);
  cl_kernel raw_kernel = cl.clCreateKernel(raw_program, "scramble", nullptr);
  cl_event raw_gate = cl.clCreateUserEvent(raw_context, nullptr);

  const Context context = Context::from_native(raw_context);
  const Queue queue = Queue::from_native(raw_queue);
  const Buffer<int> x = context.adopt(raw_buffer).as<int>();
  const Program program = context.adopt(raw_program);
  const Kernel scramble = context.adopt(raw_kernel);
  const Event gate = Event::from_native(raw_gate);
  EXPECT_THROW(static_cast<void>(Context(device).adopt(raw_buffer)), InvalidArgument);
  cl.clReleaseEvent(raw_gate);
  cl.clReleaseKernel(raw_kernel);
  cl.clReleaseProgram(raw_program);
  cl.clReleaseMemObject(raw_buffer);
  cl.clReleaseCommandQueue(raw_queue);
  cl.clReleaseContext(raw_context);

  EXPECT_EQ(context.device().id(), device.id());
  const Event ran = scramble.submit(queue, {.global = x.size(), .after = gate}, x, 8);
  EXPECT_FALSE(ran.done());
  cl.clSetUserEventStatus(gate.native(), CL_COMPLETE);
  program.kernel("scramble")(queue, {.global = x.size()}, x, 16);
  ASSERT_EQ(cl.clEnqueueReadBuffer(queue.native(), x.native(), CL_TRUE, 0, sizeof values,
                                   values.data(), 0, nullptr, nullptr),
            CL_SUCCESS);
  EXPECT_EQ(values, (std::array{25, 26, 27, 28}));
}

}  // namespace
}  // namespace firth::test
