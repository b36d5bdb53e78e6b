// A kernel that was written for one device gives the same result on several.
#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include "schedule/split/kernel_source.hpp"
#include "schedule/split/splitting.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"
#include "textbook.cl.hpp"

namespace firth::test {
namespace {

using Floats = std::vector<float>;

// Small whole numbers, whose sums and products are exact.
Floats small_floats(std::size_t count) {
  Floats floats;
  for (const std::uint32_t number : distinct_numbers(count)) {
    floats.push_back(static_cast<float>(number % 17));
  }
  return floats;
}

// Which device does a row is a matter of timing, so `call` is repeated until each has done some.
void until_all_have_shared(const std::function<std::vector<DeviceShare>()>& call) {
  for (int attempt = 0; attempt < 500 && !testing::Test::HasFailure(); ++attempt) {
    const std::vector<DeviceShare> shares = call();
    if (std::ranges::count(shares, 0, &DeviceShare::share) == 0) return;
  }
  ADD_FAILURE() << "the call was never shared";
}

// Each attempt has a new kernel, which starts from small tiles.
template <class Call>
void on_one_device_and_on_two(const Device& device, const char* name, const Call& call) {
  for (const std::vector<Device>& devices : {std::vector{device}, {device, device}}) {
    until_all_have_shared([&] {
      SplitKernel kernel(kernels::textbook, name, {.devices = devices});
      return call(kernel);
    });
  }
}

TEST_F(Splitting, TextbookAdditionIsRight) {
  const Floats a = small_floats(100'003);
  Floats expected(a.size());
  std::ranges::transform(a, a, expected.begin(), std::plus());
  on_one_device_and_on_two(device, "add", [&](SplitKernel& add) {
    Floats sum(a.size());
    add(a.size(), split_in(a), split_in(a), split_out(sum));
    EXPECT_EQ(sum, expected);
    Floats in_place = a;
    const auto shares = add(a.size(), in_place, a, in_place);
    EXPECT_EQ(in_place, expected);
    return shares;
  });
}

TEST_F(Splitting, TextbookTransposeIsRight) {
  constexpr std::size_t width = 130;
  constexpr std::size_t height = 701;
  const Floats in = small_floats(width * height);
  Floats expected(in.size());
  for (std::size_t i = 0; i < in.size(); ++i) expected[(i % width * height) + (i / width)] = in[i];
  on_one_device_and_on_two(device, "transpose", [&](SplitKernel& transpose) {
    Floats out(in.size(), -1);
    const auto shares = transpose({width, height}, split_in(in), out);
    EXPECT_EQ(out, expected);
    return shares;
  });
}

TEST_F(Splitting, TextbookStencilIsRightAndKeepsWhatItDoesNotWrite) {
  constexpr int width = 100;
  constexpr int height = 500;
  const Floats in = small_floats(std::size_t{width} * height);
  Floats expected(in.size(), -1);
  for (int i = width; i < (height - 1) * width; ++i) {
    if (i % width == 0 || i % width == width - 1) continue;
    expected[i] = (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]) / 4;
  }
  on_one_device_and_on_two(device, "stencil", [&](SplitKernel& stencil) {
    Floats out(in.size(), -1);
    const auto shares = stencil({width + 28, height + 12}, in, out, width, height);
    EXPECT_EQ(out, expected);
    return shares;
  });
}

TEST_F(Splitting, TextbookMatrixProductIsRightWholeAndInParts) {
  constexpr int n = 96;
  const Floats a = small_floats(std::size_t{n} * n);
  const Floats b(a.rbegin(), a.rend());
  Floats expected(a.size());
  for (int i = 0; i < n * n; ++i) {
    for (int k = 0; k < n; ++k) expected[i] += a[(i / n * n) + k] * b[(k * n) + (i % n)];
  }
  on_one_device_and_on_two(device, "multiply", [&](SplitKernel& multiply) {
    Floats c(a.size());
    const auto shares = multiply({n, n}, a, b, c, n);
    EXPECT_EQ(c, expected);
    return shares;
  });

  SplitKernel in_parts(kernels::textbook, "multiply", {.devices = {small(40'000)}});
  Floats c(a.size());
  in_parts({n, n}, split_in(a), b, split_out(c), n);
  EXPECT_EQ(c, expected);
}

using Ids = std::array<std::uint32_t, 16>;

// The work-item functions are called only in an included file.
class WholeJobIds : public Splitting {
 protected:
  [[nodiscard]] SplitKernel build(const Range& group) const {
    folder.write("ids.h", std::string(R"(
      size_t place(void) {
        return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) +
               get_global_id(0);
      }
      void describe(global uint* ids) {
        for (uint d = 0; d < 3; ++d) {
          *ids++ = get_global_id(d);
          *ids++ = get_global_size(d);
          *ids++ = get_group_id(d);
          *ids++ = get_num_groups(d);
          *ids++ = get_global_offset(d);
        }
        *ids = get_work_dim();
      })"));
    const std::string source = R"(
      #include "ids.h"
      kernel void ids(global uint* const out);
      kernel void ids(global uint* const out) { describe(out + 16 * place()); })";
    return SplitKernel::from_file(folder.write("ids.cl", source), "ids",
                                  {.devices = {small(2000), small(3000)}, .group = group});
  }

  static std::vector<Ids> expected_ids(const Range& global, const Range& group) {
    const auto [width, height, depth] = global.sizes();
    std::vector<Ids> all(width * height * depth);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::array id{i % width, i / width % height, i / width / height};
      for (std::size_t d = 0; d < 3; ++d) {
        const std::size_t size = global.sizes()[d];
        const std::array values{id[d], size, id[d] / group.sizes()[d], size / group.sizes()[d]};
        std::ranges::transform(values, &all[i][5 * d],
                               [](std::size_t value) { return static_cast<std::uint32_t>(value); });
      }
      all[i].back() = static_cast<std::uint32_t>(global.dimensions());
    }
    return all;
  }

  ScratchFolder folder;
};

TEST_F(WholeJobIds, InOneTwoAndThreeDimensions) {
  const std::array<std::pair<Range, Range>, 3> jobs{
      {{300, 6}, {{4, 60}, {2, 3}}, {{4, 3, 40}, {2, 1, 2}}}};
  for (const auto& [global, group] : jobs) {
    const std::vector<Ids> expected = expected_ids(global, group);
    std::vector<Ids> ids(expected.size());
    build(group)(global, split_out(ids));
    EXPECT_EQ(ids, expected) << global.dimensions() << " dimensions";
  }
}

TEST_F(WholeJobIds, AreThoseOfOneGroupSizeWhereFirthChoosesIt) {
  constexpr std::size_t count = 4099 * 3;  // Of its factors, only 3 is as small as a group.
  std::vector<Ids> ids(count);
  build({})(count, split_out(ids));
  EXPECT_EQ(ids, expected_ids(count, 3));
}

TEST_F(Splitting, IdsPastThirtyOneBitsAreRight) {
  constexpr std::uint64_t rows = (std::uint64_t{5} << 32) + 6;
  const schedule::KernelSource source({.text = R"(
    kernel void last(global ulong* out) { out[0] = get_global_id(0); out[1] = get_global_size(0); })"},
                                      "last", {});
  const auto out = kept_open.allocate<std::uint64_t>(2);
  source.build(kept_open).kernel("last")(
      {.global = {1, 1, 1}, .offset = schedule::offsets_for(rows, rows - 1)}, out);
  EXPECT_EQ(out.download(), (std::vector{rows - 1, rows}));
}

TEST_F(Splitting, DevicesMayWriteDifferentBytesOfOneWord) {
  until_all_have_shared([&] {
    SplitKernel fill(R"(
      kernel void fill(global uchar* pairs, float4 values) {
        const size_t i = get_global_id(0), n = get_global_size(0) / 2;
        if (i < n) pairs[2 * i] = values.x; else pairs[2 * (i - n) + 1] = values.w;
      })",
                     "fill", {.devices = {device, device}});
    std::vector<std::uint8_t> pairs(100'000);
    auto shares = fill(pairs.size(), pairs, std::array<float, 4>{1, 0, 0, 2});
    EXPECT_EQ(std::ranges::count(pairs, 1), 50'000);
    EXPECT_EQ(std::ranges::count(pairs, 2), 50'000);
    return shares;
  });
}

// Small devices take many tiles, and every tile changes another byte of the same words.
TEST_F(Splitting, ChangesThatCannotBeMergedAreMadeAgainOnOneDevice) {
  SplitKernel mark(R"(
    kernel void mark(global uint* words, global uint* visits) {
      const size_t i = get_global_id(0);
      ((global uchar*)words)[i % 100 * 4 + i / 100] += 1;
      visits[i] += 1;
    })",
                   "mark", {.devices = {small(400), small(400)}});
  for (int call = 0; call < 2; ++call) {
    Numbers words(100, 0x05050505);
    Numbers visits(400, 7);
    const std::vector<DeviceShare> shares = mark(400, words, split_in_out(visits));
    EXPECT_EQ(words, Numbers(100, 0x06060606));
    EXPECT_EQ(visits, Numbers(400, 8));
    EXPECT_EQ(std::max(shares[0].share, shares[1].share), 1);
  }
}

constexpr const char* histogram_source = R"(
  kernel void histogram(global const uint* x, global uint* counts) {
    atomic_inc(&counts[x[get_global_id(0)] % 5]);
  })";

Numbers histogram_of(const Numbers& x) {
  Numbers counts(5);
  for (const std::uint32_t value : x) ++counts[value % 5];
  return counts;
}

TEST_F(Splitting, AtomicsOnAnUnmarkedArrayRunOnOneDevice) {
  SplitKernel histogram(histogram_source, "histogram", {.devices = {device, device}});
  const Numbers x = distinct_numbers(100'000);
  Numbers counts(5);
  const std::vector<DeviceShare> shares = histogram(x.size(), x, counts);
  EXPECT_EQ(counts, histogram_of(x));
  EXPECT_EQ(std::max(shares[0].share, shares[1].share), 1);
}

TEST_F(Splitting, ADeviceThatTakesOverChangesNothingTwice) {
  const Numbers x = distinct_numbers(120);
  for (std::size_t call = 0; call < 8; ++call) {
    const Fault fault{.call = call, .function = "clEnqueueMapBuffer"};
    driver.run(fault, [&] {
      SplitKernel histogram(histogram_source, "histogram", {.devices = {small(40), small(40)}});
      Numbers counts(5);
      histogram(x.size(), split_in(x), counts);
      EXPECT_EQ(counts, histogram_of(x)) << call;
      EXPECT_EQ(histogram.warnings().size(), 1U);
    });
    driver.run(fault, [&] {
      SplitKernel add(R"(
        kernel void add(global const uint2* x, global uchar* totals) {
          totals[get_global_size(0) - 1 - get_global_id(0)] += x[get_global_id(0)].y;
        })",
                      "add", {.devices = {small(120), small(120)}});
      std::vector<std::uint8_t> totals(x.size());
      const std::vector<std::array<std::uint32_t, 2>> ones(x.size(), {1, 1});
      add(x.size(), split_in(ones), totals);
      EXPECT_EQ(std::ranges::count(totals, 1), std::ssize(x)) << call;
      EXPECT_EQ(add.warnings().size(), 1U);
    });
  }
}

TEST_F(Splitting, ConstArraysAreNotCopiedBack) {
  SplitKernel spoil(R"(
    kernel void spoil(global const uint* by_parameter, global uint* by_argument, global uint* out) {
      const size_t i = get_global_id(0);
      out[i] = ((global uint*)by_parameter)[i]++ + by_argument[i]++;
    })",
                    "spoil", {.devices = {device}});
  Numbers first(10, 1);
  Numbers second(10, 2);
  Numbers out(10);
  spoil(10, first, std::as_const(second), out);
  EXPECT_EQ(first, Numbers(10, 1));
  EXPECT_EQ(second, Numbers(10, 2));
  EXPECT_EQ(out, Numbers(10, 3));
  EXPECT_TRUE(throws<InvalidArgument>([&] { spoil(10, split_out(first), second, out); },
                                      {"by_parameter", "split_out"}));
}

TEST_F(Splitting, AKernelThatAMacroDefinesIsRefusedOnlyArraysThatDoNotFit) {
  constexpr const char* source = R"(
    #define COUNTER(name) kernel void name(global uint* x)
    COUNTER(count) { x[get_global_id(0)] = get_global_id(0); })";
  Numbers x(100);
  Numbers expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  SplitKernel(source, "count", {.devices = {device, device}})(x.size(), split_out(x));
  EXPECT_EQ(x, expected);
  SplitKernel in_parts(source, "count", {.devices = {small(100)}});
  EXPECT_TRUE(throws<InvalidArgument>([&] { in_parts(x.size(), split_out(x)); }, {"macro"}));
}

}  // namespace
}  // namespace firth::test
