// Makes a real OpenCL driver fail at a chosen call, and counts what is held of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>

#include "firth/opencl/device.hpp"

namespace firth::test {

struct Fault {
  enum class Span : std::uint8_t {
    one_call,
    for_good,  ///< Every later call in the same context fails too, as when a GPU is lost.
  };

  std::size_t call = 0;  ///< How many calls succeed first.
  Span span = Span::one_call;
  std::string function{};  ///< If given, only calls of this function count.
};

/// What happened while a Fault was set.
struct FaultReport {
  Fault fault;
  std::string function;      ///< The first that failed; empty if there were too few calls.
  std::size_t calls = 0;     ///< That could have failed.
  std::size_t builds = 0;    ///< Calls of clBuildProgram.
  std::ptrdiff_t leaks = 0;  ///< References and mappings that were taken, less those given back.
  std::size_t uploaded_bytes = 0;
  std::size_t downloaded_bytes = 0;

  [[nodiscard]] bool hit() const noexcept { return !function.empty(); }

  /// Whether the function is one that finds devices or asks about them.
  [[nodiscard]] bool is_listing() const noexcept;

  /// Whether the device's work cannot have gone on. It can without some queries and clean-ups, and
  /// without a cached binary.
  [[nodiscard]] bool is_fatal() const noexcept;

  friend std::ostream& operator<<(std::ostream& stream, const FaultReport& report);
};

/// The driver of a device, with every function that firth calls watched. Only one may exist at a
/// time, and only while it is in run() is the driver changed.
///
/// A read that fails leaves rubbish in host memory, and a wait that fails has not waited. Retaining
/// and releasing never fail, since no caller could do anything about it. Contexts and built
/// programs are kept from run to run, unseen, which makes thousands of runs affordable.
class FaultyDriver {
 public:
  explicit FaultyDriver(const Device& device);
  FaultyDriver(const FaultyDriver&) = delete;
  FaultyDriver& operator=(const FaultyDriver&) = delete;
  ~FaultyDriver();

  /// Calls `work` with `fault` set. If it hangs, the process ends, naming the failed function.
  FaultReport run(const Fault& fault, const std::function<void()>& work) const;

  /// Within run(): what has happened up to now.
  [[nodiscard]] static FaultReport so_far();

  /// Runs `work` with a Fault of each span at each call in turn, until the test has failed, and
  /// expects no leak. Returns the number of runs in which the fault was hit.
  std::size_t sweep(const std::function<void()>& work) const;

 private:
  Device device_;
};

/// Calls `work`, and returns whether it threw an error that a device can be blamed for.
[[nodiscard]] bool ends_in_device_error(const std::function<void()>& work);

/// A Fault that never happens.
inline const Fault no_fault{.call = SIZE_MAX};

/// `device`, claiming to have only this much memory and so large a buffer.
[[nodiscard]] Device with_memory(const Device& device, std::uint64_t global_memory,
                                 std::uint64_t max_allocation);

}  // namespace firth::test
