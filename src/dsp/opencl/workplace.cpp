#include "dsp/opencl/workplace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "opencl/state.hpp"

namespace firth::dsp::opencl {

Workplace::Workplace(const Device& device, const std::optional<Queue>& queue, SampleType real,
                     ProgramShelf* programs)
    : context_(queue      ? Context::from_native(queue->native_context())
               : programs ? programs->context
                          : Context(device)),
      queue_(queue.value_or(context_.queue())),
      real_(real),
      programs_(programs) {}

Queue Workplace::make_queue() const {
  const std::span<const Device> devices = context_.devices();
  const auto index = std::ranges::find(devices, queue_.device()) - devices.begin();
  return context_.make_queue({.device = static_cast<std::size_t>(index)});
}

std::size_t Workplace::group_size(std::size_t wanted) const {
  return std::bit_floor(std::min({wanted, info().max_group_size, info().max_group_shape[0]}));
}

bool Workplace::has_nvidia_compiler() const {
  return queue_.device().has_extension("cl_nv_compiler_options");
}

Program Workplace::build(const EmbeddedSource& source, Macros macros, std::size_t registers) const {
  std::string flags = fmt::format("-D FLOAT64={:d} -D NVIDIA={:d}", real_ == SampleType::float64,
                                  has_nvidia_compiler());
  for (const auto& [name, value] : macros) flags += fmt::format(" -D {}={}", name, value);
  if (registers != 0 && has_nvidia_compiler()) {
    flags += fmt::format(" -cl-nv-maxrregcount={}", registers);
  }
  if (programs_ == nullptr) return context_.build(source, {.flags = flags});
  auto& built = programs_->built;
  const std::pair<const void*, std::string> key{source.files.data(), flags};
  if (!built.contains(key)) built.emplace(key, context_.build(source, {.flags = flags}));
  return built.at(key);
}

RawBuffer Workplace::upload(std::span<const double> values) const {
  RawBuffer buffer;
  reserve(buffer, values.size() * size_of(real_));
  write(buffer, 0, values);
  return buffer;
}

void Workplace::write(const RawBuffer& buffer, std::size_t first,
                      std::span<const double> values) const {
  if (real_ == SampleType::float64) {
    queue_.write(buffer.as<double>(), first, values);
  } else {
    queue_.write(buffer.as<float>(), first, std::vector<float>(values.begin(), values.end()));
  }
}

void Workplace::reserve(RawBuffer& buffer, std::size_t bytes) const {
  if (buffer.size() >= bytes) return;
  buffer = {};
  buffer = context_.allocate<std::byte>(bytes);
}

bool can_reach(const Queue& queue, const RawBuffer& buffer) {
  return buffer.memory().context->handle.get() == queue.native_context();
}

}  // namespace firth::dsp::opencl
