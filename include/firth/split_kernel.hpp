// Your own kernel, over host arrays, on all OpenCL devices at once. docs/kernels.md is the
// manual.
//
//   firth::SplitKernel scale(source, "scale");
//   scale(x.size(), x, y, 2.0F);
//
// A call's work-items are cut along their last dimension. One step along it is a *row* (in one
// dimension, a single work-item), and the run of rows that a device is handed is a *tile*. The
// kernel's ids, sizes and indices are those of the whole job.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "firth/opencl.hpp"  // IWYU pragma: export
#include "firth/placement.hpp"

namespace firth {

/// What a halo holds beyond the first and last rows of its array.
enum class Ends : std::uint8_t {
  zero,  ///< Bytes of zero.
  edge,  ///< The end row, repeated.
  wrap,  ///< The rows at the other end.
};

/// The rows that a kernel reads on either side of its own. Its row `i` is at `i + before`.
struct Halo {
  std::size_t before = 0;
  std::size_t after = 0;
  Ends ends = Ends::zero;
};

namespace detail {

/// One argument of a SplitKernel. It points into the caller's array or value.
struct HostArgument {
  enum class Role : std::uint8_t { value, whole, split };

  Role role;
  Argument argument;  ///< Of an array, only the type of its elements.
  std::size_t count = 0;
  const void* input = nullptr;
  void* output = nullptr;
  Halo halo{};
  bool may_be_value = false;  ///< As a std::array is, for a `float4`.
};

template <class T>
HostArgument host_array(HostArgument::Role role, const T* input, std::size_t count) noexcept {
  static_assert(DeviceValue<T>, "a kernel's arrays hold numbers or plain structs");
  return {role, {Argument::Kind::buffer, number_of<T>(), sizeof(T), 0, nullptr}, count, input};
}

template <class Given>
HostArgument host_argument(Given&& given) noexcept {
  using T = std::remove_cvref_t<Given>;
  if constexpr (std::is_same_v<T, HostArgument>) {
    return given;
  } else if constexpr (std::ranges::contiguous_range<T>) {
    HostArgument array = host_array(HostArgument::Role::whole, std::data(given), std::size(given));
    array.may_be_value = DeviceValue<T> && !std::ranges::view<T>;
    if constexpr (!std::is_const_v<std::remove_pointer_t<decltype(std::data(given))>>) {
      array.output = std::data(given);
    }
    return array;
  } else {
    static_assert(
        DeviceValue<T>,
        "a SplitKernel takes vectors, arrays, spans, Local<T>, numbers and plain structs: "
        "pass a bool as an int; a Buffer belongs to one context, and cannot be passed");
    return {HostArgument::Role::value, describe(given)};
  }
}

}  // namespace detail

// These mark a vector, array or span, within a call. They are quicker than an unmarked one, for a
// kernel that keeps to its own rows. A split one has equally many elements for each row of the
// call.

/// Each tile reads its own rows, and those of the halo.
template <class Values>
[[nodiscard]] detail::HostArgument split_in(const Values& values, Halo halo = {}) {
  auto array =
      detail::host_array(detail::HostArgument::Role::split, std::data(values), std::size(values));
  array.halo = halo;
  return array;
}

/// Each tile reads and may change its own rows.
template <class Values>
[[nodiscard]] detail::HostArgument split_in_out(Values&& values) {
  const std::span writable(std::forward<Values>(values));
  static_assert(!std::is_const_v<typename decltype(writable)::element_type>,
                "an array that a kernel writes cannot be const");
  auto array = split_in(writable);
  array.output = writable.data();
  return array;
}

/// Each tile writes every element of its own rows, which start undefined.
template <class Values>
[[nodiscard]] detail::HostArgument split_out(Values&& values) {
  auto array = split_in_out(std::forward<Values>(values));
  array.input = nullptr;
  return array;
}

/// Every tile may read all of it, and it is not copied back.
template <class Values>
[[nodiscard]] detail::HostArgument whole(const Values& values) {
  return detail::host_array(detail::HostArgument::Role::whole, std::data(values),
                            std::size(values));
}

struct SplitOptions {
  /// Of any platforms, sub-devices included. Empty means every device that is available.
  std::vector<Device> devices{};

  /// The work-group's size, if it matters to the kernel. It must divide every call's work-items,
  /// and tiles are then whole groups.
  Range group{};

  BuildOptions build{};
};

namespace schedule {
class KernelRunner;
}

/// A kernel that is built once for each of several devices, which then share the work of each call
/// by their measured speeds. It is for one thread at a time.
///
/// A device that fails where another succeeds is dropped for good, with one of warnings(), and its
/// work is done by the rest. If they all fail, that error is thrown.
class SplitKernel {
 public:
  /// Builds the kernel `name`, as Context::build() and build_file() do. Throws BuildError if no
  /// device accepts the source, and DeviceError if there is no device.
  SplitKernel(std::string_view source, std::string_view name, const SplitOptions& options = {});
  SplitKernel(const EmbeddedSource& source, std::string_view name,
              const SplitOptions& options = {});
  [[nodiscard]] static SplitKernel from_file(const std::filesystem::path& path,
                                             std::string_view name,
                                             const SplitOptions& options = {});

  SplitKernel(SplitKernel&& other) noexcept;
  SplitKernel& operator=(SplitKernel&& other) noexcept;
  ~SplitKernel();

  /// Runs `global` work-items, waits for them, and returns each device's share of this call.
  ///
  /// An argument is a vector, array or span, which may be marked; or a number, struct or Local as
  /// for a Kernel. Every device has all of an unmarked array, and unless that or its parameter is
  /// const, what each one changes is merged into it. Where changes cannot be merged, because the
  /// kernel uses atomic functions or two devices change one element, one device does the whole job.
  ///
  /// A wrong argument is an InvalidArgument, and nothing has then been written. After a
  /// DeviceError or OutOfMemory, some rows may have their results; the others are untouched.
  template <class... Arguments>
  std::vector<DeviceShare> operator()(Range global, Arguments&&... arguments) {
    return run(global, {},
               std::array<detail::HostArgument, sizeof...(Arguments)>{
                   detail::host_argument(std::forward<Arguments>(arguments))...});
  }

  /// For bindings to other languages, whose arguments are known only at run time. A `group` of no
  /// dimensions stands for that of the options.
  std::vector<DeviceShare> run(Range global, Range group,
                               std::span<const detail::HostArgument> arguments);
  [[nodiscard]] const detail::Signature& signature() const;

  /// The warnings of one device's compiler, if any.
  [[nodiscard]] const std::string& log() const;

  /// One for each device that has been dropped.
  [[nodiscard]] std::span<const std::string> warnings() const noexcept;

 private:
  explicit SplitKernel(std::unique_ptr<schedule::KernelRunner> runner) noexcept;
  [[nodiscard]] schedule::KernelRunner& runner() const;

  std::unique_ptr<schedule::KernelRunner> runner_;
};

}  // namespace firth
