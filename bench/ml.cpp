// Times one tensor operation or model for bench/ml.py, which makes the input and checks the output:
//
//     bench_ml work=WORK device=DEVICE a=A.npy [b=B.npy] out=OUT.npy [NAME=VALUE...]
//
// work     product, transpose, add, relu; copy and clblast, on OpenCL; model, whose input and
// output
//          are in host memory; or resident, whose are on the device
// model    the ONNX file
// library  CLBlast's file
// calls    how many are enqueued for each wait
// seconds  how long to repeat
// threads  on the CPU
// large, small   a Tiling's numbers, as in 128,128,8,8,8,0
// sizes    the other numbers of a Tuning
//
// It prints the median seconds of a call.
#include <fmt/core.h>

#include <functional>
#include <map>
#include <string>

#include "base/os/library.hpp"
#include "base/text.hpp"
#include "fir/timing.hpp"
#include "firth/array_file.hpp"
#include "firth/model.hpp"
#include "firth/opencl.hpp"
#include "ml/opencl/opencl_backend.hpp"
#include "ml/tensor/backend.hpp"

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

TensorDevice open_device(Settings& settings, const Placement& placement) {
  if (placement.device == "cpu") return TensorDevice(placement);
  const Context context(select_device(placement.device));
  ml::opencl::Tuning tuning = ml::opencl::Tuning::of(context.device().info());
  for (const auto& [name, tiling] : {std::pair{"large", &tuning.large}, {"small", &tuning.small}}) {
    read_numbers(settings[name], {&tiling->rows, &tiling->columns, &tiling->slab,
                                  &tiling->item_rows, &tiling->item_columns, &tiling->registers});
  }
  read_numbers(settings["sizes"],
               {&tuning.group, &tuning.thin_group, &tuning.side, &tuning.thin_channels});
  return ml::Internals::device(ml::opencl::make_backend(context.queue(), tuning));
}

const Queue& queue_of(const Tensor& tensor) {
  const Queue* queue = ml::Internals::storage(tensor).home->queue();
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

std::function<Tensor()> tensor_work(Settings& settings, const Tensor& a) {
  const std::string& work = settings["work"];
  const Tensor b = settings["b"].empty() ? Tensor() : Tensor(a.device(), read_array(settings["b"]));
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

void measure_work(Settings& settings) {
  const Placement placement{settings["device"], std::stoul(settings["threads"])};
  const Array input = read_array(settings["a"]);
  const std::size_t calls = std::stoul(settings["calls"]);
  const auto time = [&](const auto& action) {
    action();
    return median_seconds(std::stod(settings["seconds"]), action);
  };
  Array output;
  double seconds = 0;
  if (settings["work"] == "model") {
    Model model(settings["model"], {placement});
    seconds = time([&] { output = model.run(input); });
  } else {
    const TensorDevice device = open_device(settings, placement);
    const std::function<Tensor()> work = tensor_work(settings, Tensor(device, input));
    seconds = time([&] {
                for (std::size_t call = 0; call < calls; ++call) work();
                device.finish();
              }) /
              static_cast<double>(calls);
    output = work().download();
  }
  write_array(settings["out"], output, {Overwrite::replace});
  fmt::print("{}\n", seconds);
}

}  // namespace
}  // namespace firth::bench

int main(int argc, char** argv) try {
  firth::bench::Settings settings = {{"calls", "1"}, {"seconds", "0.3"}, {"threads", "0"}};
  for (const std::string_view argument : std::span(argv + 1, argv + argc)) {
    const std::size_t equals = argument.find('=');
    settings[std::string(argument.substr(0, equals))] = argument.substr(equals + 1);
  }
  firth::bench::measure_work(settings);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
