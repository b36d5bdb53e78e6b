// ONNX models, with their weights in a second file.
#include <stdexcept>

#include "fuzz/exercises.hpp"
#include "fuzz/seeds.hpp"
#include "ml/model/batch_runner.hpp"
#include "ml/onnx_writer.hpp"

namespace firth::fuzz {
namespace {

using test::OnnxWriter;

std::string convolutional_seed() {
  const auto list = OnnxWriter::list;
  return OnnxWriter()
             .input("x", {-1, 2, 6, 6})
             .output("y")
             .floats_in("w", {4, 1, 2, 2}, "w.bin")
             .floats("b", {4}, {1, 2, 3, 4})
             .node("Conv", {"x", "w", "b"}, "1",
                   OnnxWriter::number("group", 2) + list("pads", {1, 0, 0, 1}) +
                       list("dilations", {1, 2}))
             .node("BatchNormalization", {"1", "b", "b", "b", "b"}, "2")
             .node("Elu", {"2"}, "3")
             .node("MaxPool", {"3"}, "4",
                   list("kernel_shape", {2, 2}) + OnnxWriter::word("auto_pad", "SAME_UPPER"))
             .node("AveragePool", {"4"}, "5",
                   list("kernel_shape", {3, 2}) + list("strides", {2, 2}) +
                       OnnxWriter::number("ceil_mode", 1))
             .node("GlobalAveragePool", {"5"}, "6")
             .node("Flatten", {"6"}, "7")
             .floats_in("m", {4, 4}, "w.bin")
             .node("Gemm", {"7", "m", "b"}, "8", OnnxWriter::number("transB", 1))
             .node("Softmax", {"8"}, "y")
             .bytes() +
         std::string(next_file) + std::string(68, '?');
}

std::string shuffling_seed() {
  const std::string first_axis = OnnxWriter::number("axis", 0);
  return OnnxWriter()
      .input("x", {-1, 3, 4})
      .output("y")
      .integers("0", {0})
      .integers("1", {1})
      .integers("2", {-1})
      .integers("3", {0, 1, 2, 0, 1, -1})
      .node("Pad", {"x", "3"}, "4", OnnxWriter::word("mode", "reflect"))
      .node("Slice", {"4", "2", "0", "1", "2"}, "5")
      .node("Transpose", {"5"}, "6", OnnxWriter::list("perm", {0, 2, 1}))
      .node("MatMul", {"5", "6"}, "7")
      .node("Shape", {"7"}, "8")
      .node("Gather", {"8", "0"}, "9")
      .node("Div", {"9", "1"}, "a")
      .node("Concat", {"a", "2"}, "b", first_axis)
      .node("Reshape", {"7", "b"}, "c")
      .node("ConstantOfShape", {"1"}, "d")
      .node("LayerNormalization", {"c", "d"}, "e")
      .node("Unsqueeze", {"e", "1"}, "f")
      .node("ReduceMean", {"f", "2"}, "g")
      .node("Squeeze", {"g", "1"}, "y")
      .bytes();
}

std::string choosing_seed() {
  return OnnxWriter()
      .input("x", {-1, 3, 4})
      .output("y")
      .integers("0", {1, 2, 1})
      .integers("1", {0, -1})
      .node("Tile", {"x", "0"}, "2")
      .node("Sign", {"2"}, "3")
      .node("LessOrEqual", {"2", "3"}, "4")
      .node("Not", {"4"}, "5")
      .node("Where", {"5", "2", "3"}, "6")
      .node("Sum", {"6", "2", "3"}, "7")
      .node("GatherND", {"7", "1"}, "8", OnnxWriter::number("batch_dims", 0))
      .node("Celu", {"8"}, "y")
      .bytes();
}

std::string recurrent_seed() {
  return OnnxWriter()
      .input("x", {-1, 3, 1})
      .output("y")
      .floats("w", {1, 3, 1}, {1, 2, 3})
      .integers("0", {1})
      .integers("1", {2})
      .node("GRU", {"x", "w", "w"}, "2")
      .node("Einsum", {"2", "w"}, "3", OnnxWriter::word("equation", "...ij,kij->...ik"))
      .node("DFT", {"3"}, "4", OnnxWriter::number("onesided", 1))
      .node("ArgMax", {"4"}, "5", OnnxWriter::number("axis", -1))
      .node("GatherElements", {"4", "5"}, "6", OnnxWriter::number("axis", -1))
      .node("Squeeze", {"6", "0"}, "7")
      .node("STFT", {"x", "0", "", "1"}, "8")
      .node("Transpose", {"w"}, "9", OnnxWriter::list("perm", {1, 0, 2}))
      .node("ConvTranspose", {"x", "9"}, "a", OnnxWriter::list("strides", {2}))
      .node("CumSum", {"7", "0"}, "y")
      .bytes();
}

}  // namespace

std::vector<std::string> onnx_seeds() {
  return {convolutional_seed(), shuffling_seed(), choosing_seed(), recurrent_seed()};
}

void use_model(const std::filesystem::path& file, const std::filesystem::path& /*output*/) {
  constexpr std::size_t most_values = 1 << 16;
  ml::Network network(file);
  ml::Shapes shapes;
  for (const Port& input : network.inputs()) {
    Shape& shape = shapes.emplace_back();
    for (const std::optional<std::size_t>& length : input.shape)
      shape.push_back(length.value_or(3));
  }
  // A large model is no finding, and is not run.
  const std::shared_ptr<const ml::Trace> trace = network.trace(shapes);
  if (trace->peak > most_values || trace->operations > 100 * most_values) return;
  for (const ml::Instruction& instruction : trace->instructions) {
    const auto* convolution = std::get_if<ml::Convolution>(&instruction.primitive);
    if (convolution != nullptr && convolution->y.padded() * convolution->x.padded() > 4096) return;
  }

  const std::vector<float> ones(trace->peak, 1);
  const std::vector<std::int64_t> zeros(trace->peak);
  std::vector<AnyArrayView> inputs;
  for (const Shape& shape : shapes) {
    const std::size_t count = ml::product_of(shape);
    if (network.inputs()[inputs.size()].type == ElementType::float32) {
      inputs.emplace_back(ArrayView{shape, std::span(ones).first(count)});
    } else {
      inputs.emplace_back(IntegerArrayView{shape, std::span(zeros).first(count)});
    }
  }
  const std::vector<AnyArray> outputs = ml::BatchRunner(network, {"cpu", 1}).run(inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (shape_of(view_of(outputs[i])) != trace->outputs[i].shape)
      throw std::logic_error("an output has another shape than was inferred");
  }
}

}  // namespace firth::fuzz
