// ONNX models. The package sees to it that one thread at a time uses each.
#include "firth/model.hpp"

#include <nanobind/ndarray.h>

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "firth/shared_context.hpp"
#include "gil.hpp"
#include "keywords.hpp"
#include "shared_device.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

using DenseFloats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

using OpenModel = WithWarnings<Model>;

OpenModel open_model(const std::filesystem::path& path, const nb::dict& options) {
  const ModelOptions chosen{.placement = options_from(options).job.placement,
                            .while_running = WithoutGil::check_signals};
  return without_gil([&] {
    keep_devices_open(chosen.placement);
    return OpenModel(path, chosen);
  });
}

nb::dict shapes_of(std::span<const Port> ports) {
  nb::dict shapes;
  for (const Port& port : ports) shapes[message(port.name)] = nb::tuple(nb::cast(port.shape));
  return shapes;
}

// The NumPy array takes the values over.
nb::object adopted(Array array) {
  auto values = std::make_unique<std::vector<float>>(std::move(array.values));
  float* const data = values->data();
  const nb::capsule owner(values.get(), [](void* held) noexcept {
    const std::unique_ptr<std::vector<float>> last(static_cast<std::vector<float>*>(held));
  });
  std::ignore = values.release();
  return nb::cast(
      nb::ndarray<nb::numpy, float>(data, array.shape.size(), array.shape.data(), owner));
}

nb::dict run_model(OpenModel& model, const std::vector<DenseFloats>& arrays) {
  std::vector<ArrayView> inputs;
  for (const DenseFloats& array : arrays) {
    inputs.push_back(
        {Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()), {array.data(), array.size()}});
  }
  std::vector<Array> outputs = without_gil([&] { return model.run(inputs); });
  nb::dict results;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    results[message(model.outputs()[i].name)] = adopted(std::move(outputs[i]));
  }
  return results;
}

// One for each device, so that all models share its pool. Like the devices, they are never closed.
const TensorDevice& tensor_device_of(const SharedDevice& device) {
  static auto& all = *std::make_unique<std::map<_cl_command_queue*, TensorDevice>>().release();
  return all.try_emplace(device.queue().native(), device.queue()).first->second;
}

nb::list run_model_on_device(OpenModel& model, SharedDevice& device, const nb::list& arrays) {
  std::vector<Tensor> inputs;
  for (const nb::handle array : arrays) {
    inputs.emplace_back(tensor_device_of(device), nb::cast<Shape>(array[0]),
                        nb::cast<const DeviceMemory&>(array[1]).buffer.as<float>());
  }
  // An output may share its memory with an input or a weight, and a DeviceArray can be written to.
  return list_of(without_gil([&] { return model.run(inputs); }), [&](const Tensor& output) {
    DeviceMemory memory = device.allocate(output.size() * sizeof(float));
    device.queue().copy(output.buffer(), 0, memory.buffer.as<float>(), 0, output.size());
    return nb::make_tuple(nb::tuple(nb::cast(output.shape())), std::move(memory));
  });
}

}  // namespace

void bind_model(nb::module_& module) {
  module.def("open_model", open_model);
  nb::class_<OpenModel>(module, "Model")
      .def("inputs", [](const OpenModel& model) { return shapes_of(model.inputs()); })
      .def("outputs", [](const OpenModel& model) { return shapes_of(model.outputs()); })
      .def("run", run_model)
      .def("run_on_device", run_model_on_device)
      .def("device", [](const OpenModel& model) { return message(model.device()); })
      .def("new_warnings", &OpenModel::new_warnings);
}

}  // namespace firth::python
