#include "kernel_checks.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "firth/chain.hpp"

#ifdef FIRTH_WITH_ML
#include "firth/tensor.hpp"
#endif

namespace firth::cli {
namespace {

// Neither is a multiple of any work-group's size.
constexpr std::size_t checked_channels = 37;
constexpr std::size_t checked_frames = 9001;

// Values within ±8000 that follow no pattern.
template <class Sample>
std::vector<Sample> scattered_values(std::size_t count) {
  std::vector<Sample> values(count);
  std::uint32_t state = 1;
  for (Sample& value : values) {
    state = (state * 1'664'525U) + 1'013'904'223U;
    value = static_cast<Sample>(static_cast<int>((state >> 16U) % 16'001U) - 8000);
  }
  return values;
}

// A faulty kernel is wrong by far more than this, and rounding, even to integers, by less.
template <class Sample>
bool results_agree(const std::vector<Sample>& actual, const std::vector<Sample>& expected) {
  constexpr double part_of_the_peak = 1e-3;
  double peak = 0;
  for (const double value : expected) peak = std::max(peak, std::abs(value));
  return std::ranges::equal(actual, expected, [&](double a, double b) {
    return std::abs(a - b) <= part_of_the_peak * peak;
  });
}

ChainOptions small_probe() {
  ChainOptions options{.channels = checked_channels, .rate = 1000, .placement = {"cpu", 1}};
  for (std::size_t site = 0; site < checked_channels; ++site) {
    options.descriptions.push_back(
        {.type = ChannelType::ephys, .position = Position{0, 20 * static_cast<double>(site)}});
  }
  return options;
}

template <class Sample>
std::vector<Sample> whole_result(Chain chain) {
  const auto in = scattered_values<Sample>(checked_channels * checked_frames);
  std::vector<Sample> result(chain.output().channels * chain.total_frames(checked_frames));
  const View out = interleaved(result, chain.output().channels);
  const std::size_t written = chain.process(interleaved(in, checked_channels), out);
  chain.finish(out.slice_frames(written, chain.tail_frames()));
  return result;
}

template <class Sample>
detail::KernelCheck step_check(std::string activity, Step step) {
  return {std::move(activity), [steps = std::vector{std::move(step)}](const Queue& queue) {
            if (sizeof(Sample) == sizeof(double) && !queue.device().info().float64) return true;
            return results_agree(whole_result<Sample>(Chain(queue, steps, small_probe())),
                                 whole_result<Sample>(Chain(steps, small_probe())));
          }};
}

Step step_of_taps(std::size_t length) {
  std::vector<double> taps = scattered_values<double>(length);
  for (double& tap : taps) tap /= 8000 * std::sqrt(static_cast<double>(length));
  return {.taps = std::move(taps)};
}

#ifdef FIRTH_WITH_ML

Tensor scattered_tensor(const TensorDevice& device, const Shape& shape) {
  std::size_t count = 1;
  for (const std::size_t length : shape) count *= length;
  std::vector<float> values = scattered_values<float>(count);
  for (float& value : values) value /= 8000;
  return {device, ArrayView{shape, values}};
}

// `layer` takes 3 samples of 8 channels and 400 frames.
detail::KernelCheck layer_check(std::string activity, Tensor (*layer)(const Tensor&)) {
  return {std::move(activity), [layer](const Queue& queue) {
            const auto result_on = [&](const TensorDevice& device) {
              return layer(scattered_tensor(device, {3, 8, 400})).download().values;
            };
            return results_agree(result_on(TensorDevice(queue)),
                                 result_on(TensorDevice(Placement{"cpu", 1})));
          }};
}

template <std::size_t outputs, std::size_t taps>
Tensor convolved(const Tensor& x) {
  return conv(x, scattered_tensor(x.device(), {outputs, 8, taps}));
}

std::vector<detail::KernelCheck> network_checks() {
  return {
      layer_check(
          "multiplying matrices",
          [](const Tensor& x) { return matmul(x, scattered_tensor(x.device(), {400, 36})); }),
      layer_check("convolving into many channels", convolved<24, 3>),
      layer_check("convolving into few channels", convolved<4, 3>),
      layer_check("convolving along rows", convolved<4, 9>),
      layer_check(
          "applying activations",
          [](const Tensor& x) { return activate(transpose(x + x), {Activation::Kind::gelu}); }),
      layer_check("normalising", [](const Tensor& x) { return softmax(max_pool(x, {2})); }),
  };
}

#endif

}  // namespace

std::vector<detail::KernelCheck> kernel_checks() {
  std::vector<detail::KernelCheck> checks{
      step_check<std::int16_t>("filtering by direct sums", step_of_taps(5)),
      step_check<std::int16_t>("filtering by FFT", step_of_taps(301)),
      step_check<float>("filtering interleaved samples", step_of_taps(301)),
      step_check<float>("filtering with long taps", step_of_taps(8501)),
      step_check<double>("filtering in float64", step_of_taps(301)),
      step_check<float>("filtering recursively",
                        {.design = {.band = Band{30, 200}, .method = DesignMethod::butter}}),
      step_check<float>("resampling", {.resample = 300}),
      step_check<float>("referencing", {.reference = Statistic::median}),
      step_check<float>("destriping", {.destripe = true}),
      step_check<float>("taking an envelope",
                        {.design = {.band = Band{30, 200}}, .envelope = true}),
  };
#ifdef FIRTH_WITH_ML
  for (detail::KernelCheck& check : network_checks()) checks.push_back(std::move(check));
#endif
  return checks;
}

}  // namespace firth::cli
