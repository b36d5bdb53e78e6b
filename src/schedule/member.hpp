#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <string>

#include "schedule/roster.hpp"

namespace firth::schedule {

/// What a layer keeps for one open device. Destroying it closes the device.
class Member {
 public:
  Member() = default;
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  virtual ~Member() = default;

  /// For people.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Whether it holds something that the others cannot go on without.
  [[nodiscard]] virtual bool is_essential() const noexcept { return false; }
};

/// Opens a device and makes it ready for work. It calls `go_on` as soon as the device is open, and
/// between any slow steps after that, and gives up, returning null, if the answer is false.
using Opener = std::function<std::unique_ptr<Member>(const Target& target,
                                                     const std::function<bool()>& go_on)>;

/// A device that has been opened, or that failed to open.
struct Recruit {
  Target target;
  std::unique_ptr<Member> member;
  std::exception_ptr fault;
  double open_seconds = 0;
  double prepare_seconds = 0;
};

}  // namespace firth::schedule
