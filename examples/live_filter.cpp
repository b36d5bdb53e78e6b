// Takes mains hum out of a live stream: 32 channels at 1 kHz, which arrive 10 frames at a time.
#include <cmath>
#include <cstdint>
#include <firth/design.hpp>
#include <firth/fir.hpp>
#include <iostream>
#include <numbers>
#include <vector>

namespace {

constexpr double rate = 1000;
constexpr std::size_t channels = 32;
constexpr std::size_t block_frames = 10;

double sine(double hertz, double frame) {
  return std::sin(2 * std::numbers::pi * hertz * frame / rate);
}

// Stands in for an amplifier: a 10 Hz rhythm of 1000 counts, under 500 counts of hum.
void acquire(std::size_t first_frame, std::vector<std::int16_t>& block) {
  for (std::size_t i = 0; i < block.size(); ++i) {
    const std::size_t frame = first_frame + (i / channels);
    const auto time = static_cast<double>(frame);
    block[i] = static_cast<std::int16_t>(std::lround(1000 * sine(10, time) + 500 * sine(60, time)));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const firth::Taps taps = firth::design(rate, {.lowpass = 40});
  firth::Fir fir(taps, {.channels = channels, .placement = {.device = argc > 1 ? argv[1] : ""}});
  const double delay = static_cast<double>(taps.length() - 1) / 2;

  std::vector<std::int16_t> in(channels * block_frames);
  std::vector<float> out(in.size());
  double worst = 0;
  for (std::size_t frame = 0; frame < 2000; frame += block_frames) {
    acquire(frame, in);
    fir.process(firth::interleaved(in, channels), firth::interleaved(out, channels));

    // Once the filter is full, what comes out is the rhythm alone, delayed.
    const double rhythm = 1000 * sine(10, static_cast<double>(frame) - delay);
    if (frame >= taps.length()) worst = std::fmax(worst, std::abs(out[0] - rhythm));
  }
  std::cout << "500 counts of hum went in; the output is within " << worst
            << " counts of the clean signal, " << delay << " frames late, on " << fir.device()
            << '\n';
} catch (const firth::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
