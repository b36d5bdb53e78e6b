// Buffers, queues, events and kernels, on a real device.
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <limits>
#include <numeric>
#include <thread>
#include <vector>

#include "firth/opencl.hpp"
#include "support/errors.hpp"
#include "support/test_device.hpp"

namespace firth::test {
namespace {

using Ints = std::vector<int>;

constexpr const char* running_source = R"(
  typedef float real;
  #define SAMPLE short
  typedef struct { int a, b, c; } Triple;

  kernel void add(global const int* in, global int* out, int amount) {
    out[get_global_id(0)] = in[get_global_id(0)] + amount;
  }
  kernel void positions(global int* out) {
    const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    const size_t i = x - get_global_offset(0), j = y - get_global_offset(1);
    const size_t k = z - get_global_offset(2);
    out[(k * get_global_size(1) + j) * get_global_size(0) + i] = 100 * z + 10 * y + x;
  }
  kernel void reverse_groups(global int* values, local int* scratch) {
    scratch[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
  }
  kernel void sum_of_kinds(global long* out, global const SAMPLE* samples, constant real* gains,
                           uint u, long l, ulong ul, real r, float2 pair, Triple triple) {
    *out = samples[0] + (long)gains[0] + u + l + ul + (long)r + (long)pair.y + triple.c;
  }
  kernel void is_null(global int* out, global int* maybe) { *out = maybe == 0; }
)";

struct Triple {
  int a, b, c;
  friend bool operator==(const Triple&, const Triple&) = default;
};

Ints counting(std::size_t count, int first = 0) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class Running : public testing::Test {
 protected:
  Context context{test_device()};
  Queue queue = context.queue();

  [[nodiscard]] Kernel kernel(std::string_view name) const {
    return context.build(running_source).kernel(name);
  }
};

TEST_F(Running, TransfersTouchOnlyTheirRange) {
  const auto buffer = context.upload(counting(8));
  buffer.upload(Ints{-1, -2}, 1);
  queue.fill(buffer, 4, 2, 9);
  queue.copy(buffer, 1, buffer, 7, 1);
  EXPECT_EQ(buffer.download(), (Ints{0, -1, -2, 3, 9, 9, 6, -1}));

  Ints part(3);
  queue.read(buffer, 2, part);
  EXPECT_EQ(part, (Ints{-2, 3, 9}));
  queue.write(buffer.as<std::byte>(), 4, as_bytes(std::span(part)));
  EXPECT_EQ(buffer.download(), (Ints{0, -2, 3, 9, 9, 9, 6, -1}));
}

TEST_F(Running, FillsWithElementsOfAnySize) {
  std::vector<Triple> expected(13, {7, 7, 7});
  const auto buffer = context.upload(expected);
  queue.fill(buffer, 1, 11, {1, 2, 3}).wait();
  std::fill_n(expected.begin() + 1, 11, Triple{1, 2, 3});
  EXPECT_EQ(buffer.download(), expected);
}

TEST_F(Running, RefusesRangesOutsideTheBuffer) {
  const auto buffer = context.allocate<int>(8);
  Ints values(4);
  EXPECT_TRUE(throws<InvalidArgument>([&] { buffer.upload(values, 5); },
                                      {"write 4 elements", "position 5", "buffer of 8"}));
  const std::size_t wraps_round = std::numeric_limits<std::size_t>::max() - 1;
  EXPECT_THROW(queue.read(buffer, wraps_round, values), InvalidArgument);
  EXPECT_THROW(queue.fill(buffer, 2, wraps_round, 0), InvalidArgument);
  EXPECT_THROW(queue.copy(buffer, 0, buffer, 6, 3), InvalidArgument);
  EXPECT_THROW(static_cast<void>(queue.map(buffer, 9, 0)), InvalidArgument);
}

TEST_F(Running, EmptyBuffersAndRangesAreAllowed) {
  const auto empty = context.upload(Ints{});
  empty.fill(1);
  EXPECT_EQ(empty.download(), Ints{});
  EXPECT_EQ(context.allocate_pinned<int>(0).size(), 0U);
  kernel("add").submit(queue, {.global = empty.size()}, empty, empty, 1).wait();

  const auto answer = context.allocate<int>(1);
  kernel("is_null")(Range{1}, answer, empty);
  EXPECT_EQ(answer.download(), Ints{1});
}

TEST_F(Running, ABufferPastTheCapIsOutOfMemory) {
  const std::size_t too_many = (context.device().info().max_allocation / sizeof(int)) + 1;
  for (const std::size_t count : {too_many, std::size_t{1} << 62U}) {
    EXPECT_TRUE(throws<OutOfMemory>([&] { return context.allocate<int>(count); },
                                    {context.device().name(), "largest"}));
  }
}

TEST_F(Running, MappingsShowAndChangeTheBuffer) {
  const auto buffer = context.upload(counting(6));
  {
    const Mapping<int> middle = queue.map(buffer, 2, 3);
    EXPECT_EQ(Ints(middle.begin(), middle.end()), (Ints{2, 3, 4}));
    middle[1] = -3;
  }
  EXPECT_EQ(buffer.download(), (Ints{0, 1, 2, -3, 4, 5}));
}

TEST_F(Running, SlicesAreBuffersToKernels) {
  const std::size_t step = context.device().info().slice_alignment / sizeof(int);
  const auto whole = context.upload(Ints(4 * step), Access::read_write);
  const auto third = whole.slice(step, 3 * step).slice(step, step);
  kernel("add")(Range{step}, third, third, 5);
  Ints expected(4 * step);
  std::fill_n(&expected[2 * step], step, 5);
  EXPECT_EQ(whole.download(), expected);
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { return whole.slice(1, 1); }, {"multiple of", "byte 4"}));
}

