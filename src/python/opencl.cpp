// Devices, and the user's own kernels.
#include "firth/opencl.hpp"

#include <nanobind/stl/variant.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "arrays.hpp"
#include "bindings.hpp"
#include "firth/fir.hpp"
#include "gil.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

using detail::Argument;

using InputBytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using OutputBytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

nb::dict device_dict(const Device& device) {
  const DeviceInfo& info = device.info();
  nb::dict dict;
  dict["id"] = message(info.id);
  dict["name"] = message(info.name);
  dict["type"] = name_of(info.type);
  dict["float64"] = info.float64;
  dict["platform"] = message(info.platform.name);
  dict["memory"] = info.global_memory;
  dict["max_group_size"] = info.max_group_size;
  dict["available"] = info.available;
  return dict;
}

struct BuiltKernel {
  Context context;
  Kernel kernel;
  std::string log;
};

// `source` is the program's text, or its file.
BuiltKernel build_kernel(const std::variant<std::string, std::filesystem::path>& source,
                         const std::string& name, const std::string& device,
                         const std::string& flags,
                         const std::vector<std::filesystem::path>& include) {
  const Context context(select_device(device));
  const BuildOptions options{.flags = flags, .include_folders = include};
  const auto* const text = std::get_if<std::string>(&source);
  const Program program = text != nullptr ? context.build(*text, options)
                                          : context.build_file(std::get<1>(source), options);
  return {context, program.kernel(name), program.log()};
}

// From NumPy's letter for the kind of a dtype, and its size. They are in the order of Number.
detail::Number number_type(const std::string& kind, std::size_t size) {
  constexpr std::array codes{"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"};
  static_assert(codes.size() == static_cast<std::size_t>(detail::Number::other));
  return static_cast<detail::Number>(std::ranges::find(codes, kind + std::to_string(size)) -
                                     codes.begin());
}

// From a dtype and what has that type: a Buffer, the bytes of a value, or a count of local
// elements.
Argument argument_of(const nb::tuple& pair) {
  const nb::object dtype = pair[0];
  const nb::object content = pair[1];
  const auto size = nb::cast<std::size_t>(dtype.attr("itemsize"));
  const detail::Number number = number_type(nb::cast<std::string>(dtype.attr("kind")), size);
  if (nb::isinstance<RawBuffer>(content)) {
    return {Argument::Kind::buffer, number, size, 0, &nb::cast<RawBuffer&>(content).memory()};
  }
  if (nb::isinstance<nb::bytes>(content)) {
    return {Argument::Kind::value, number, size, 1, nb::borrow<nb::bytes>(content).data()};
  }
  return {Argument::Kind::local, number, size, nb::cast<std::size_t>(content), nullptr};
}

Range range_of(const std::vector<std::size_t>& sizes) {
  if (sizes.size() > 3) throw InvalidArgument("work-items have at most three dimensions");
  if (sizes.size() == 3) return {sizes[0], sizes[1], sizes[2]};
  if (sizes.size() == 2) return {sizes[0], sizes[1]};
  return sizes.empty() ? Range() : Range(sizes[0]);
}

void run_kernel(const BuiltKernel& built, const std::vector<std::size_t>& global,
                const std::vector<std::size_t>& group, const nb::list& pairs) {
  std::vector<Argument> arguments;
  for (const nb::handle pair : pairs) arguments.push_back(argument_of(nb::cast<nb::tuple>(pair)));
  const Launch launch{.global = range_of(global), .group = range_of(group)};
  without_gil(
      [&] { detail::submit(built.kernel, built.context.queue(), launch, arguments).wait(); });
}

RawBuffer upload_bytes(const BuiltKernel& built, const InputBytes& bytes) {
  return built.context.upload(std::as_bytes(std::span(bytes.data(), bytes.size())));
}

void download_bytes(const RawBuffer& buffer, const OutputBytes& bytes) {
  buffer.download(std::as_writable_bytes(std::span(bytes.data(), bytes.size())));
}

}  // namespace

void bind_opencl(nb::module_& module) {
  module.def("native_device", [] { return Fir({1.0}, {.placement = {.device = "cpu"}}).device(); });
  module.def("opencl_devices", [] { return list_of(without_gil(devices), device_dict); });
  module.def("build_kernel", build_kernel, nb::call_guard<WithoutGil>());
  nb::class_<RawBuffer>(module, "Buffer")
      .def("download", download_bytes, nb::arg("to").noconvert(), nb::call_guard<WithoutGil>());
  nb::class_<BuiltKernel>(module, "Kernel")
      .def("log", [](const BuiltKernel& built) { return message(built.log); })
      .def("upload", upload_bytes, nb::call_guard<WithoutGil>())
      .def("run", run_kernel);
}

}  // namespace firth::python
