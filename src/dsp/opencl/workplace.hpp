#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "dsp/fir/overrides.hpp"
#include "firth/opencl/context.hpp"
#include "firth/view.hpp"

namespace firth::dsp::opencl {

/// The device, queue and precision that a stage's kernels run with.
class Workplace {
 public:
  /// Works on `queue` if there is one, else in the context of `programs`, and else in a new one.
  Workplace(const Device& device, const std::optional<Queue>& queue, SampleType real,
            ProgramShelf* programs);

  [[nodiscard]] const Context& context() const noexcept { return context_; }
  [[nodiscard]] const Queue& queue() const noexcept { return queue_; }
  [[nodiscard]] const DeviceInfo& info() const { return queue_.device().info(); }
  [[nodiscard]] SampleType real() const noexcept { return real_; }

  /// Another queue on the same device.
  [[nodiscard]] Queue make_queue() const;

  /// The largest power of two, up to `wanted`, that the device allows as a work-group.
  [[nodiscard]] std::size_t group_size(std::size_t wanted) const;

  [[nodiscard]] bool has_nvidia_compiler() const;

  using Macros = std::initializer_list<std::pair<std::string_view, std::size_t>>;

  /// Builds a program that includes real.cl, with more macros defined. Where the compiler can be
  /// told, a work-item gets at most `registers` registers; 0 leaves that to the compiler.
  [[nodiscard]] Program build(const EmbeddedSource& source, Macros macros,
                              std::size_t registers = 0) const;

  /// A buffer that holds `values` in the working precision.
  [[nodiscard]] RawBuffer upload(std::span<const double> values) const;

  /// Writes `values` in the working precision, from number `first` of `buffer` on.
  void write(const RawBuffer& buffer, std::size_t first, std::span<const double> values) const;

  /// Makes `buffer` at least `bytes` long. Growing loses the contents.
  void reserve(RawBuffer& buffer, std::size_t bytes) const;

 private:
  Context context_;
  Queue queue_;
  SampleType real_;
  ProgramShelf* programs_;
};

/// Whether commands on `queue` can use `buffer`.
[[nodiscard]] bool can_reach(const Queue& queue, const RawBuffer& buffer);

}  // namespace firth::dsp::opencl