TEST_F(Running, EventsOrderWorkAcrossQueues) {
  constexpr std::size_t count = 1 << 14;
  const Queue up = context.make_queue();
  const Queue down = context.make_queue();
  const auto in = context.allocate<int>(count, Access::read_only);
  const auto out = context.allocate<int>(count, Access::write_only);
  const auto host = context.allocate_pinned<int>(count);
  const Kernel add = kernel("add");
  std::iota(host.begin(), host.end(), 0);

  Event read;
  for (int round = 0; round < 5; ++round) {
    const Event written = up.write_async(in, 0, host, read);
    const Event added = add.submit(queue, {.global = count, .after = {written, read}}, in, out, 2);
    read = down.read_async(out, 0, host, added);
  }
  read.wait_sleeping();
  EXPECT_TRUE(read.done());
  EXPECT_EQ(Ints(host.begin(), host.end()), counting(count, 10));
}

TEST_F(Running, EventsHaveTimesOnATimingQueue) {
  const auto x = context.upload(counting(1 << 14));
  const Kernel add = kernel("add");
  const Queue timed = context.make_queue({.timing = true});
  const EventTimes times = add.submit(timed, {.global = x.size()}, x, x, 1).times();
  EXPECT_LE(times.queued, times.started);
  EXPECT_GT(times.duration().count(), 0);
}

TEST_F(Running, RunsThreeDimensionsFromAnOffset) {
  const auto out = context.allocate<int>(8);
  kernel("positions")({.global = {2, 2, 2}, .group = {2, 1, 1}, .offset = {1, 3, 5}}, out);
  EXPECT_EQ(out.download(), (Ints{531, 532, 541, 542, 631, 632, 641, 642}));
}

TEST_F(Running, GivesEachGroupLocalMemory) {
  const auto values = context.upload(counting(8));
  const Kernel reverse = kernel("reverse_groups");
  reverse({.global = 8, .group = 4}, values, Local<int>{4});
  EXPECT_EQ(values.download(), (Ints{3, 2, 1, 0, 7, 6, 5, 4}));
  EXPECT_GE(reverse.info().max_group_size, 4U);
  EXPECT_TRUE(throws<InvalidArgument>([&] { reverse(Range{8}, values, Local<int>{1 << 28}); },
                                      {"`local int* scratch`", "local memory left"}));
}

