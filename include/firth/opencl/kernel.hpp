#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>

#include "firth/opencl/argument.hpp"
#include "firth/opencl/device.hpp"
#include "firth/opencl/event.hpp"
#include "firth/opencl/queue.hpp"

namespace firth {

/// A size or position in one to three dimensions. The first varies fastest.
class Range {
 public:
  /// No dimensions: "not given".
  constexpr Range() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a count is a range of one dimension.
  constexpr Range(std::size_t x) noexcept : sizes_{x, 1, 1}, dimensions_(1) {}
  constexpr Range(std::size_t x, std::size_t y) noexcept : sizes_{x, y, 1}, dimensions_(2) {}
  constexpr Range(std::size_t x, std::size_t y, std::size_t z) noexcept
      : sizes_{x, y, z}, dimensions_(3) {}

  [[nodiscard]] constexpr std::size_t dimensions() const noexcept { return dimensions_; }

  /// Three numbers; those past dimensions() are 1.
  [[nodiscard]] constexpr const std::array<std::size_t, 3>& sizes() const noexcept {
    return sizes_;
  }

 private:
  std::array<std::size_t, 3> sizes_{1, 1, 1};
  std::size_t dimensions_ = 0;
};

/// Which work-items a call runs, and when.
struct Launch {
  Range global{};    ///< The number of work-items. If that is zero, nothing runs.
  Range group{};     ///< The work-group's size, which divides `global`. Else the driver chooses.
  Range offset{};    ///< What get_global_id() starts from.
  WaitList after{};  ///< What must be done first.
};

/// What the driver says of one kernel on one device.
struct KernelInfo {
  std::size_t max_group_size = 0;  ///< Sure to launch. NVIDIA's driver may launch larger groups.
  std::size_t preferred_group_multiple = 0;
  std::size_t local_memory = 0;  ///< In bytes, with the Local arguments of its latest call.
  Range required_group{};        ///< From reqd_work_group_size, in three dimensions; else in none.
};

class Kernel;

namespace detail {

struct KernelState;
struct Signature;

/// Kernel::submit(), for arguments whose number and types are known only at run time.
[[nodiscard]] Event submit(const Kernel& kernel, const Queue& queue, const Launch& launch,
                           std::span<const Argument> arguments);

/// The kernel's parameters, as firth/opencl/signature.hpp describes them.
[[nodiscard]] const Signature& signature_of(const Kernel& kernel);

}  // namespace detail

/// A kernel, called like a function. A call enqueues it and returns.
///
/// Arguments are checked against the kernel's parameters, and a mismatch is an InvalidArgument that
/// names the parameter. Numbers are not converted: `uint` takes std::uint32_t and `long` takes
/// std::int64_t. Vectors and structs are passed as any plain type of the same size.
class Kernel {
 public:
  /// No kernel: a place to assign one to.
  Kernel() = default;
  explicit Kernel(std::shared_ptr<detail::KernelState> state) noexcept;
  [[nodiscard]] _cl_kernel* native() const noexcept;

  [[nodiscard]] const std::string& name() const;

  /// On the context's first device, or on another of its devices.
  [[nodiscard]] KernelInfo info() const;
  [[nodiscard]] KernelInfo info(const Device& device) const;

  /// Runs on the context's first queue.
  template <class... Arguments>
  void operator()(Range global, const Arguments&... arguments) const {
    (*this)(first_queue(), Launch{.global = global}, arguments...);
  }

  template <class... Arguments>
  void operator()(const Launch& launch, const Arguments&... arguments) const {
    (*this)(first_queue(), launch, arguments...);
  }

  template <class... Arguments>
  void operator()(const Queue& queue, const Launch& launch, const Arguments&... arguments) const {
    enqueue(queue, launch, ArgumentList{detail::describe(arguments)...}, nullptr);
  }

  /// As a call, but also makes an event, which costs the driver a little.
  template <class... Arguments>
  [[nodiscard]] Event submit(const Queue& queue, const Launch& launch,
                             const Arguments&... arguments) const {
    return detail::submit(*this, queue, launch, ArgumentList{detail::describe(arguments)...});
  }

 private:
  using ArgumentList = std::initializer_list<detail::Argument>;
  friend Event detail::submit(const Kernel& kernel, const Queue& queue, const Launch& launch,
                              std::span<const detail::Argument> arguments);
  friend const detail::Signature& detail::signature_of(const Kernel& kernel);

  [[nodiscard]] detail::KernelState& state() const;
  [[nodiscard]] const Queue& first_queue() const;
  void enqueue(const Queue& queue, const Launch& launch,
               std::span<const detail::Argument> arguments, Event* event) const;

  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace firth
