// Devices, and the user's own kernels.
#include "firth/opencl.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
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

BuiltKernel build_kernel(const nb::dict& options) {
  using Folders = std::vector<std::filesystem::path>;
  const auto text = [&](const char* name) {
    return keyword<std::string>(options, name, "a string").value_or("");
  };
  const auto file = keyword<std::filesystem::path>(options, "file", "a path");
  const std::string source = text("source");
  const std::string name = text("name");
  const std::string device = text("device");
  const BuildOptions build{
      .flags = text("flags"),
      .include_folders =
          keyword<Folders>(options, "include", "a list of paths").value_or(Folders())};

  return without_gil([&] {
    const Context context(select_device(device));
    const Program program = file ? context.build_file(*file, build) : context.build(source, build);
    return BuiltKernel{context, program.kernel(name), program.log()};
  });
}

// From NumPy's letter for the kind of a dtype, and its size.
detail::Number number_type(const std::string& kind, std::size_t size) {
  using enum detail::Number;
  constexpr std::array<std::pair<std::string_view, detail::Number>, 10> types = {{{"i1", i8},
                                                                                  {"i2", i16},
                                                                                  {"i4", i32},
                                                                                  {"i8", i64},
                                                                                  {"u1", u8},
                                                                                  {"u2", u16},
                                                                                  {"u4", u32},
                                                                                  {"u8", u64},
                                                                                  {"f4", f32},
                                                                                  {"f8", f64}}};
  const std::string code = kind + std::to_string(size);
  for (const auto& [name, type] : types) {
    if (name == code) return type;
  }
  return other;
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
  switch (sizes.size()) {
    case 0:
      return {};
    case 1:
      return {sizes[0]};
    case 2:
      return {sizes[0], sizes[1]};
    case 3:
      return {sizes[0], sizes[1], sizes[2]};
    default:
      throw InvalidArgument("work-items have at most three dimensions");
  }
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
  return without_gil(
      [&] { return built.context.upload(std::as_bytes(std::span(bytes.data(), bytes.size()))); });
}

void download_bytes(const RawBuffer& buffer, const OutputBytes& bytes) {
  without_gil(
      [&] { buffer.download(std::as_writable_bytes(std::span(bytes.data(), bytes.size()))); });
}

}  // namespace

void bind_opencl(nb::module_& module) {
  module.def("native_device", [] { return Fir({1.0}, {.placement = {.device = "cpu"}}).device(); });
  module.def("opencl_devices", [] { return list_of(without_gil(devices), device_dict); });
  module.def("build_kernel", build_kernel);
  nb::class_<RawBuffer>(module, "Buffer")
      .def("download", download_bytes, nb::arg("to").noconvert());
  nb::class_<BuiltKernel>(module, "Kernel")
      .def("log", [](const BuiltKernel& built) { return message(built.log); })
      .def("upload", upload_bytes)
      .def("run", run_kernel);
}

}  // namespace firth::python
