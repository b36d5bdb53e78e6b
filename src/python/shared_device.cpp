#include "shared_device.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/shared_ptr.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>

#include "bindings.hpp"
#include "copy_strided.cl.hpp"
#include "firth/error.hpp"
#include "firth/opencl/cuda.hpp"
#include "firth/opencl/transfers.hpp"
#include "firth/shared_context.hpp"
#include "gil.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

// The pool is searched from end to end, and leaves most of the memory to other libraries.
constexpr std::size_t most_idle_buffers = 32;
constexpr std::size_t idle_part_of_memory = 8;

using HostBytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using ConstHostBytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// `Copy` in copy_strided.cl.
struct StridedCopy {
  using Axes = std::array<std::int64_t, 16>;
  std::int64_t unit, count, axes;
  std::int64_t from_offset, to_offset;
  Axes shape{}, from_strides{}, to_strides{};
};

// Each of `axes` is a length, and then a stride for each side.
void copy_strided(SharedDevice& device, std::int64_t unit, const DeviceMemory& from,
                  std::int64_t from_offset, const DeviceMemory& to, std::int64_t to_offset,
                  const std::vector<std::vector<std::int64_t>>& axes) {
  StridedCopy copy{unit, 1, std::ssize(axes), from_offset, to_offset};
  if (axes.size() > copy.shape.size()) throw InvalidArgument("the array has too many axes to copy");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    copy.shape[i] = axes[i].at(0);
    copy.from_strides[i] = axes[i].at(1);
    copy.to_strides[i] = axes[i].at(2);
    copy.count *= copy.shape[i];
  }
  // The driver chooses the groups, and needs a round number for large ones.
  constexpr std::size_t round = 256;
  const std::size_t items = (static_cast<std::size_t>(copy.count) + round - 1) / round * round;
  const Kernel kernel = device.strided_copy();
  without_gil([&] { kernel(items, copy, from.buffer, to.buffer); });
}

nb::object pinned_bytes(const SharedDevice& device, std::size_t count) {
  using Pinned = Mapping<std::uint8_t>;
  auto pinned = std::make_unique<Pinned>(
      without_gil([&] { return device.context().allocate_pinned<std::uint8_t>(count); }));
  const nb::capsule owner(pinned.get(), [](void* held) noexcept {
    const std::unique_ptr<Pinned> last(static_cast<Pinned*>(held));
  });
  return nb::cast(nb::ndarray<nb::numpy, std::uint8_t>(pinned.release()->data(), {count}, owner));
}

// CuPy divides a stride in bytes by the item size as an unsigned number, so that a negative one
// arrives as a huge one. Multiplying it back restores the sign, and leaves any other as it is.
std::vector<std::int64_t> signed_steps(const nb::ndarray<nb::ro>& array) {
  const std::size_t size = array.itemsize();
  std::vector<std::int64_t> steps(array.stride_ptr(), array.stride_ptr() + array.ndim());
  for (std::int64_t& step : steps) {
    const std::uint64_t bytes = static_cast<std::uint64_t>(step) * size;
    step = static_cast<std::int64_t>(bytes) / static_cast<std::int64_t>(size);
  }
  return steps;
}

nb::tuple borrow_array(const SharedDevice& device, const nb::ndarray<nb::ro>& array) {
  const std::vector<std::int64_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  const std::vector<std::int64_t> steps = signed_steps(array);
  std::size_t before = 0;  // Elements below the first, and from it on.
  std::size_t after = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (steps[axis] < 0 ? before : after) += (shape[axis] - 1) * std::abs(steps[axis]);
  }
  const std::size_t size = array.itemsize();
  const auto first = reinterpret_cast<std::uintptr_t>(array.data());
  if (first % size != 0) throw InvalidArgument("the array is not aligned for its type");
  DeviceMemory memory(
      borrow_cuda_memory(device.context(), reinterpret_cast<void*>(first - (before * size)),
                         std::ranges::count(shape, 0) > 0 ? 0 : (before + after) * size));
  return nb::make_tuple(std::move(memory), before,
                        nb::make_tuple(array.dtype().code, array.dtype().bits),
                        nb::tuple(nb::cast(shape)), nb::tuple(nb::cast(steps)));
}

