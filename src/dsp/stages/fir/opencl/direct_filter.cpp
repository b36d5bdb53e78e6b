#include "dsp/stages/fir/opencl/direct_filter.hpp"

#include <vector>

#include "direct.cl.hpp"
#include "dsp/stages/fir/opencl/tuning.hpp"

namespace firth::dsp::opencl {
namespace {

constexpr std::size_t outputs_per_item = 16;  // RUN in direct.cl.

std::vector<double> taps_by_phase(const FilterBank& bank, TapRange taps) {
  const Phases phases{taps.count, bank.decimate()};
  std::vector<double> values(bank.filters() * phases.count() * phases.length());
  for (std::size_t filter = 0; filter < bank.filters(); ++filter) {
    for (std::size_t tap = 0; tap < taps.count; ++tap) {
      const std::size_t row = (filter * phases.count()) + (tap % phases.decimate);
      values[(row * phases.length()) + (tap / phases.decimate)] =
          bank.oldest_first(filter, taps, tap);
    }
  }
  return values;
}

}  // namespace

DirectFilter::DirectFilter(const KernelContext& context, const FilterBank& bank, TapRange taps)
    : context_(&context),
      built_(context.build_for_group(kernels::direct, direct_group)),
      kernel_(built_.program.kernel("direct")),
      taps_(context.upload(taps_by_phase(bank, taps))) {}

void DirectFilter::apply(const RowTile& tile) {
  const std::size_t spans = divide_up(tile.shape.outputs, built_.group * outputs_per_item);
  kernel_(context_->queue(),
          {.global = tile.shape.channels * spans * built_.group, .group = built_.group}, tile.shape,
          tile.past, tile.block, tile.out, tile.filter_of_channel, taps_);
}

}  // namespace firth::dsp::opencl
