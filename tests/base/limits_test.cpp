#include "base/os/limits.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "opencl/sandbox.hpp"

namespace firth::os {
namespace {

using Limits = test::Sandbox;

TEST_F(Limits, TheTightestVersion2GroupAboveTheProcessCounts) {
  write("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
  write("proc/meminfo", "MemTotal: 8000 kB\nMemAvailable: 4000 kB\n");
  write("sys/fs/cgroup/slurm/cpu.max", "800000 100000\n");
  write("sys/fs/cgroup/slurm/job_7/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/slurm/job_7/step_0/cpu.max", "max 100000\n");
  EXPECT_EQ(core_quota(folder), 3U);
  EXPECT_EQ(memory_left(folder), 4'096'000U);

  write("sys/fs/cgroup/slurm/job_7/memory.max", "1000000\n");
  write("sys/fs/cgroup/slurm/job_7/memory.stat", "anon 300000\nfile 600000\n");
  EXPECT_EQ(memory_left(folder), 700'000U);
}

TEST_F(Limits, Version1GroupsCountToo) {
  write("proc/self/cgroup", "4:memory:/docker/a\n3:cpuset:/\n2:cpu,cpuacct:/docker/a\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(core_quota(folder), std::numeric_limits<std::size_t>::max());

  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/memory/docker/a/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/docker/a/memory.stat", "rss 1\ntotal_rss 1000\n");
  EXPECT_EQ(core_quota(folder), 1U);
  EXPECT_EQ(memory_left(folder), 4000U);
}

}  // namespace
}  // namespace firth::os
