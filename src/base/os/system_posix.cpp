#include "base/os/system.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string_view>
#include <thread>

namespace firth::os {
namespace {

// The number that follows the word `key` in a file, or with no key the file's first word.
std::optional<std::uint64_t> read_number(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && word != key;) {
    if (!(file >> word)) return std::nullopt;
  }
  std::uint64_t number = 0;
  if (!(file >> number)) return std::nullopt;
  return number;
}

}  // namespace

std::size_t usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

std::uint64_t available_memory() {
  std::uint64_t bytes = std::numeric_limits<std::uint64_t>::max();
  if (const auto kibibytes = read_number("/proc/meminfo", "MemAvailable:")) {
    bytes = *kibibytes * 1024;
  }
  if (const auto limit = read_number("/sys/fs/cgroup/memory.max")) {
    // Cached files count towards the limit too, but give way.
    const std::uint64_t used = read_number("/sys/fs/cgroup/memory.stat", "anon").value_or(0);
    bytes = std::min(bytes, *limit - std::min(*limit, used));
  }
  return bytes;
}

std::uint64_t process_id() noexcept {
  return getpid();
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): firth never sets one.
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace firth::os
