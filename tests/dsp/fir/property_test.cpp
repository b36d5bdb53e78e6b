// Random jobs. Each engine draws its own, from a fixed seed; RC_PARAMS overrides the seed and the
// number, as in RC_PARAMS="seed=7 max_success=5000".
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <cmath>
#include <limits>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/hash.hpp"
#include "base/os/system.hpp"
#include "dsp/fir/harness.hpp"

namespace firth::test {
namespace {

using Property = BackendTest;
FIRTH_RUN_ON(Property, engines());

// Draws from [least, most]. A failure shrinks towards `least`, and is shown under `name`.
std::size_t draw(const char* name, std::size_t least, std::size_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1)).as(name);
}

// Small values, where the special cases are, come as often as large ones.
std::size_t draw_size(const char* name, std::size_t least, std::size_t most) {
  const std::size_t halvings = draw("halvings of the next range", 0, 5);
  return draw(name, least, least + ((most - least) >> halvings));
}

bool draw_rarely(const char* name) {
  return draw(name, 0, 3) == 3;
}

template <class List>
auto draw_from(const char* name, const List& list) {
  return list[draw(name, 0, list.size() - 1)];
}

std::vector<Arrangement> draw_arrangements(const char* name) {
  std::vector<Arrangement> list(draw("arrangements", 1, 2));
  for (Arrangement& arrangement : list) arrangement = draw_from(name, arrangements);
  return list;
}

std::vector<std::size_t> draw_blocks() {
  std::vector<std::size_t> blocks(draw("block sizes", 1, 4));
  for (std::size_t& block : blocks) block = draw_size("block", 0, 300);
  blocks.back() += draw_rarely("a big block") ? 1500 : 20;
  return blocks;
}

Taps draw_taps(std::size_t channels, std::uint64_t seed) {
  const std::size_t length = draw_size("taps", 1, 300);
  const std::size_t distinct = draw_from("distinct filters", std::vector{0, 0, 2, 5, 1000});
  if (distinct == 0) return random_taps(length, seed);
  return random_bank(length, channels, distinct, seed);
}

FirOptions draw_options() {
  FirOptions options;
  options.phase = draw_from("phase", std::array{Phase::causal, Phase::zero});
  options.pad = draw_from("pad", std::array{Pad::reflect, Pad::edge, Pad::zero});
  options.causal_pad = draw_from("causal pad", std::array{Pad::zero, Pad::edge, Pad::reflect});
  options.precision = draw_from("precision", std::array{Precision::automatic, Precision::automatic,
                                                        Precision::float32, Precision::float64});
  if (draw_rarely("decimated")) options.decimate = draw_size("decimate", 2, 200);
  if (draw_rarely("missing value")) options.missing_value = 32'767;
  options.placement.threads = draw("threads", 1, 3);
  return options;
}

void draw_damage(Signal& signal) {
  constexpr double huge = std::numeric_limits<double>::infinity();
  for (std::size_t left = draw("values that are not finite", 1, 4); left > 0; --left) {
    std::vector<double>& channel = signal[draw("channel", 0, signal.size() - 1)];
    const std::size_t frame = draw("frame", 0, channel.size() - 1);
    channel[frame] = draw_from("value", std::array{std::nan(""), huge, -huge});
  }
}

Job draw_job() {
  const std::uint64_t seed = draw("seed", 0, 1000);
  const std::size_t channels = draw_size("channels", 1, 40);
  const std::size_t frames = draw_size("frames", 0, 2500);
  Job job{.taps = draw_taps(channels, seed),
          .options = draw_options(),
          .in_type = draw_from("input type", sample_types),
          .out_type = draw_from("output type", sample_types),
          .blocks = draw_blocks(),
          .in_arrangements = draw_arrangements("input arrangement"),
          .out_arrangements = draw_arrangements("output arrangement")};

  const double centre = job.in_type == SampleType::uint16 ? 32'768 : 0;
  job.input = noise(channels, frames, draw_rarely("loud") ? 32'000 : 3000, centre, seed);
  if (draw_rarely("baselines")) job.options.baseline = noise(1, channels, 900, centre, seed)[0];
  if (!is_integer(job.in_type) && frames > 0 && draw_rarely("damaged")) draw_damage(job.input);
  return job;
}

void expect_always(const Backend& backend, void (*property)(const Backend&)) {
  rc::detail::TestParams parameters;
  if (os::environment("RC_PARAMS")) {
    parameters = rc::detail::configuration().testParams;
  } else {
    parameters.seed = hash_bytes(std::as_bytes(std::span(backend.name)));
    parameters.maxSuccess = backend.is_native() ? 150 : 50;
  }
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkTestable([&] { property(backend); }, rc::detail::TestMetadata(), parameters,
                                silent, std::unordered_map<std::string, rc::detail::Reproduce>());
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

TEST_P(Property, AnyJobEqualsTheDirectSum) {
  expect_always(backend(), [](const Backend& backend) {
    const Job job = draw_job();
    Fir fir = make_fir(backend, job);
    Feeder feeder(backend, job);
    if (draw_rarely("saved and restored")) {
      feeder.feed(fir, draw("saved at", 0, job.frames()));
      const std::vector<std::byte> state = fir.save_state();
      fir = make_fir(backend, job);
      fir.restore_state(state);
    }
    const testing::AssertionResult result = is_right(job, feeder.finish(fir));
    if (!result) RC_FAIL(result.message());
  });
}

}  // namespace
}  // namespace firth::test
