// What the command does not reach. tests/cli/test_design.py compares designs with MNE and SciPy.
#include "firth/design.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <random>

#include "dsp/design/fourier.hpp"
#include "support/errors.hpp"

namespace firth {
namespace {

using std::numbers::pi;
using test::throws;

std::vector<double> random_taps(std::size_t count) {
  std::mt19937 generator(static_cast<unsigned>(count));
  std::normal_distribution<double> normal;
  std::vector<double> values(count);
  for (double& value : values) value = normal(generator);
  return values;
}

/// The definition of the response, at `cycles` per sample.
std::complex<double> direct_response(std::span<const double> taps, double cycles) {
  std::complex<double> sum;
  for (std::size_t k = 0; k < taps.size(); ++k) {
    sum += taps[k] * std::polar(1.0, -2 * pi * cycles * static_cast<double>(k));
  }
  return sum;
}

void expect_taps(std::span<const double> actual, const std::vector<double>& expected,
                 double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_NEAR(actual[i], expected[i], tolerance) << "tap " << i;
  }
}

TEST(RealFourier, EqualsTheDefinitionAndInverts) {
  for (const std::size_t size : {4, 8, 16, 32, 512}) {
    const dsp::RealFourier fourier(size);
    const std::vector<double> signal = random_taps(size - 1);
    const dsp::HalfSpectrum bins = fourier.forward(signal);
    ASSERT_EQ(bins.size(), (size / 2) + 1);
    for (std::size_t k = 0; k < bins.size(); ++k) {
      const double cycles = static_cast<double>(k) / static_cast<double>(size);
      EXPECT_LT(std::abs(bins[k] - direct_response(signal, cycles)), 1e-11) << size << " " << k;
    }
    expect_taps(fourier.inverse(bins, signal.size()), signal, 1e-14);
  }
}

TEST(Design, HasThePublishedLengths) {
  EXPECT_EQ(design(1000, {.band = Band{1, 40}}).length(), 3301);
  EXPECT_EQ(design(1000, {.band = Band{0.1, 40}}).length(), 33'001);
  EXPECT_EQ(design(30'000, {.band = Band{300, 6000}}).length(), 1321);
  EXPECT_EQ(design(250, {.band = Band{1, 40}, .method = DesignMethod::eeglab}).length(), 827);
  EXPECT_EQ(design(30'000, {.band = Band{300, 6000}, .method = DesignMethod::butter}).length(),
            1287);
}

TEST(Design, TellsALowRateFromOtherErrors) {
  for (const DesignOptions& options : std::vector<DesignOptions>{
           {.band = Band{1, 50}},
           {.highpass = 60},
           {.lowpass = 45, .transition = {6}},
           {.bandstop = Band{40, 60}, .method = DesignMethod::eeglab},
           {.lowpass = 30, .notch = {49.9}, .method = DesignMethod::butter},
       }) {
    EXPECT_TRUE(throws<RateTooLow>([&] { return design(100, options); }, {"Nyquist", "50 Hz"}));
    EXPECT_NO_THROW((void)design(200, options));
  }
  for (const DesignOptions& options : std::vector<DesignOptions>{
           {},
           {.band = Band{400, 100}},
           {.highpass = 1, .transition = {2}},
           {.lowpass = NAN},
           {.highpass = 1e-9},
       }) {
    try {
      (void)design(100, options);
      ADD_FAILURE() << "nothing was thrown";
    } catch (const InvalidArgument& error) {
      EXPECT_EQ(dynamic_cast<const RateTooLow*>(&error), nullptr) << error.what();
    }
  }
}

TEST(FractionalDelay, DelaysEachChannelAboutTheSameCentre) {
  const std::vector<double> delays = {0, 1.0 / 13, 0.5, 15.0 / 16, 1.0 / 13, -0.3, 1};
  for (const Taps& taps : {Taps{1.0}, Taps(random_taps(20)),
                           Taps::per_channel(random_taps(5 * delays.size()), delays.size())}) {
    const Taps delayed = fractional_delay(taps, delays);
    ASSERT_EQ(delayed.filters(), delays.size());
    const std::size_t added = ((delayed.length() - 1) / 2) - ((taps.length() - 1) / 2);
    for (std::size_t channel = 0; channel < delays.size(); ++channel) {
      for (int step = 0; step <= 450; ++step) {
        const double cycles = step / 1000.0;
        const double shift = static_cast<double>(added) + delays[channel];
        const std::complex<double> expected =
            direct_response(taps.filter(channel % taps.filters()), cycles) *
            std::polar(1.0, -2 * pi * cycles * shift);
        ASSERT_LE(std::abs(direct_response(delayed.filter(channel), cycles) - expected),
                  (step == 0 ? 1e-13 : 3e-5) * std::abs(expected))
            << channel << " " << cycles;
      }
    }
  }
}

}  // namespace
}  // namespace firth
