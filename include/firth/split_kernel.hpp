// Your own kernel, over host arrays, on all OpenCL devices at once. docs/split-kernels.md is the
// manual.
//
//   firth::SplitKernel scale(source, "scale");
//   scale(x.size(), firth::split_in(x), firth::split_out(y), 2.0F);
//
// A call's work-items are cut along their last dimension. One step along it is a *row* (in one
// dimension, a single work-item), and the run of rows that a device is handed is a *tile*. The
// kernel sees a tile as if it were the whole job: ids and split arrays start at its first row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <iterator>
#include <memory>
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
  enum class Role : std::uint8_t { plain, tile_start, whole, split };

  Role role;
  Argument argument;  ///< Of an array, only the type of its elements.
  std::size_t count = 0;
  const void* input = nullptr;
  void* output = nullptr;
  Halo halo{};
};

template <class T>
HostArgument host_array(HostArgument::Role role, const T* input, std::size_t count) noexcept {
  static_assert(DeviceValue<T>, "a kernel's arrays hold numbers or plain structs");
  return {role, {Argument::Kind::buffer, number_of<T>(), sizeof(T), 0, nullptr}, count, input};
}

template <class T>
HostArgument host_argument(const T& value) noexcept {
  if constexpr (std::is_same_v<T, HostArgument>) {
    return value;
  } else {
    static_assert(DeviceValue<T>,
                  "mark a host array with split_in(), split_out(), split_in_out() or whole(), and "
                  "pass a bool as an int; a Buffer belongs to one context, and cannot be passed");
    return {HostArgument::Role::plain, describe(value)};
  }
}

}  // namespace detail

// These mark a vector, array or span, within a call. A split one has equally many elements for each
// row of the call.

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

/// Every tile may read all of it, and none may write it.
template <class Values>
[[nodiscard]] detail::HostArgument whole(const Values& values) {
  return detail::host_array(detail::HostArgument::Role::whole, std::data(values),
                            std::size(values));
}

/// For a `ulong` parameter: the place of the tile's first row among all the rows of the call.
inline constexpr detail::HostArgument tile_start{
    detail::HostArgument::Role::tile_start,
    {detail::Argument::Kind::value, detail::Number::u64, sizeof(std::uint64_t), 1, nullptr}};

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
  /// An argument is a marked array, `tile_start`, or a number, struct or Local as for a Kernel.
  /// Inputs are read as they were before the call, even where an output overlaps them.
  /// A wrong argument is an InvalidArgument, and nothing has then been written. After a
  /// DeviceError or OutOfMemory, some rows may have their results; the others are untouched.
  template <class... Arguments>
  std::vector<DeviceShare> operator()(Range global, const Arguments&... arguments) {
    return run(global, {detail::host_argument(arguments)...});
  }

  /// One for each device that has been dropped.
  [[nodiscard]] std::span<const std::string> warnings() const noexcept;

 private:
  explicit SplitKernel(std::unique_ptr<schedule::KernelRunner> runner) noexcept;
  std::vector<DeviceShare> run(Range global, std::initializer_list<detail::HostArgument> arguments);

  std::unique_ptr<schedule::KernelRunner> runner_;
};

}  // namespace firth
