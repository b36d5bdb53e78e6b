// Why a device is missing, and whether those that are there work: `firth doctor`.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace firth {

enum class Severity : std::uint8_t {
  note,     ///< firth is not hindered, though other programs may be.
  problem,  ///< A device is missing or broken.
};

struct Finding {
  std::string code;  ///< A stable name for scripts, such as "no_loader"; docs/doctor.md lists them.
  Severity severity = Severity::problem;
  std::string message;
  std::string remedy;
};

/// A device that ran a kernel and gave the right answer.
struct DeviceCheck {
  std::string id;
  std::string name;
  double launch_seconds = 0;  ///< To launch a small kernel and wait for it: the median.

  /// Between pinned memory and a buffer.
  double upload_bytes_per_second = 0;
  double download_bytes_per_second = 0;
};

struct Diagnosis {
  std::vector<Finding> findings;
  std::vector<DeviceCheck> devices;
};

struct DiagnoseOptions {
  /// How long one driver may take to list its devices, or one device to run its check.
  std::chrono::milliseconds patience = std::chrono::seconds(30);
};

/// Examines the system, then tries each driver and device in a forked child, so that a crash or a
/// hang is only a finding. (On Windows they are tried in this process.) It changes no setting.
///
/// Call it before starting threads. Throws InvalidArgument if this process has used OpenCL already.
[[nodiscard]] Diagnosis diagnose(const DiagnoseOptions& options = {});

/// The quick part of diagnose(), for any time: what stood in the way of devices(), and the GPUs on
/// the system that it lacks.
[[nodiscard]] std::vector<Finding> explain_missing_devices();

}  // namespace firth
