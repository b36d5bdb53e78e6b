#include "opencl/verdicts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "base/hash.hpp"
#include "base/os/program.hpp"
#include "firth/version.hpp"
#include "opencl/finding_json.hpp"
#include "opencl/folder.hpp"

namespace firth::opencl {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, findings, drivers, expiry)

namespace {

constexpr std::chrono::seconds life_of_a_failure = std::chrono::hours(24);
constexpr std::chrono::seconds life_of_being_busy = std::chrono::minutes(1);

struct KeptVerdicts {
  std::mutex mutex;
  std::map<std::string, Verdict> by_key;
};

// Never destroyed, since a thread may be opening a GPU while the process ends.
KeptVerdicts& in_memory() {
  static KeptVerdicts& kept = *std::make_unique<KeptVerdicts>().release();
  return kept;
}

std::int64_t seconds_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::seconds>(now).count();
}

bool holds_still(const Verdict& verdict) {
  return verdict.expiry == 0 || seconds_now() < verdict.expiry;
}

std::string file_stamp(const std::filesystem::path& file) {
  std::error_code error;
  const std::uintmax_t size = file_size(file, error);
  if (error) return {};
  return fmt::format(" {} {}", size, last_write_time(file, error).time_since_epoch().count());
}

// A library in one of the system's own folders has only its name here.
std::string search_stamp(const DriverSearch& search) {
  const std::vector<std::filesystem::path> folders = folders_in("LD_LIBRARY_PATH");
  std::string stamp(version());
  for (const DriverSource& source : search.sources) {
    stamp += '\n' + source.library + file_stamp(source.library);
    for (const std::filesystem::path& folder : folders)
      stamp += file_stamp(folder / source.library);
  }
  return stamp;
}

std::string hashed_key(std::string_view kind, const std::string& text) {
  return fmt::format("{}-{:016x}", kind, hash_values(kind, text));
}

std::optional<Verdict> stored_verdict(const std::string& key) {
  const auto folder = cache_folder();
  if (!folder) return std::nullopt;
  try {
    return Json::parse(read_whole(*folder / "verdicts" / key).value_or("")).get<Verdict>();
  } catch (const Json::exception&) {
    return std::nullopt;  // It is missing or damaged.
  }
}

}  // namespace

std::string verdict_key(const DriverSearch& search) {
  return hashed_key("drivers", search_stamp(search) + os::installation_stamp());
}

std::string verdict_key(const DriverSearch& search, const DeviceInfo& device) {
  return hashed_key("device",
                    fmt::format("{}\n{}\n{}\n{}\n{}", search_stamp(search), device.id, device.name,
                                device.platform.version, device.driver_version));
}

std::optional<Verdict> find_verdict(const std::string& key) {
  if (auto stored = stored_verdict(key); stored && holds_still(*stored)) return stored;
  const std::scoped_lock lock(in_memory().mutex);
  const auto kept = in_memory().by_key.find(key);
  if (kept == in_memory().by_key.end() || !holds_still(kept->second)) return std::nullopt;
  return kept->second;
}

void keep_verdict(const std::string& key, Verdict verdict) {
  if (!verdict.findings.empty()) {
    const bool is_busy = verdict.findings.front().code == "device_busy";
    verdict.expiry = seconds_now() + (is_busy ? life_of_being_busy : life_of_a_failure).count();
  }
  if (const auto folder = cache_folder()) {
    replace_whole(*folder / "verdicts" / key, json_line(verdict));
  }
  const std::scoped_lock lock(in_memory().mutex);
  in_memory().by_key[key] = std::move(verdict);
}

std::string kept_verdicts() {
  const std::scoped_lock lock(in_memory().mutex);
  return json_line(in_memory().by_key);
}

void adopt_verdicts(const std::string& line) {
  const auto verdicts = Json::parse(line).get<std::map<std::string, Verdict>>();
  const std::scoped_lock lock(in_memory().mutex);
  for (const auto& [key, verdict] : verdicts) in_memory().by_key[key] = verdict;
}

}  // namespace firth::opencl
