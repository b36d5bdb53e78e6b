// Runs many models in one process, so that each kernel is built once:
//
//     run_models DEVICE FOLDER...
//
// A folder holds model.onnx and input0.npy, input1.npy and so on. It gets DEVICE0.npy and so on, or
// DEVICE.error with the message.
#include <fstream>
#include <iostream>
#include <string>

#include "firth/array_file.hpp"
#include "firth/error.hpp"
#include "firth/model.hpp"

namespace {

void run_folder(const std::filesystem::path& folder, const std::string& name,
                const firth::TensorDevice& device) {
  firth::Model model(folder / "model.onnx", {{.device = "cpu"}});
  std::vector<firth::Tensor> inputs;
  for (std::size_t i = 0; i < model.inputs().size(); ++i) {
    inputs.emplace_back(device, firth::read_array(folder / ("input" + std::to_string(i) + ".npy")));
  }
  // With no input, everything is a constant, which no device has a part in.
  std::vector<firth::Array> outputs;
  if (inputs.empty()) {
    outputs = model.run(std::span<const firth::ArrayView>());
  } else {
    for (const firth::Tensor& output : model.run(inputs)) outputs.push_back(output.download());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    firth::write_array(folder / (name + std::to_string(i) + ".npy"), outputs[i]);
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
