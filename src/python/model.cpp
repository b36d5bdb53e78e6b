// ONNX models. The package sees to it that one thread at a time uses each.
#include "firth/model.hpp"

#include <nanobind/ndarray.h>

#include <memory>
#include <utility>
#include <vector>

#include "bindings.hpp"
#include "gil.hpp"
#include "keywords.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

using DenseFloats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

Model open_model(const std::filesystem::path& path, const nb::dict& options) {
  const ModelOptions chosen{.placement = options_from(options).job.placement,
                            .while_running = WithoutGil::check_signals};
  return without_gil([&] { return Model(path, chosen); });
}

nb::list ports_of(std::span<const Port> ports) {
  return list_of(ports,
                 [](const Port& port) { return nb::make_tuple(message(port.name), port.shape); });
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

nb::list run_model(Model& model, const std::vector<DenseFloats>& arrays) {
  std::vector<ArrayView> inputs;
  for (const DenseFloats& array : arrays) {
    inputs.push_back(
        {Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()), {array.data(), array.size()}});
  }
  nb::list results;
  for (Array& output : without_gil([&] { return model.run(inputs); }))
    results.append(adopted(std::move(output)));
  return results;
}

}  // namespace

void bind_model(nb::module_& module) {
  module.def("open_model", open_model);
  nb::class_<Model>(module, "Model")
      .def("inputs", [](const Model& model) { return ports_of(model.inputs()); })
      .def("outputs", [](const Model& model) { return ports_of(model.outputs()); })
      .def("run", run_model)
      .def("device", [](const Model& model) { return message(model.device()); })
      .def("warnings", [](const Model& model) { return messages(model.warnings()); });
}

}  // namespace firth::python
