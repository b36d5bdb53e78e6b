// What the command does not reach. tests/cli/test_design.py compares designs with MNE and SciPy.
#include "firth/design.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <random>

#include "dsp/design/aliasing.hpp"
#include "dsp/design/fourier.hpp"
#include "firth/response.hpp"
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

TEST(FractionalDelay, LeavesAnUndelayedChannelExact) {
  std::vector<double> expected(32 + 2 + 32);
  expected[32] = 0.3;
  expected[33] = -2;
  expect_taps(fractional_delay({0.3, -2}, std::vector{0.0, 0.5}).filter(0), expected, 0);
}

TEST(FractionalDelay, RefusesWhatItCannotDo) {
  EXPECT_TRUE(throws<InvalidArgument>([] { return fractional_delay({1.0}, std::vector{0.0, 1.5}); },
                                      {"channel 1", "1.5"}));
  const Taps two = Taps::per_channel({1, 2}, 2);
  EXPECT_TRUE(throws<InvalidArgument>([&] { return fractional_delay(two, std::vector{0.0}); },
                                      {"1 delays", "2 filters"}));
  const Taps longest(std::vector<double>(4'000'000, 1.0));
  EXPECT_TRUE(throws<OutOfMemory>(
      [&] { return fractional_delay(longest, std::vector<double>(max_channels)); }, {"needs"}));
}

// The expected taps are those of SciPy 1.17's firwin and kaiserord.
TEST(WindowedSinc, EqualsSciPy) {
  expect_taps(windowed_sinc(1000, {{100, 250}}, 6).filter(),
              {-0.040657153261158, -0.020117522558971, 0.540508534421082, 0.540508534421082,
               -0.020117522558971, -0.040657153261158},
              1e-14);
  expect_taps(windowed_sinc(1000, {{200, 500}}, 7, Window::blackman).filter(),
              {0, -0.012706229875928, -0.199265237524866, 0.626881984702124, -0.199265237524866,
               -0.012706229875928, 0},
              1e-14);
  expect_taps(windowed_sinc(1000, {{0, 100}, {300, 500}}, 7, Window::hann).filter(),
              {0, 0.111525845436835, -0.157966084627367, 1.092880478381063, -0.157966084627367,
               0.111525845436835, 0},
              1e-14);
  expect_taps(kaiser(1000, {{0, 200}}, 200, 30).filter(),
              {-0.030834200755147, -0.039470227056444, 0.077514032529233, 0.291077466924977,
               0.403425856714764, 0.291077466924977, 0.077514032529233, -0.039470227056444,
               -0.030834200755147},
              1e-14);
}

TEST(WindowedSinc, KaiserComesWithinADecibelOfTheAttenuation) {
  const Taps taps = kaiser(1000, {{0, 100}}, 10, 80);
  EXPECT_EQ(taps.length(), 503);
  for (int tenths = 0; tenths <= 5000; ++tenths) {
    if (tenths > 950 && tenths < 1050) continue;
    const double gain = std::abs(direct_response(taps.filter(), tenths / 10'000.0));
    ASSERT_NEAR(gain, tenths <= 950 ? 1 : 0, std::pow(10, -79.0 / 20)) << tenths;
  }
}

TEST(WindowedSinc, RefusesWhatItCannotDo) {
  EXPECT_TRUE(throws<InvalidArgument>([] { return windowed_sinc(100, {{10, 50}}, 8); }, {"odd"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return windowed_sinc(100, {}, 9); }, {"pass band"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return windowed_sinc(100, {{20, 30}, {5, 10}}, 9); },
                                      {"out of order"}));
  EXPECT_TRUE(throws<RateTooLow>([] { return windowed_sinc(100, {{0, 60}}, 9); }, {"60 Hz"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return kaiser(100, {{0, 10}}, 0, 60); }, {"width"}));
  EXPECT_TRUE(throws<InvalidArgument>([] { return kaiser(100, {{0, 10}}, 1e-6, 60); }, {"limit"}));
}

TEST(MinimumPhase, ReflectsZerosIntoTheUnitCircleInEachFilter) {
  // 1 − 2z⁻¹ becomes 2 − z⁻¹, a pure delay becomes none, and silence stays.
  const Taps taps = minimum_phase(Taps::per_channel({1, -2, 0, 0, 0, 3, 0, 0, 0}, 3));
  expect_taps(taps.filter(0), {2, -1, 0}, 1e-12);
  expect_taps(taps.filter(1), {3, 0, 0}, 1e-12);
  expect_taps(taps.filter(2), {0, 0, 0}, 0);
  expect_taps(minimum_phase({-0.5}).filter(), {0.5}, 1e-15);
}

TEST(Response, EqualsTheDefinition) {
  const std::vector<double> taps = random_taps(1000);
  const FrequencyResponse response = frequency_response(taps, 250);
  EXPECT_EQ(response.step * static_cast<double>(response.gain.size() - 1), 125);
  for (std::size_t k = 0; k < response.gain.size(); k += 997) {
    const double frequency = response.step * static_cast<double>(k);
    const std::complex<double> expected = direct_response(taps, frequency / 250);
    EXPECT_LT(std::abs(response.gain[k] - expected), 1e-10);
    EXPECT_LT(std::abs(response_at(taps, 250, frequency) - expected), 1e-10);
  }
  EXPECT_TRUE(throws<InvalidArgument>([] { return measure({}, 250); }, {"at least one tap"}));
}

TEST(Aliasing, IsTheGainAboveTheNewNyquistFrequency) {
  // The gain of two equal taps is cos(π·f / rate), which is highest at the edge of what folds.
  EXPECT_NEAR(dsp::alias_rejection_db({5, 5}, 3), -20 * std::log10(std::cos(pi / 6)), 1e-9);
  EXPECT_EQ(dsp::alias_rejection_db(Taps::per_channel({1, 1, 1, 0}, 2), 2), 0);
  EXPECT_FALSE(aliasing_warning({1.0}, 1));

  const Taps lowpass = design(30'000, {.lowpass = 400});
  EXPECT_FALSE(aliasing_warning(lowpass, 30));
  const std::string warning = aliasing_warning(lowpass, 40, 30'000).value_or("");
  EXPECT_NE(warning.find("375 Hz"), std::string::npos) << warning;
  EXPECT_NE(warning.find("low-pass at 300 Hz"), std::string::npos) << warning;
}

TEST(Aliasing, TheDefaultFilterPassesFourFifthsAndFoldsNothing) {
  for (const std::size_t factor : {2, 3, 30, 1000}) {
    const Taps taps = design(250, anti_alias(250, factor));
    const double nyquist = 0.5 / static_cast<double>(factor);
    for (int percent = 0; percent <= 200; ++percent) {
      if (percent > 80 && percent < 100) continue;
      const double gain = std::abs(direct_response(taps.filter(), nyquist * percent / 100));
      ASSERT_NEAR(gain, percent <= 80 ? 1 : 0, 0.005) << factor << " " << percent;
    }
    EXPECT_FALSE(aliasing_warning(taps, factor));
  }
}

}  // namespace
}  // namespace firth
