#include "firth/split_kernel.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "opencl/sandbox.hpp"
#include "schedule/split/splitting.hpp"
#include "support/errors.hpp"

namespace firth::test {
namespace {

// Done twice, or at the wrong place, it gives another result.
constexpr const char* update_source = R"(
  kernel void update(global uint* x, global uint* y, constant uint* table, uint by) {
    const size_t i = get_global_id(0);
    x[i] = x[i] * by + table[i % 3];
    y[i] += (uint)i;
  })";

// Each row of the output is a hash of `span` rows of the input, in their order.
constexpr const char* window_source = R"(
  kernel void window(global const uint* in, global uint* out, uint width, uint span) {
    const size_t row = get_global_id(get_work_dim() - 1);
    const size_t column = get_work_dim() == 1 ? 0 : get_global_id(0);
    uint hash = 0;
    for (uint k = 0; k < span; ++k) hash = hash * 31 + in[(row + k) * width + column];
    out[row * width + column] = hash;
  })";

constexpr std::array<std::uint32_t, 3> update_table{100, 2000, 30000};

class Update {
 public:
  explicit Update(std::size_t count) : x_(distinct_numbers(count)), y_(count, 7) {}

  std::vector<DeviceShare> run(SplitKernel& update) {
    return update(x_.size(), split_in_out(x_), split_in_out(y_), whole(update_table), 5U);
  }

  /// The rows that were updated exactly once; none if another has been changed in any way.
  [[nodiscard]] std::optional<std::size_t> rows_updated() const {
    const Numbers old = distinct_numbers(x_.size());
    std::size_t rows = 0;
    for (std::size_t i = 0; i < old.size(); ++i) {
      if (x_[i] == (old[i] * 5) + update_table[i % 3] && y_[i] == 7 + i) {
        ++rows;
      } else if (x_[i] != old[i] || y_[i] != 7) {
        return std::nullopt;
      }
    }
    return rows;
  }

 private:
  Numbers x_;
  Numbers y_;
};

Numbers windows_of(const Numbers& in, std::size_t width, const Halo& halo) {
  const auto rows = static_cast<std::ptrdiff_t>(in.size() / width);
  const auto at = [&](std::ptrdiff_t row, std::size_t column) {
    while (halo.ends == Ends::wrap && row < 0) row += rows;
    while (halo.ends == Ends::wrap && row >= rows) row -= rows;
    if (halo.ends == Ends::edge) row = std::clamp<std::ptrdiff_t>(row, 0, rows - 1);
    return row < 0 || row >= rows ? 0 : in[(row * width) + column];
  };
  Numbers out(in.size());
  for (std::size_t i = 0; i < in.size(); ++i) {
    for (std::size_t k = 0; k <= halo.before + halo.after; ++k) {
      const auto row = static_cast<std::ptrdiff_t>((i / width) + k - halo.before);
      out[i] = (out[i] * 31) + at(row, i % width);
    }
  }
  return out;
}

std::uint32_t span_of(const Halo& halo) {
  return static_cast<std::uint32_t>(halo.before + 1 + halo.after);
}

double total_of(const std::vector<DeviceShare>& shares) {
  return std::accumulate(shares.begin(), shares.end(), 0.0,
                         [](double sum, const DeviceShare& each) { return sum + each.share; });
}

