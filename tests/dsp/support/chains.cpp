#include "dsp/support/chains.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace firth::test {
namespace {

void require(bool condition, const char* problem) {
  if (!condition) throw std::runtime_error(problem);
}

void feed(const Backend& backend, const ChainJob& job, Chain& chain, FrameRange frames,
          Signal& output) {
  for (std::size_t first = frames.first, turn = 0; first < frames.end; ++turn) {
    const std::size_t left = frames.end - first;
    const std::size_t count =
        job.blocks.empty() ? left : std::min(left, job.blocks[turn % job.blocks.size()]);
    Block in(job.in_type, job.in_arrangement, job.input, first, count);
    const std::vector<std::byte> original = in.bytes();
    const std::size_t predicted = chain.output_frames(count);
    Block out(job.out_type, job.out_arrangement, output.size(), predicted + (turn % 2));
    hand_over(backend, in, out, [&](const auto& from, const auto& to) {
      require(chain.process(from, to) == predicted, "process() wrote other than was predicted");
    });
    require(in.bytes() == original, "the input was changed");
    out.drain_into(output, predicted);
    first += count;
  }
}

void finish(const Backend& backend, const ChainJob& job, Chain& chain, Signal& output) {
  const std::size_t predicted = chain.tail_frames();
  Block out(job.out_type, job.out_arrangement, output.size(), predicted);
  hand_over(backend, out, out, [&](const auto&, const auto& to) {
    require(chain.finish(to) == predicted, "finish() wrote other than was predicted");
  });
  out.drain_into(output, predicted);
}

}  // namespace

std::vector<Backend> backends_and_sharing() {
  std::vector<Backend> all = backends();
  all.push_back(shared_backend(Sharing::planned));
  all.push_back(shared_backend(Sharing::in_turns));
  return all;
}

Chain make_chain(const Backend& backend, const ChainJob& job) {
  ChainOptions options = job.options;
  options.channels = job.input.size();
  options.placement.device = backend.device;
  return {job.steps, options, backend.with_queue()};
}

Signal run(const Backend& backend, const ChainJob& job, Chain& chain, std::size_t first) {
  Signal output(chain.output().channels);
  if (job.saved_at) {
    feed(backend, job, chain, {first, *job.saved_at}, output);
    const std::vector<std::byte> state = chain.save_state();
    chain = make_chain(backend, job);
    chain.restore_state(state);
    first = *job.saved_at;
  }
  feed(backend, job, chain, {first, job.input.front().size()}, output);
  finish(backend, job, chain, output);
  return output;
}

Signal run(const Backend& backend, const ChainJob& job) {
  Chain chain = make_chain(backend, job);
  return run(backend, job, chain);
}

Signal run_window(const Backend& backend, const ChainJob& job, Chain& chain, FrameRange wanted) {
  const std::size_t frames = job.input.front().size();
  const FrameRange needed = chain.input_for(wanted);
  Signal output(chain.output().channels);
  chain.seek(wanted.first);
  feed(backend, job, chain, {needed.first, std::min<std::uint64_t>(needed.end, frames)}, output);
  if (needed.end > frames) finish(backend, job, chain, output);
  for (std::vector<double>& row : output) {
    require(row.size() >= wanted.end - wanted.first, "input_for() asked for too little");
    row.resize(wanted.end - wanted.first);
  }
  return output;
}

testing::AssertionResult is_near(const Signal& actual, const Signal& expected, double tolerance) {
  if (actual.size() != expected.size() || actual.front().size() != expected.front().size()) {
    return testing::AssertionFailure()
           << actual.size() << " x " << actual.front().size() << " samples, where "
           << expected.size() << " x " << expected.front().size() << " are due";
  }
  for (std::size_t channel = 0; channel < actual.size(); ++channel) {
    for (std::size_t frame = 0; frame < actual[channel].size(); ++frame) {
      const double value = actual[channel][frame];
      const double due = expected[channel][frame];
      if (std::isfinite(due) ? std::abs(value - due) <= tolerance : !std::isfinite(value)) continue;
      return testing::AssertionFailure() << "channel " << channel << ", frame " << frame << " is "
                                         << value << ", where " << due << " is due";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace firth::test