void write_memory(const DeviceMemory& memory, std::size_t first, const ConstHostBytes& from) {
  without_gil(
      [&] { memory.buffer.upload(std::as_bytes(std::span(from.data(), from.size())), first); });
}

void read_memory(const DeviceMemory& memory, std::size_t first, const HostBytes& to) {
  without_gil([&] {
    memory.buffer.download(std::as_writable_bytes(std::span(to.data(), to.size())), first);
  });
}

}  // namespace

DeviceMemory SharedDevice::allocate(std::size_t bytes) {
  const auto fit = std::ranges::find(idle_, bytes, &RawBuffer::size);
  if (fit != idle_.end()) {
    DeviceMemory memory(std::move(*fit), shared_from_this());
    idle_.erase(fit);
    return memory;
  }
  try {
    return DeviceMemory(context_.allocate<std::byte>(bytes), shared_from_this());
  } catch (const OutOfMemory&) {
    idle_.clear();
    return DeviceMemory(context_.allocate<std::byte>(bytes), shared_from_this());
  }
}

void SharedDevice::recycle(RawBuffer buffer) noexcept {
  const std::uint64_t limit = context_.device().info().global_memory / idle_part_of_memory;
  if (buffer.empty() || buffer.size() > limit) return;
  std::uint64_t bytes = buffer.size();
  for (const RawBuffer& each : idle_) bytes += each.size();
  while (bytes > limit || idle_.size() == most_idle_buffers) {
    bytes -= idle_.front().size();
    idle_.erase(idle_.begin());
  }
  idle_.push_back(std::move(buffer));
}

Kernel SharedDevice::strided_copy() {
  if (strided_copy_.native() == nullptr) {
    strided_copy_ = without_gil([&] {
      return context_.build(kernels::copy_strided, {.measure_types = false}).kernel("copy_strided");
    });
  }
  return strided_copy_;
}

DeviceView device_view_of(const nb::tuple& samples) {
  const auto number = [&](std::size_t index) { return nb::cast<std::ptrdiff_t>(samples[index]); };
  DeviceView view{nb::cast<const DeviceMemory&>(samples[0]).buffer,
                  number(1),
                  parse_sample_type(nb::cast<std::string>(samples[2])),
                  static_cast<std::size_t>(number(3)),
                  static_cast<std::size_t>(number(4)),
                  number(5),
                  number(6)};
  // The stride of a lone row is arbitrary, and the engine reads the layout off the strides.
  if (view.channels == 1 && view.frame_stride == 1) view.channel_stride = number(4);
  return view;
}

void bind_shared_device(nb::module_& module) {
  module.def("device_id", [](const std::string& name) {
    return without_gil([&] { return select_device(name).id(); });
  });
  module.def("open_shared_device", [](const std::string& id) {
    return std::make_shared<SharedDevice>(
        without_gil([&] { return shared_context(select_device(id)); }));
  });
  module.def("open_cuda_device", [](int index) {
    const Context context = without_gil([&] { return shared_context(cuda_device(index)); });
    return nb::make_tuple(std::make_shared<SharedDevice>(context),
                          message(context.device().name()));
  });
  module.def("transfers", [] {
    const Transfers made = transfers();
    return nb::make_tuple(made.uploads, made.downloads);
  });
  nb::class_<DeviceMemory>(module, "DeviceMemory")
      .def("address", [](const DeviceMemory& self) { return self.buffer.memory().origin; })
      .def("write", write_memory)
      .def("read", read_memory, nb::arg("first"), nb::arg("to").noconvert());
  nb::class_<SharedDevice>(module, "SharedDevice")
      .def("allocate", &SharedDevice::allocate)
      .def("borrow", borrow_array)
      .def("pinned", pinned_bytes)
      .def("copy", copy_strided)
      .def("wait", [](const SharedDevice& self) { without_gil([&] { self.queue().finish(); }); });
}

}  // namespace firth::python