TEST_F(Running, PassesTypedefsVectorsStructsAndRawBuffers) {
  const auto out = context.allocate<std::int64_t>(1);
  const auto samples = context.upload(std::array<std::int16_t, 1>{1});
  const auto gains = context.upload(std::array{2.0F});
  const Kernel sum = kernel("sum_of_kinds");
  const auto call = [&](const auto& gain_buffer, auto real, auto pair) {
    sum(Range{1}, out, samples.as<std::byte>(), gain_buffer, 4U, std::int64_t{1} << 40U,
        std::uint64_t{8}, real, pair, Triple{0, 0, 64});
  };
  const std::array pair{0.0F, 32.0F};
  call(gains, 16.0F, pair);
  EXPECT_EQ(out.download().at(0), (std::int64_t{1} << 40U) + 127);

  EXPECT_TRUE(throws<InvalidArgument>([&] { call(gains, 16.0, pair); }, {" r`", "of double"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { call(samples, 16.0F, pair); }, {"gains`", "of short"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { call(gains, 16.0F, 1.0); }, {"`float2 pair`"}));
}

TEST_F(Running, SeesThroughTypedefsOnlyWhereTheirMeaningIsCertain) {
  const Kernel store = context
                           .build(R"(
    #define WIDE long
    typedef WIDE wide;
    typedef NARROW narrow;
    #ifdef NEVER
    typedef float either;
    #else
    typedef int either;
    #endif
    kernel void store(global long* out, wide w, narrow n, either e) { *out = w + n + e; }
  )",
                                  {.flags = "-D NARROWER=int -D NARROW=short"})
                           .kernel("store");
  const auto out = context.allocate<std::int64_t>(1);
  store(Range{1}, out, std::int64_t{1}, std::int16_t{2}, 4);
  EXPECT_EQ(out.download().at(0), 7);
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { store(Range{1}, out, 1, std::int16_t{2}, 4); }, {" w`"}));
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { store(Range{1}, out, std::int64_t{1}, 2, 4); }, {" n`"}));
}

TEST_F(Running, RefusesWhatADriverWouldMisreadOrCrashOn) {
  enum class Count : int { one = 1 };
  const Program program = context.build(R"(
    #ifndef T
    #define T float
    #endif
    typedef T real;
    typedef struct { int a, b, c; } Triple;
    kernel void take(global float3* out, real r, Triple t, float f) { *out = r + t.a + f; }
    #ifdef __IMAGE_SUPPORT__
    kernel void look(read_only image2d_t image) {}
    #endif
  )",
                                        {.flags = "-D T=int"});
  const Kernel take = program.kernel("take");
  const auto out = context.allocate<float>(12);
  const auto refuses = [&](const char* name, const auto&... arguments) {
    return throws<InvalidArgument>([&] { take(Range{1}, arguments...); }, {name});
  };
  EXPECT_TRUE(refuses(" out`", out.as<std::array<float, 3>>(), 1, Triple{}, 1.0F));
  EXPECT_TRUE(refuses(" r`", out, 1.0F, Triple{}, 1.0F));
  EXPECT_TRUE(refuses(" t`", out, 1, 1, 1.0F));
  EXPECT_TRUE(refuses("8-byte type: the kernel's has 12", out, 1, std::array<int, 2>{}, 1.0F));
  EXPECT_TRUE(refuses(" f`", out, 1, Triple{}, Count::one));
  take(Range{1}, out, Count::one, Triple{2, 0, 0}, 4.0F);
  EXPECT_EQ(out.download().at(0), 7);
  if (program.kernel_names().size() == 1) return;
  EXPECT_TRUE(throws<InvalidArgument>([&] { program.kernel("look")(Range{1}, out); }, {"image`"}));
}

TEST_F(Running, ARequiredGroupSizeIsUsedOrNamed) {
  const Kernel count = context
                           .build(R"(
    kernel __attribute__((reqd_work_group_size(8, 1, 1)))
    void count(global int* out) { out[get_global_id(0)] = get_local_id(0); })")
                           .kernel("count");
  const auto out = context.allocate<int>(16);
  count(Range{16}, out);
  EXPECT_EQ(out.download().at(9), 1);
  EXPECT_TRUE(throws<InvalidArgument>([&] { count({.global = 16, .group = 4}, out); },
                                      {"requires groups of 8 x 1 x 1, not 4"}));
}

TEST_F(Running, AKernelThatDeclaresTooMuchLocalMemoryIsAnError) {
  const auto x = context.upload(counting(2));
  const auto run = [&] {
    context
        .build(R"(
      kernel void hoard(global int* x) {
        local int all[1 << 24];
        all[x[0]] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[0] = all[x[1]];
      })",
               {.cache = false})
        .kernel("hoard")(Range{1}, x);
    queue.finish();
  };
  EXPECT_THROW(run(), DeviceError);
}

