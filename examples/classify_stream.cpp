// Filters a stream, cuts it into windows and classifies them, all on one OpenCL device. Raw samples
// go up the bus, and only the scores come back.
//
// rhythm.onnx tells windows of 8 channels × 128 frames at 128 Hz apart by their rhythm.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <firth/design.hpp>
#include <firth/fir.hpp>
#include <firth/model.hpp>
#include <firth/opencl.hpp>
#include <iostream>
#include <numbers>
#include <vector>

namespace {

constexpr double rate = 512;
constexpr std::size_t decimate = 4;
constexpr std::size_t channels = 8;
constexpr std::size_t window_frames = 128;
constexpr std::size_t windows = 3;  // In each block.
constexpr std::size_t block_frames = windows * window_frames * decimate;
constexpr std::array labels = {"theta", "alpha", "beta"};

// Stands in for an amplifier: each second has one rhythm of 100 counts, under 1000 counts of hum.
void acquire(std::size_t first_frame, std::vector<std::int16_t>& block) {
  constexpr std::array rhythms = {10.0, 10.0, 20.0, 6.0, 20.0, 6.0};
  for (std::size_t i = 0; i < block.size(); ++i) {
    const std::size_t frame = first_frame + (i / channels);
    const double seconds = static_cast<double>(frame) / rate;
    const double turns = 2 * std::numbers::pi * seconds;
    const double rhythm = std::sin(rhythms[static_cast<std::size_t>(seconds)] * turns +
                                   static_cast<double>(i % channels));
    block[i] = static_cast<std::int16_t>(std::lround(100 * rhythm + 1000 * std::sin(50 * turns)));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const firth::Context context(firth::select_device(argc > 1 ? argv[1] : "opencl"));
  const firth::TensorDevice device(context.queue());
  firth::Fir fir(context.queue(), firth::design(rate, {.lowpass = 30}),
                 {.channels = channels, .decimate = decimate});
  const std::filesystem::path program = argv[0];
  firth::Model model(program.parent_path() / "rhythm.onnx");

  std::vector<std::int16_t> block(channels * block_frames);
  const auto raw = context.allocate<std::int16_t>(block.size());
  const auto filtered = context.allocate<float>(channels * windows * window_frames);
  for (std::size_t count = 0; count < 2; ++count) {
    acquire(count * block_frames, block);
    raw.upload(block);
    fir.process(firth::interleaved(raw, channels), firth::planar(filtered, channels));

    // Each channel is `windows` windows end to end, and the model takes them window by window.
    const firth::Tensor signal(device, {channels, windows, window_frames}, filtered);
    const firth::Tensor batch = firth::permute(signal, {1, 0, 2}) * firth::scalar(device, 0.01F);
    const firth::Array chances = firth::softmax(model.run(batch)).download();

    for (std::size_t window = 0; window < windows; ++window) {
      const float* const first = &chances.values[window * labels.size()];
      const float* const best = std::max_element(first, first + labels.size());
      std::cout << "second " << (count * windows) + window << ": " << labels[best - first] << " ("
                << std::lround(100 * *best) << "%)\n";
    }
  }
} catch (const firth::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
