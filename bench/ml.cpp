// Times tensor operations and models for bench/ml.py, which makes the input and checks the output.
// Each line of standard input is one measurement, as NAME=VALUE with tabs between:
//
// work     product, transpose, add, relu; copy and clblast, on OpenCL; model, from and to the host;
//          resident, a model whose data is on the device; steps, each of that model's steps;
//          train, a step of Adam with the labels b, whose result is the first five losses; or
//          train_steps, each instruction of that
// device   and threads, as in a Placement
// a, b     .npy files of the operands, which are read again only if their names change
// out      the .npy file for the result
// model    the ONNX file
// library  CLBlast's file
// calls    how many are enqueued for each wait
// seconds  how long to repeat
// large, small   a Tiling's numbers, as in 128,128,8,8,8,2,256
// sizes    the other numbers of a Tuning
//
// Each gets one line in answer: the median seconds of a call, or "failed" and why. With no `out`,
// the result's greatest difference from the last one that was saved follows. For steps, the line
// has each one's name and seconds.
#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <iostream>
#include <map>
#include <string>

#include "base/os/library.hpp"
#include "base/text.hpp"
#include "fir/timing.hpp"
#include "firth/array_file.hpp"
#include "firth/model.hpp"
#include "firth/opencl.hpp"
#include "ml/model/network.hpp"
#include "ml/opencl/opencl_backend.hpp"
#include "ml/tensor/operations.hpp"
#include "ml/training/trainer.hpp"

