#include "dsp/stages/fir/channel_groups.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "schedule/opencl_executor.hpp"

namespace firth::dsp {
namespace {

// The spectrum of a filter takes up to this many times the memory of a channel's history.
constexpr std::size_t histories_per_spectrum = 8;

FilterBank bank_of_group(const FilterBank& all, std::size_t first, std::size_t count) {
  const std::size_t filters = all.filters() == 1 ? 1 : count;
  std::vector<double> taps;
  for (const std::uint32_t filter : all.filter_of_channel().subspan(first, filters)) {
    for (std::size_t tap = 0; tap < all.length(); ++tap) {
      taps.push_back(all.oldest_first(filter, {tap, 1}, 0));
    }
  }
  return {Taps::per_channel(std::move(taps), filters), count, all.decimate()};
}

Conversion conversion_of_group(Conversion all, std::size_t first, std::size_t count) {
  for (std::vector<double>* baseline : {&all.in_baseline, &all.out_baseline}) {
    const std::span<const double> kept = std::span(*baseline).subspan(first, count);
    *baseline = std::vector(kept.begin(), kept.end());
  }
  return all;
}

class ChannelGroups final : public BoundStage {
 public:
  ChannelGroups(const FilterBank& bank, std::size_t channels_each, const Binding& binding,
                const BindFilter& bind) {
    const std::size_t channels = bank.filter_of_channel().size();
    for (std::size_t first = 0; first < channels; first += channels_each) {
      const std::size_t count = std::min(channels_each, channels - first);
      groups_.push_back({first, count, bank_of_group(bank, first, count), nullptr});
      groups_.back().bound = bind(
          groups_.back().bank, binding.with(conversion_of_group(binding.conversion, first, count)));
    }
  }

  void start_at(std::uint64_t output) override {
    for (Group& group : groups_) group.bound->start_at(output);
  }

  void process(std::uint64_t position, const Samples& in, const Samples& out) override {
    for (Group& group : groups_) group.bound->process(position, group.of(in), group.of(out));
  }

  void finish(std::uint64_t frames, const Samples& out) override {
    for (Group& group : groups_) group.bound->finish(frames, group.of(out));
  }

  void save(std::uint64_t position, std::vector<double>& state) override {
    for (Group& group : groups_) group.bound->save(position, state);
  }

  void restore(std::uint64_t position, std::span<const double>& state) override {
    for (Group& group : groups_) group.bound->restore(position, state);
  }

  void prepare(std::size_t frames) override {
    for (Group& group : groups_) group.bound->prepare(frames);
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    for (Group& group : groups_)
      group.bound->collect_counts(totals.subspan(group.first, group.count));
  }

 private:
  struct Group {
    std::size_t first;
    std::size_t count;
    FilterBank bank;
    std::unique_ptr<BoundStage> bound;

    [[nodiscard]] Samples of(const Samples& all) const { return all.slice_channels(first, count); }
  };

  std::deque<Group> groups_;
};

}  // namespace

std::unique_ptr<BoundStage> bind_in_groups(const FilterBank& bank, std::size_t frames,
                                           const Binding& binding, const BindFilter& bind) {
  const schedule::OpenClExecutor* const device = binding.executor.opencl();
  if (device == nullptr) return bind(bank, binding);

  const std::size_t channels = bank.filter_of_channel().size();
  const std::size_t rows = device->most_rows(binding.conversion.real, frames);
  const std::size_t spectra = rows / histories_per_spectrum;
  const std::size_t most = std::max<std::size_t>(bank.filters() > spectra ? spectra : rows, 1);
  if (channels <= most) return bind(bank, binding);
  return std::make_unique<ChannelGroups>(bank, divide_up(channels, divide_up(channels, most)),
                                         binding, bind);
}

}  // namespace firth::dsp
