#include "dsp/fir/engine.hpp"

#include <algorithm>

#include "base/sample_dispatch.hpp"
#include "dsp/fir/padding.hpp"

namespace firth::dsp {
namespace {

constexpr std::size_t forced_shortest_partition = 8;

// Up to this many times the head, all the taps in one tile cost no more than their parts.
constexpr std::size_t heads_worth_partitioning = 3;

Samples host_rows_like(const Samples& rows, void* data) {
  return Samples::rows(data, rows.type, rows.channels, rows.frames, rows.frames);
}

}  // namespace

Engine::Engine(Backend& backend, const FilterBank& bank, const Timeline& timeline, Pad pad,
               Algorithm algorithm)
    : backend_(&backend),
      timeline_(timeline),
      pad_(pad),
      algorithm_(algorithm),
      history_(*backend_, timeline.keep()),
      partitions_(*backend_, bank,
                  algorithm == Algorithm::partitioned ? forced_shortest_partition
                                                      : backend_->shortest_partition()) {}

bool Engine::is_starting() const noexcept {
  return timeline_.lead > 0 && position_ < timeline_.wait;
}

bool Engine::is_small(const Samples& block) const noexcept {
  return !is_starting() && block.frames <= history_.room();
}

void Engine::process(Samples block, const Samples& out, TileRunner& runner) {
  if (is_starting()) {
    const std::size_t count = std::min<std::size_t>(block.frames, timeline_.wait - position_);
    history_.append(block.slice_frames(0, count));
    position_ += count;
    if (position_ < timeline_.wait) return;
    pad_start();
    block = block.last_frames(block.frames - count);
  }
  advance(block, out, runner);
}

void Engine::finish(const Samples& out, TileRunner& runner) {
  if (out.frames > 0) {
    if (is_starting()) pad_start();
    const std::size_t last = std::min<std::uint64_t>(position_, timeline_.delay + 1);
    const Samples signal = history_.frames().last_frames(last);
    advance(make_padding(*backend_, signal, End::finish, pad_, timeline_.delay, padding_), out,
            runner);
  }
  restart();
}

// The history holds the whole signal so far, after zeros. The padding replaces those.
void Engine::pad_start() {
  const Samples padded = history_.frames().last_frames(timeline_.lead + position_);
  const Samples signal = padded.last_frames(position_);
  backend_->copy(make_padding(*backend_, signal, End::start, pad_, timeline_.lead, padding_),
                 padded.slice_frames(0, timeline_.lead));
}

// A small block joins the history and is read from there. A large one is read where it lies.
void Engine::advance(const Samples& block, const Samples& out, TileRunner& runner) {
  if (block.frames <= history_.room()) {
    record(block);
    if (out.frames > 0) runner.run(last_tile({}, out));
    return;
  }
  position_ += block.frames;
  if (out.frames > 0) runner.run(last_tile(block, out));
  history_.append(block);
}

void Engine::record(const Samples& block) {
  history_.append(block);
  position_ += block.frames;
}

void Engine::write_recorded(std::size_t block_frames, const Samples& out) {
  if (out.frames == 0) return;
  const std::size_t head = head_for(block_frames);
  if (partitions_.reach_past(head)) {
    partitions_.convolve(last_tile({}, out), timeline_.outputs_before(position_) - out.frames,
                         head);
  } else {
    backend_->convolve(last_tile({}, out));
  }
}

// The tile of the latest outputs, where the signal ends with the history and then `block`.
Tile Engine::last_tile(const Samples& block, const Samples& out) const noexcept {
  const Samples past = history_.frames();
  const std::uint64_t first_output = timeline_.outputs_before(position_) - out.frames;
  const std::uint64_t first_end = (first_output * timeline_.decimate) + timeline_.delay + 1;
  const std::size_t start = past.frames + block.frames - (position_ - first_end) - timeline_.taps;
  return {past, block, start, {0, timeline_.taps}, out};
}

// The fewest taps to apply to a block at once.
std::size_t Engine::head_for(std::size_t block_frames) const noexcept {
  if (algorithm_ == Algorithm::partitioned) return 0;
  const std::size_t head = std::max(2 * block_frames, backend_->shortest_partition());
  const bool pays = timeline_.taps > heads_worth_partitioning * head;
  return algorithm_ == Algorithm::automatic && pays ? head : timeline_.taps;
}

Samples Engine::hold(const Samples& block) {
  if (held_.samples.frames < block.frames) held_ = backend_->allocate(block.frames);
  const Samples copy = held_.samples.slice_frames(0, block.frames);
  backend_->copy(block, copy);
  return copy;
}

void Engine::catch_up(const Engine& leader) {
  position_ = leader.position_;
  partitions_.forget();
  backend_->copy(leader.kept(), kept());
}

void Engine::restart() {
  position_ = 0;
  partitions_.forget();
  history_.clear();
}

Samples Engine::kept() const noexcept {
  return history_.frames().last_frames(timeline_.keep());
}

std::vector<double> Engine::read_history() {
  const Samples rows = kept();
  return with_real_type(rows.type, [&]<class Real>(Real) {
    std::vector<Real> values(rows.channels * rows.frames);
    backend_->copy(rows, host_rows_like(rows, values.data()));
    return std::vector<double>(values.begin(), values.end());
  });
}

void Engine::resume(std::uint64_t position, std::span<const double> history) {
  position_ = position;
  partitions_.forget();
  const Samples rows = kept();
  with_real_type(rows.type, [&]<class Real>(Real) {
    std::vector<Real> values(history.begin(), history.end());
    backend_->copy(host_rows_like(rows, values.data()), rows);
  });
}

}  // namespace firth::dsp