TEST_F(Running, NamesTheParameterThatAnArgumentDoesNotSuit) {
  const auto x = context.upload(counting(4));
  const Kernel add = kernel("add");
  const Range four{4};
  EXPECT_TRUE(throws<InvalidArgument>([&] { add(four, x, x, 1.0F); },
                                      {"argument 3 of add", "`int amount`", "a value of float"}));
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { add(four, x, x, x.size()); }, {"`int amount`", "ulong"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { add(four, x, x, x); }, {"`int amount`", "a buffer"}));
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { add(four, x, 1, 1); }, {"`global int* out`", "a value"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { add(four, x.as<float>(), x, 1); },
                                      {"`global int* in`", "a buffer of float"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { add(four, Local<int>{4}, x, 1); }, {"in`", "local"}));
  EXPECT_TRUE(throws<InvalidArgument>(
      [&] { add(four, x, x); },
      {"add(global int* in, global int* out, int amount) takes 3 arguments, not 2"}));
  EXPECT_EQ(x.download(), counting(4));
}

TEST_F(Running, RefusesGroupsThatDoNotFit) {
  const Kernel add = kernel("add");
  const std::size_t too_large = 2 * context.device().info().max_group_size;
  const auto x = context.allocate<int>(too_large);
  EXPECT_TRUE(throws<InvalidArgument>([&] { add({.global = 10, .group = 4}, x, x, 1); },
                                      {"groups of 4 do not divide 10"}));
  EXPECT_THROW(add({.global = 4, .group = 0}, x, x, 1), InvalidArgument);
  EXPECT_THROW(add({.global = 4, .group = {2, 1}}, x, x, 1), InvalidArgument);
  EXPECT_TRUE(throws<OpenClError>(
      [&] { add({.global = too_large, .group = too_large}, x, x, 1); },
      {"clEnqueueNDRangeKernel of add", "CL_INVALID_WORK_", context.device().name(), "up to"}));
}

TEST_F(Running, RefusesObjectsOfAnotherContextAndEmptyOnes) {
  const Context other(context.device());
  const auto foreign = other.upload(counting(4));
  const auto x = context.upload(counting(4));
  const Kernel add = kernel("add");
  EXPECT_TRUE(throws<InvalidArgument>([&] { add(Range{4}, foreign, x, 1); }, {"another context"}));
  EXPECT_THROW(add(other.queue(), {.global = 4}, x, x, 1), InvalidArgument);
  EXPECT_THROW(queue.fill(foreign, 0, 4, 0), InvalidArgument);
  EXPECT_THROW(Kernel()(Range{4}), InvalidArgument);
  EXPECT_THROW(Queue().finish(), InvalidArgument);
}

template <class Values>
concept WrittenLater =
    requires(Queue queue, Buffer<int> to) { queue.write_async(to, 0, std::declval<Values>()); };
static_assert(WrittenLater<Ints&> && !WrittenLater<Ints>);

TEST_F(Running, AKernelAndItsBuffersOutliveTheirContextObject) {
  const auto [add, x] = [] {
    const Context brief(test_device());
    return std::pair(brief.build(running_source).kernel("add"), brief.upload(counting(4)));
  }();
  add(Range{4}, x, x, 3);
  EXPECT_EQ(x.download(), counting(4, 3));
}

TEST_F(Running, EightThreadsShareOneKernel) {
  constexpr int rounds = 500;
  const Kernel add = kernel("add");
  std::array<Ints, 8> results;
  {
    std::vector<std::jthread> threads;
    for (int t = 0; t < std::ssize(results); ++t) {
      threads.emplace_back([&, t] {
        const Queue own = t % 2 == 0 ? queue : context.make_queue();
        const auto x = context.upload(counting(64));
        for (int round = 0; round < rounds; ++round) add(own, {.global = x.size()}, x, x, t + 1);
        own.finish();
        results[t] = x.download();
      });
    }
  }
  for (int t = 0; t < std::ssize(results); ++t)
    EXPECT_EQ(results[t], counting(64, rounds * (t + 1)));
}

}  // namespace
}  // namespace firth::test
