#pragma once

#include <cstddef>
#include <filesystem>
#include <iterator>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "firth/opencl/buffer.hpp"
#include "firth/opencl/device.hpp"
#include "firth/opencl/program.hpp"
#include "firth/opencl/queue.hpp"
#include "firth/opencl/source.hpp"

namespace firth {

struct QueueOptions {
  std::size_t device = 0;  ///< An index into Context::devices().
  bool timing = false;     ///< Whether its events have times().
};

/// One or more devices of one platform, which share buffers and programs. Each comes with a queue.
class Context {
 public:
  explicit Context(const Device& device);
  explicit Context(std::span<const Device> devices);
  [[nodiscard]] static Context from_native(_cl_context* context);
  [[nodiscard]] _cl_context* native() const noexcept;

  [[nodiscard]] std::span<const Device> devices() const noexcept;
  [[nodiscard]] const Device& device() const noexcept { return devices().front(); }

  /// The queue that came with a device. Buffers and kernels use the first unless given another.
  [[nodiscard]] const Queue& queue(std::size_t device = 0) const;

  /// One more queue, whose commands may overlap those of the others.
  [[nodiscard]] Queue make_queue(const QueueOptions& options = {}) const;

  /// `count` elements with undefined values. Throws OutOfMemory past DeviceInfo::max_allocation; a
  /// driver that finds out later makes the buffer's first use throw it.
  template <DeviceValue T>
  [[nodiscard]] Buffer<T> allocate(std::size_t count, Access access = Access::read_write) const {
    return Buffer<T>(allocate_bytes({0, count, sizeof(T)}, access));
  }

  /// A new buffer that holds a copy of a vector, array or span.
  template <class Values>
  [[nodiscard]] auto upload(const Values& values, Access access = Access::read_write) const {
    using T = std::remove_cvref_t<decltype(*std::data(values))>;
    Buffer<T> buffer = allocate<T>(std::size(values), access);
    buffer.upload({std::data(values), std::size(values)});
    return buffer;
  }

  /// Host memory that this context's transfers reach at the full speed of the bus.
  template <DeviceValue T>
  [[nodiscard]] Mapping<T> allocate_pinned(std::size_t count) const {
    return {pin_bytes({0, count, sizeof(T)}), count};
  }

  /// Compiles OpenCL C. Throws BuildError.
  [[nodiscard]] Program build(std::string_view source, const BuildOptions& options = {}) const;
  [[nodiscard]] Program build(const EmbeddedSource& source, const BuildOptions& options = {}) const;

  /// Compiles a file. A relative path is tried in the working directory, and then beside the
  /// running executable. Throws FileError or BuildError.
  [[nodiscard]] Program build_file(const std::filesystem::path& path,
                                   const BuildOptions& options = {}) const;

  /// A buffer, built program or kernel that other code made in this context.
  [[nodiscard]] RawBuffer adopt(_cl_mem* buffer) const;
  [[nodiscard]] Program adopt(_cl_program* program) const;
  [[nodiscard]] Kernel adopt(_cl_kernel* kernel) const;

  friend bool operator==(const Context& a, const Context& b) noexcept {
    return a.native() == b.native();
  }

 private:
  explicit Context(std::shared_ptr<const detail::ContextState> state) noexcept;
  [[nodiscard]] detail::Memory allocate_bytes(detail::Extent extent, Access access) const;
  [[nodiscard]] std::shared_ptr<void> pin_bytes(detail::Extent extent) const;

  std::shared_ptr<const detail::ContextState> state_;
};

}  // namespace firth
