// Where work runs, and why. docs/placement.md says how the choice is made.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace firth {

/// Where work may run.
struct Placement {
  /// "auto", "cpu" (native), "gpu" (the best one), "opencl" (the best OpenCL device of any type),
  /// "all", an id or unique part of a name from `firth devices`, or several of these with commas
  /// between. One that matches nothing is a DeviceError. Empty means FIRTH_DEVICE, or else "auto".
  std::string device{};

  /// The most host threads to work on, those that feed a GPU included. 0 means one for each core
  /// that the process's affinity and its container's quota allow. Over 1024 counts as 1024.
  std::size_t threads = 0;
};

/// One way to do a job. The text is for people to read.
struct Candidate {
  std::string devices;
  double predicted_seconds = 0;  ///< With start-up, for a device that was not open yet.
  bool chosen = false;
};

/// What one device did.
struct DeviceShare {
  std::string device;
  double share = 0;    ///< Of all the work so far, from 0 to 1.
  double seconds = 0;  ///< That it was busy; 0 for work that was only enqueued.
  bool failed = false;
};

struct Explanation {
  std::vector<Candidate> candidates;
  std::string reason;  ///< For the choice, as a sentence.
  std::vector<DeviceShare> shares;
};

}  // namespace firth
