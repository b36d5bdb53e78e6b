// ONNX models. The package sees to it that one thread at a time uses each.
#include "firth/model.hpp"

#include <nanobind/ndarray.h>

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "firth/shared_context.hpp"
#include "firth/train_file.hpp"
#include "gil.hpp"
#include "keywords.hpp"
#include "shared_device.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

// Of float32 or int64.
using DenseArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

using OpenModel = WithWarnings<Model>;

ModelOptions model_options(const nb::dict& options) {
  return {.placement = options_from(options).job.placement,
          .while_running = WithoutGil::check_signals};
}

OpenModel open_model(const std::filesystem::path& path, const nb::dict& options) {
  const ModelOptions chosen = model_options(options);
  return without_gil([&] {
    keep_devices_open(chosen.placement);
    return OpenModel(path, chosen);
  });
}

OpenModel model_from_bytes(const nb::bytes& bytes, const nb::dict& options) {
  const ModelOptions chosen = model_options(options);
  std::string contents(bytes.c_str(), bytes.size());
  return without_gil([&] {
    keep_devices_open(chosen.placement);
    return OpenModel{Model::from_bytes(std::move(contents), chosen)};
  });
}

nb::dict shapes_of(std::span<const Port> ports) {
  nb::dict shapes;
  for (const Port& port : ports) shapes[message(port.name)] = nb::tuple(nb::cast(port.shape));
  return shapes;
}

nb::list types_of(std::span<const Port> ports) {
  return list_of(ports, [](const Port& port) {
    return nb::make_tuple(element_type_name(port.type), messages(port.strings));
  });
}

// The NumPy array takes the values over.
template <class Value>
nb::object adopted(const Shape& shape, std::vector<Value>& from) {
  auto values = std::make_unique<std::vector<Value>>(std::move(from));
  Value* const data = values->data();
  const nb::capsule owner(values.get(), [](void* held) noexcept {
    const std::unique_ptr<std::vector<Value>> last(static_cast<std::vector<Value>*>(held));
  });
  std::ignore = values.release();
  return nb::cast(nb::ndarray<nb::numpy, Value>(data, shape.size(), shape.data(), owner));
}

AnyArrayView model_input(const DenseArray& array) {
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  if (array.dtype() == nb::dtype<float>())
    return ArrayView{shape, {static_cast<const float*>(array.data()), array.size()}};
  if (array.dtype() != nb::dtype<std::int64_t>())
    throw nb::type_error("an array must be of float32 or int64");
  return IntegerArrayView{shape, {static_cast<const std::int64_t*>(array.data()), array.size()}};
}

FitOptions fit_options(const nb::dict& given) {
  const auto number = [&](const char* name) { return keyword<double>(given, name, "a number"); };
  const auto count = [&](const char* name) {
    return keyword<std::uint64_t>(given, name, "a whole number from 0 up");
  };
  FitOptions options;
  options.optimizer =
      optimizer_named(cast_keyword<std::string>("optimizer", "a name", given["optimizer"]));
  options.learning_rate = number("learning_rate").value_or(options.learning_rate);
  options.momentum = number("momentum").value_or(options.momentum);
  options.weight_decay = number("weight_decay");
  options.epochs = count("epochs").value_or(options.epochs);
  options.batch = count("batch");
  options.seed = count("seed").value_or(options.seed);
  options.shuffle = cast_keyword<bool>("shuffle", "True or False", given["shuffle"]);
  options.freeze =
      cast_keyword<std::vector<std::string>>("freeze", "a list of names", given["freeze"]);
  options.validate = number("validate").value_or(options.validate);
  return options;
}

nb::object fit_model(OpenModel& model, const DenseArray& inputs, const DenseArray& targets,
                     const nb::dict& given, const nb::object& each_epoch) {
  FitOptions options = fit_options(given);
  const AnyArrayView x = model_input(inputs);
  const AnyArrayView y = model_input(targets);
  const bool is_watched = !each_epoch.is_none();
  FitSummary summary;
  {
    WithoutGil released;
    options.progress = [&](const FitProgress& progress) {
      if (!is_watched || progress.epochs.size() == summary.epochs.size()) return;
      summary.epochs.push_back(progress.epochs.back());
      released.with_gil([&] {
        each_epoch(object_of(to_plain(FitSummary{{progress.epochs.back()}}))["epochs"][0]);
      });
    };
    summary = model.fit(x, y, options);
  }
  model.told = 0;
  return object_of(to_plain(summary));
}

void save_as(const OpenModel& model, const std::filesystem::path& path, bool overwrite) {
  without_gil([&] { save_model(model, path, overwrite ? Overwrite::replace : Overwrite::refuse); });
}

nb::bytes bytes_of_model(const OpenModel& model) {
  const std::string bytes = model.to_bytes();
  return nb::bytes(bytes.data(), bytes.size());
}

nb::dict run_model(OpenModel& model, const std::vector<DenseArray>& arrays) {
  std::vector<AnyArrayView> inputs;
  for (const DenseArray& array : arrays) inputs.push_back(model_input(array));
  std::vector<AnyArray> outputs = without_gil([&] { return model.run(inputs); });
  nb::dict results;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    results[message(model.outputs()[i].name)] =
        std::visit([](auto& each) { return adopted(each.shape, each.values); }, outputs[i]);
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
  module.def("model_from_bytes", model_from_bytes);
  nb::class_<OpenModel>(module, "Model")
      .def("inputs", [](const OpenModel& model) { return shapes_of(model.inputs()); })
      .def("outputs", [](const OpenModel& model) { return shapes_of(model.outputs()); })
      .def("input_types", [](const OpenModel& model) { return types_of(model.inputs()); })
      .def("output_types", [](const OpenModel& model) { return types_of(model.outputs()); })
      .def("fit", fit_model, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("save", save_as)
      .def("to_bytes", bytes_of_model)
      .def("run", run_model)
      .def("run_on_device", run_model_on_device)
      .def("device", [](const OpenModel& model) { return message(model.device()); })
      .def("new_warnings", &OpenModel::new_warnings);
}

}  // namespace firth::python