namespace firth::bench {
namespace {

using Settings = std::map<std::string, std::string>;

void read_numbers(std::string_view text, const std::vector<std::size_t*>& targets) {
  if (text.empty()) return;
  const std::vector<std::string_view> numbers = split(text, ',');
  if (numbers.size() != targets.size()) {
    throw InvalidArgument(fmt::format("'{}' must be {} numbers", text, targets.size()));
  }
  for (std::size_t i = 0; i < numbers.size(); ++i)
    *targets[i] = std::stoul(std::string(numbers[i]));
}

ml::opencl::Tuning tuning_for(const Device& device, Settings& settings) {
  ml::opencl::Tuning tuning = ml::opencl::Tuning::of(device.info());
  for (const auto& [name, tiling] : {std::pair{"large", &tuning.large}, {"small", &tuning.small}}) {
    read_numbers(settings[name],
                 {&tiling->rows, &tiling->columns, &tiling->slice, &tiling->item_rows,
                  &tiling->item_columns, &tiling->groups_per_unit, &tiling->least_split_depth});
  }
  read_numbers(settings["sizes"], {&tuning.group, &tuning.thin_group, &tuning.side,
                                   &tuning.thin_channels, &tuning.least_staged_values});
  return tuning;
}

const Queue& queue_of(const Tensor& tensor) {
  const Queue* queue = ml::Internals::storage(tensor).backend->queue();
  if (queue == nullptr) throw InvalidArgument("this work needs an OpenCL device");
  return *queue;
}

// On firth's own queue and buffers, with CLBlast's built-in tuning for the device.
std::function<Tensor()> clblast_product(const std::string& file, const Tensor& a, const Tensor& b) {
  using Size = std::size_t;
  using Sgemm =
      int (*)(int layout, int a_form, int b_form, Size m, Size n, Size k, float alpha, _cl_mem* a,
              Size a_offset, Size a_stride, _cl_mem* b, Size b_offset, Size b_stride, float beta,
              _cl_mem* c, Size c_offset, Size c_stride, _cl_command_queue** queue, void* event);
  const os::Library library = os::Library::load(file);
  const auto sgemm = library.find<Sgemm>("CLBlastSgemm");
  if (sgemm == nullptr) throw FileError(library.error());
  const Size m = a.shape()[0];
  const Size k = a.shape()[1];
  const Size n = b.shape()[1];
  Tensor c(a.device(), Array{{m, n}, std::vector<float>(m * n)});
  return [=] {
    constexpr int row_major = 101;
    constexpr int as_it_is = 111;
    _cl_command_queue* queue = queue_of(a).native();
    const int status =
        sgemm(row_major, as_it_is, as_it_is, m, n, k, 1, a.buffer().native(), 0, k,
              b.buffer().native(), 0, n, 0, c.buffer().native(), 0, n, &queue, nullptr);
    if (status != 0) throw DeviceError(fmt::format("CLBlastSgemm gave {}", status));
    return c;
  };
}

std::function<Tensor()> tensor_work(Settings& settings, const Tensor& a, const Tensor& b) {
  const std::string& work = settings["work"];
  if (work == "product") return [=] { return matmul(a, b); };
  if (work == "transpose") return [=] { return transpose(a); };
  if (work == "add") return [=] { return a + b; };
  if (work == "relu") return [=] { return activate(a, {Activation::Kind::relu}); };
  if (work == "clblast") return clblast_product(settings["library"], a, b);
  if (work == "copy") {
    return [a, to = a + a] {
      queue_of(a).copy(a.buffer(), 0, to.buffer(), 0, a.size());
      return to;
    };
  }
  if (work != "resident") throw InvalidArgument(fmt::format("there is no work '{}'", work));
  const auto model = std::make_shared<Model>(settings["model"], ModelOptions{{"cpu"}});
  return [=] { return model->run(a); };
}

// The median time of `work`, which is first done once to build its kernels.
double seconds_for(Settings& settings, const std::function<void()>& work,
                   const std::function<void()>& wait) {
  const std::size_t calls = std::stoul(settings["calls"]);
  work();
  wait();
  const double seconds = median_seconds(std::stod(settings["seconds"]), [&] {
    for (std::size_t call = 0; call < calls; ++call) work();
    wait();
  });
  return seconds / static_cast<double>(calls);
}

// The trace's other inputs are zeros.
std::string time_instructions(Settings& settings, const ml::Trace& trace, const Tensor& input) {
  constexpr std::array names = {
      "map",         "integer_map", "product",       "convolution", "weight_gradient", "pooling",
      "overlap_add", "reduce",      "normalization", "gather",      "scatter",         "random"};
  static_assert(names.size() == std::variant_size_v<ml::Primitive>);
  ml::Backend& backend = ml::Internals::backend(input.device());
  std::vector<ml::StoragePointer> values = {ml::Internals::storage(input).shared_from_this()};
  values.resize(trace.slots.size());
  const auto value_of = [&](std::size_t index) -> ml::Storage* {
    if (index == ml::no_slot) return nullptr;
    const ml::Slot& slot = trace.slots[index];
    if (values[index]) return values[index].get();
    if (slot.constant) {
      values[index] = backend.upload(slot.constant->host_bytes(), slot.precision);
    } else if (index < trace.inputs) {
      values[index] = backend.upload(
          std::vector<std::byte>(slot.size * width_of(slot.precision) * sizeof(float)),
          slot.precision);
    } else {
      values[index] = backend.allocate(slot.size, slot.precision);
    }
    return values[index].get();
  };
  std::string answer;
  for (const ml::Instruction& instruction : trace.instructions) {
    ml::Operands operands{};
    std::transform(instruction.in.begin(), instruction.in.end(), operands.begin(), value_of);
    ml::Storage& out = *value_of(instruction.out);
    const double seconds = seconds_for(
        settings, [&] { backend.run(instruction.primitive, operands, out); },
        [&] { backend.finish(); });
    answer += fmt::format("{} {} ", names[instruction.primitive.index()], seconds);
  }
  return answer;
}

// Keeps what is slow to come by from one measurement to the next.
class Bench {
 public:
  std::string measure(Settings settings) {
    const Placement placement{settings["device"], std::stoul(settings["threads"])};
    const Array& a = array_in(settings["a"], operands_[0]);
    if (settings["work"] == "model") {
      Model model(settings["model"], {placement});
      Array output;
      const double seconds = seconds_for(settings, [&] { output = model.run(a); }, [] {});
      return answer(settings, seconds, std::move(output));
    }
    const TensorDevice device = open(settings, placement);
    if (settings["work"] == "steps") {
      return time_instructions(settings, *ml::Network(settings["model"]).trace({a.shape}),
                               Tensor(device, a));
    }
    const Tensor b =
        settings["b"].empty() ? Tensor() : Tensor(device, array_in(settings["b"], operands_[1]));
    if (settings["work"].starts_with("train"))
      return train(settings, Tensor(device, a), cast(b, ElementType::int64));
    const std::function<Tensor()> work = tensor_work(settings, Tensor(device, a), b);
    const double seconds = seconds_for(settings, work, [&] { device.finish(); });
    return answer(settings, seconds, work().download());
  }

