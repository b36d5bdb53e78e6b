#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "firth/opencl/handle.hpp"

namespace firth {

/// The stages of one command, on its device's clock.
struct EventTimes {
  std::chrono::nanoseconds queued{};
  std::chrono::nanoseconds submitted{};
  std::chrono::nanoseconds started{};
  std::chrono::nanoseconds ended{};

  [[nodiscard]] std::chrono::nanoseconds duration() const noexcept { return ended - started; }
};

/// The completion of one command. A default Event stands for no command, and is always done.
class Event {
 public:
  Event() = default;
  explicit Event(detail::Handle<_cl_event> handle) noexcept : handle_(std::move(handle)) {}

  [[nodiscard]] static Event from_native(_cl_event* event) noexcept {
    return Event(detail::Handle<_cl_event>::share(event));
  }
  [[nodiscard]] _cl_event* native() const noexcept { return handle_.get(); }

  /// Blocks until the command has ended, and throws if it failed. Some drivers, NVIDIA's among
  /// them, keep a core busy meanwhile; wait_sleeping() does not.
  void wait() const;

  /// As wait(), but sleeps between looks. It leaves the core to others, and may be 0.2 ms late.
  void wait_sleeping() const;

  /// Whether the command has ended; throws if it failed. It starts the command if need be.
  [[nodiscard]] bool done() const;

  /// Waits, and then gives the times. The command's queue must have been made with `timing`.
  [[nodiscard]] EventTimes times() const;

 private:
  detail::Handle<_cl_event> handle_;
};

/// The events that a command must wait for, from any queues of its context: `event` or `{a, b}`.
/// Up to four take no allocation.
class WaitList {
 public:
  WaitList() = default;
  // NOLINTBEGIN(google-explicit-constructor): these are the ways to spell an argument.
  WaitList(const Event& event) { add(event); }
  WaitList(std::initializer_list<Event> events) : WaitList(std::span(events)) {}
  WaitList(const std::vector<Event>& events) : WaitList(std::span(events)) {}
  WaitList(std::span<const Event> events) {
    for (const Event& event : events) add(event);
  }
  // NOLINTEND(google-explicit-constructor)

  void add(const Event& event);

  /// Default events are left out.
  [[nodiscard]] std::span<const Event> events() const noexcept {
    return many_.empty() ? std::span(few_).first(few_count_) : std::span(many_);
  }

 private:
  std::array<Event, 4> few_;
  std::size_t few_count_ = 0;
  std::vector<Event> many_;
};

}  // namespace firth