TEST_F(Splitting, EveryRowIsDoneOnceOnAllDevicesWithOneBuildEach) {
  const std::size_t count = devices().size();
  const FaultReport report = driver.run(no_fault, [&] {
    SplitKernel update(update_source, "update", {.build = {.cache = false}});
    for (const std::size_t rows : {0, 1, 63, 4095, 4096, 4099, 50'021}) {
      Update job(rows);
      const std::vector<DeviceShare> shares = job.run(update);
      EXPECT_EQ(job.rows_updated(), rows);
      EXPECT_EQ(shares.size(), count);
      EXPECT_NEAR(total_of(shares), rows == 0 ? 0 : 1, 1e-12);
    }
    EXPECT_TRUE(update.warnings().empty());
  });
  const auto on_this_driver = [&](const Device& each) {
    return each.info().platform.index == device.info().platform.index;
  };
  EXPECT_EQ(report.builds, std::ranges::count_if(devices(), on_this_driver));
  EXPECT_EQ(report.leaks, 0);
}

TEST_F(Splitting, SubDevicesShareTheWork) {
  if (device.info().max_sub_devices < 2) GTEST_SKIP() << device.name() << " cannot be divided";
  const std::vector<Device> parts = device.split(device.info().compute_units / 2);
  SplitKernel update(update_source, "update", {.devices = {parts[0], parts[1]}});
  Update job(50'021);
  const std::vector<DeviceShare> shares = job.run(update);
  EXPECT_EQ(job.rows_updated(), 50'021);
  ASSERT_EQ(shares.size(), 2U);
  EXPECT_NE(shares[1].device.find(parts[1].id()), std::string::npos);
  EXPECT_GT(shares[0].share, 0);
  EXPECT_GT(shares[0].seconds, 0);
  EXPECT_NEAR(total_of(shares), 1, 1e-12);
}

TEST_F(Splitting, HalosCrossTilesAndFollowTheRuleAtTheEnds) {
  SplitKernel window(window_source, "window", {.devices = {small(600), small(1000)}});
  for (const Ends ends : {Ends::zero, Ends::edge, Ends::wrap}) {
    for (const Halo halo : {Halo{0, 0, ends}, {2, 0, ends}, {0, 1, ends}, {7, 12, ends}}) {
      for (const std::size_t rows : {1, 5, 300, 4100}) {
        const Numbers in = distinct_numbers(rows);
        Numbers out(rows);
        window(rows, split_in(in, halo), split_out(out), 1U, span_of(halo));
        EXPECT_EQ(out, windows_of(in, 1, halo)) << rows << " rows, halo " << span_of(halo);
      }
    }
  }
  EXPECT_TRUE(window.warnings().empty());
}

TEST_F(Splitting, AnImageIsCutIntoRows) {
  constexpr std::uint32_t width = 12;
  const Halo halo{1, 2, Ends::edge};
  const Numbers in = distinct_numbers(std::size_t{width} * 90);
  for (const Range group : {Range(), Range(4, 3)}) {
    SplitKernel window(window_source, "window",
                       {.devices = {small(600), small(1000)}, .group = group});
    Numbers out(in.size());
    window({width, 90}, split_in(in, halo), split_out(out), width, span_of(halo));
    EXPECT_EQ(out, windows_of(in, width, halo));
    EXPECT_TRUE(window.warnings().empty());
  }
}

TEST_F(Splitting, InputsAreReadAsTheyWereThoughAnOutputOverlapsThem) {
  SplitKernel window(window_source, "window", {.devices = {small(200), small(300)}});
  for (const Halo halo : {Halo{}, Halo{3, 3, Ends::wrap}}) {
    for (const std::size_t shift : {0, 1}) {
      Numbers both = distinct_numbers(500 + shift);
      const std::span out = std::span(both).last(500);
      window(500, split_in(std::span(both).first(500), halo), split_out(out), 1U, span_of(halo));
      EXPECT_EQ(Numbers(out.begin(), out.end()), windows_of(distinct_numbers(500), 1, halo));
    }
  }
}

TEST_F(Splitting, TilesAreWholeGroupsWithLocalMemory) {
  SplitKernel reverse(R"(
    kernel void reverse(global uint* x, local uint* group) {
      group[get_local_id(0)] = x[get_global_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      x[get_global_id(0)] = group[get_local_size(0) - 1 - get_local_id(0)];
    })",
                      "reverse", {.devices = {small(100), small(300)}, .group = 10});
  Numbers x = distinct_numbers(1000);
  Numbers expected = x;
  for (auto group = expected.begin(); group != expected.end(); group += 10) {
    std::reverse(group, group + 10);
  }
  reverse(x.size(), split_in_out(x), Local<std::uint32_t>{10});
  EXPECT_EQ(x, expected);
  EXPECT_TRUE(throws<InvalidArgument>([&] { reverse(1001, x, Local<std::uint32_t>{10}); },
                                      {"10", "1,001"}));
}

TEST_F(Splitting, AnArrayPastTheLargestBufferIsTiled) {
  constexpr std::size_t row_length = 1 << 16;
  constexpr std::size_t rows = 1100;
  if (device.info().max_allocation >= rows * row_length * sizeof(std::uint32_t)) {
    GTEST_SKIP() << device.name() << " would hold it whole; on PoCL, set POCL_MEMORY_LIMIT=1";
  }
  SplitKernel mark(R"(
    kernel void mark(global uint* x) {
      x[get_global_id(0) * 65536 + 65535] += get_global_id(0);
    })",
                   "mark", {.devices = {device}});
  Numbers x(rows * row_length, 9);
  mark(rows, split_in_out(x));
  for (std::size_t row = 0; row < rows; ++row) {
    ASSERT_EQ(x[(row * row_length) + row_length - 1], 9 + row);
  }
  EXPECT_EQ(std::count(x.begin(), x.end(), 9U), x.size() - (rows - 1));
}

TEST_F(Splitting, TilesFitTheMemoryThatWholeArraysLeave) {
  const Fault count_launches{.call = no_fault.call, .function = "clEnqueueNDRangeKernel"};
  const FaultReport report = driver.run(count_launches, [&] {
    SplitKernel update(update_source, "update", {.devices = {with_memory(device, 812, 1 << 20)}});
    Update job(1000);
    job.run(update);
    EXPECT_EQ(job.rows_updated(), 1000U);
  });
  EXPECT_GE(report.calls, 10U);  // 8000 bytes, through 800.
}

TEST_F(Splitting, WrongArgumentsAreRefusedAndCostNoDevice) {
  SplitKernel window(window_source, "window", {.devices = {device, device}});
  const Numbers in = distinct_numbers(10);
  const std::vector<float> floats(10);
  Numbers out(10);
  const auto refuses = [&](std::initializer_list<std::string_view> words, auto... arguments) {
    return throws<InvalidArgument>([&] { window(arguments...); }, words);
  };
  EXPECT_TRUE(
      refuses({"argument 1", "10 elements", "3 rows"}, Range(3), split_in(in), out, 1U, 1U));
  EXPECT_TRUE(refuses({"10 elements", "0 rows"}, Range(0), split_in(in), out, 1U, 1U));
  EXPECT_TRUE(refuses({"work-items"}, Range(), split_in(in)));
  EXPECT_TRUE(refuses({"halo"}, Range(10), split_in(in, {.before = SIZE_MAX}), out, 1U, 1U));
  SplitKernel update(update_source, "update", {.devices = {device}});
  EXPECT_TRUE(throws<InvalidArgument>([&] { update(10, split_out(out), out, update_table, 1U); },
                                      {"1 and 2", "overlap"}));
  EXPECT_TRUE(refuses({"takes 4 arguments, not 2"}, Range(10), split_in(in), split_out(out)));
  EXPECT_TRUE(refuses({"argument 1", "float"}, Range(10), whole(floats), split_out(out), 1U, 1U));
  EXPECT_TRUE(refuses({"uint span"}, Range(10), split_in(in), split_out(out), 1U, 1.0F));
  EXPECT_EQ(out, Numbers(10));

  const std::vector<DeviceShare> shares = window(10, split_in(in), split_out(out), 1U, 1U);
  EXPECT_EQ(out, in);
  EXPECT_FALSE(shares[0].failed || shares[1].failed);
  EXPECT_TRUE(window.warnings().empty());
}

TEST_F(Splitting, ASourceThatNoDeviceAcceptsIsTheUsersError) {
  const SplitOptions two{.devices = {device, device}};
  EXPECT_TRUE(
      throws<BuildError>([&] { SplitKernel("kernel void k() { typo; }", "k", two); }, {"typo"}));
  EXPECT_TRUE(throws<InvalidArgument>([&] { SplitKernel(update_source, "updat", two); },
                                      {"\"updat\"", "update"}));
  EXPECT_TRUE(throws<FileError>([&] { return SplitKernel::from_file("absent.cl", "k", two); },
                                {"absent.cl"}));
}

TEST_F(Splitting, ADeviceTooSmallForAWholeArrayIsDroppedWithOneWarning) {
  SplitKernel update(update_source, "update", {.devices = {small(8), device}});
  for (int call = 0; call < 2; ++call) {
    Update job(1000);
    const std::vector<DeviceShare> shares = job.run(update);
    EXPECT_EQ(job.rows_updated(), 1000U);
    EXPECT_TRUE(shares[0].failed && !shares[1].failed);
    EXPECT_EQ(shares[1].share, 1);
    ASSERT_EQ(update.warnings().size(), 1U);
    EXPECT_NE(update.warnings()[0].find("its work was done elsewhere"), std::string::npos);
    EXPECT_NE(update.warnings()[0].find("in one buffer"), std::string::npos);
  }
  SplitKernel alone(update_source, "update", {.devices = {small(8)}});
  EXPECT_TRUE(throws<OutOfMemory>([&] { Update(1000).run(alone); }, {"in one buffer"}));
}

TEST_F(Splitting, TheRowsThatAFailedDeviceFinishedAreNotDoneAgain) {
  for (std::size_t call = 0; call < 20; ++call) {
    const Fault fault{.call = call, .function = "clEnqueueMapBuffer"};
    const FaultReport report = driver.run(fault, [&] {
      SplitKernel update(update_source, "update", {.devices = {small(24), small(24)}});
      Update job(120);
      EXPECT_NEAR(total_of(job.run(update)), 1, 1e-12);
      EXPECT_EQ(job.rows_updated(), 120U) << call;
      EXPECT_EQ(update.warnings().size(), 1U);
    });
    EXPECT_TRUE(report.hit());
  }
}

TEST_F(Splitting, AFailureAtEachCallOnTheOnlyDeviceIsACleanError) {
  const SplitOptions options{.devices = {small(40)}, .build = {.cache = false}};
  const auto work = [&] {
    Update job(9);
    const bool threw = ends_in_device_error([&] {
      SplitKernel update(update_source, "update", options);
      job.run(update);
      EXPECT_TRUE(update.warnings().empty());
    });
    const FaultReport report = FaultyDriver::so_far();
    EXPECT_TRUE(threw ? report.hit() : !report.is_fatal()) << report;
    EXPECT_TRUE(threw ? job.rows_updated().has_value() : job.rows_updated() == 9U) << report;
  };
  EXPECT_GT(driver.sweep(work), 100U);
}

TEST_F(Splitting, AFailureAtEachCallOnOneOfTwoDevicesIsMadeUpFor) {
  const auto work = [&] {
    SplitKernel update(update_source, "update", {.devices = {small(40), small(40)}});
    Update job(9);
    job.run(update);
    const FaultReport report = FaultyDriver::so_far();
    EXPECT_EQ(job.rows_updated(), 9U) << report;
    EXPECT_GE(update.warnings().size(), report.is_fatal() ? 1U : 0U) << report;
    EXPECT_LE(update.warnings().size(), report.hit() ? 1U : 0U) << report;
  };
  EXPECT_GT(driver.sweep(work), 50U);
}

using SplittingWithEmptyCache = Sandbox;

TEST_F(SplittingWithEmptyCache, SavesItsProgramButNoCosts) {
  {
    SplitKernel update(update_source, "update", {.devices = {test_device(), test_device()}});
    Update(50'021).run(update);
  }
  EXPECT_TRUE(exists(folder / "cache" / "programs"));
  EXPECT_FALSE(exists(folder / "cache" / "costs"));
}

}  // namespace
}  // namespace firth::test