 private:
  struct Operand {
    std::string file;
    Array array;
  };

  static const Array& array_in(const std::string& file, Operand& operand) {
    if (operand.file != file) operand = {file, read_array(file)};
    return operand.array;
  }

  TensorDevice open(Settings& settings, const Placement& placement) {
    const std::string& name = placement.device;
    if (name == "cpu") return TensorDevice(placement);
    if (!contexts_.contains(name)) contexts_.emplace(name, Context(select_device(name)));
    const Context& context = contexts_.at(name);
    return ml::Internals::device(ml::opencl::make_backend(
        schedule::open_executor(context.device(),
                                {.threads = placement.threads, .queue = context.queue()}),
        tuning_for(context.device(), settings)));
  }

  std::string train(Settings& settings, const Tensor& inputs, const Tensor& labels) {
    ml::Trainer trainer(ml::onnx::read_model_file(settings["model"]),
                        {inputs.shape(), labels.shape(), true}, {});
    if (settings["work"] == "train_steps")
      return time_instructions(settings, trainer.step_trace(labels.size()), inputs);
    trainer.start_on(inputs.device());
    Array losses{{5}, std::vector<float>(5)};
    for (float& loss : losses.values) loss = trainer.step(inputs, labels).download().values.front();
    const double seconds = seconds_for(
        settings, [&] { std::ignore = trainer.step(inputs, labels); },
        [&] { inputs.device().finish(); });
    return answer(settings, seconds, std::move(losses));
  }

  std::string answer(Settings& settings, double seconds, Array output) {
    if (!settings["out"].empty()) {
      write_array(settings["out"], output, {Overwrite::replace});
      saved_ = std::move(output);
      return fmt::format("{}", seconds);
    }
    if (output.shape != saved_.shape) throw InvalidArgument("no such result has been saved");
    float greatest = 0;
    for (std::size_t i = 0; i < output.values.size() && !std::isnan(greatest); ++i) {
      greatest = std::max(std::abs(output.values[i] - saved_.values[i]), greatest);
    }
    return fmt::format("{} {}", seconds, greatest);
  }

  std::map<std::string, Context> contexts_;
  std::array<Operand, 2> operands_;
  Array saved_;
};

Settings settings_in(std::string_view line) {
  Settings settings = {{"calls", "1"}, {"seconds", "0.3"}, {"threads", "0"}};
  for (const std::string_view word : split(line, '\t')) {
    const std::size_t equals = word.find('=');
    settings[std::string(word.substr(0, equals))] = word.substr(equals + 1);
  }
  return settings;
}

}  // namespace
}  // namespace firth::bench

int main() {
  firth::bench::Bench bench;
  for (std::string line; std::getline(std::cin, line); std::cout << '\n' << std::flush) {
    try {
      std::cout << bench.measure(firth::bench::settings_in(line));
    } catch (const std::exception& error) {
      std::string why = error.what();
      std::replace(why.begin(), why.end(), '\n', ' ');
      std::cout << "failed " << why;
    }
  }
}
