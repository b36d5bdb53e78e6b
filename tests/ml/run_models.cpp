// Runs many models in one process, so that each kernel is built once:
//
//     run_models DEVICE FOLDER...
//
// A folder holds model.onnx and input0.npy, input1.npy and so on. It gets DEVICE0.npy and so on, or
// DEVICE.error with the message. If it holds targets.npy too, it gets DEVICE.onnx instead: the
// model after one step of SGD at a rate of 1, which takes the gradient off each weight.
#include <fstream>
#include <iostream>
#include <string>

#include "firth/array_file.hpp"
#include "firth/error.hpp"
#include "firth/model.hpp"
#include "ml/training/trainer.hpp"

namespace {

using firth::ElementType;

firth::Tensor read_tensor(const std::filesystem::path& path, const firth::TensorDevice& device,
                          ElementType integers) {
  const firth::AnyArray array = firth::read_any_array(path);
  if (const auto* reals = std::get_if<firth::Array>(&array)) return {device, *reals};
  return {device, std::get<firth::IntegerArray>(array), integers};
}

void train_folder(const std::filesystem::path& folder, const std::string& name,
                  const firth::TensorDevice& device) {
  const firth::Tensor inputs = read_tensor(folder / "input0.npy", device, ElementType::int64);
  const firth::Tensor targets = read_tensor(folder / "targets.npy", device, ElementType::int64);
  firth::ml::Trainer trainer(
      firth::ml::onnx::read_model_file(folder / "model.onnx"),
      {inputs.shape(), targets.shape(), targets.type() == ElementType::int64},
      {.optimizer = firth::Optimizer::sgd, .learning_rate = 1});
  trainer.start_on(device);
  std::ignore = trainer.step(inputs, targets);
  std::ofstream(folder / (name + ".onnx"), std::ios::binary) << trainer.trained_model();
}

void run_folder(const std::filesystem::path& folder, const std::string& name,
                const firth::TensorDevice& device) {
  if (exists(folder / "targets.npy")) return train_folder(folder, name, device);
  firth::Model model(folder / "model.onnx", {{.device = "cpu"}});
  std::vector<firth::Tensor> inputs;
  for (const firth::Port& port : model.inputs()) {
    inputs.push_back(read_tensor(folder / ("input" + std::to_string(inputs.size()) + ".npy"),
                                 device, port.type));
  }
  // With no input, everything is a constant, which no device has a part in.
  std::vector<firth::AnyArray> outputs;
  if (inputs.empty()) {
    outputs = model.run(std::span<const firth::AnyArrayView>());
  } else {
    for (const firth::Tensor& output : model.run(inputs)) {
      outputs.push_back(output.type() == ElementType::float32 ? firth::AnyArray(output.download())
                                                              : output.download_integers());
    }
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const firth::Port& port = model.outputs()[i];
    firth::write_array(folder / (name + std::to_string(i) + ".npy"), view_of(outputs[i]), port.type,
                       port.strings);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) return 2;
  const std::string name = argv[1];
  const firth::TensorDevice device(firth::Placement{.device = name});
  for (const std::filesystem::path folder : std::span(argv + 2, argv + argc)) {
    try {
      run_folder(folder, name, device);
    } catch (const firth::Error& error) {
      std::ofstream(folder / (name + ".error")) << error.what();
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
