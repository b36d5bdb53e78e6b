#include "dsp/opencl/fft_filter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "overlap_save.cl.hpp"

namespace firth::dsp::opencl {
namespace {

constexpr std::size_t radix = 16;

// Frames that one work-item of `spoil` answers for, unless the taps reach further.
constexpr std::size_t spoil_frames = 1024;

// The table that group_fft.cl describes, as re and im in turn.
std::vector<double> twiddle_table(std::size_t points) {
  std::vector<double> table;
  for (const std::size_t size : {points, points / radix}) {
    for (const std::size_t exponent : {1, 2, 3, 4, 8, 12}) {
      for (std::size_t point = 0; point < size / radix; ++point) {
        const double turns = static_cast<double>(exponent * point) / static_cast<double>(size);
        table.push_back(std::cos(2 * std::numbers::pi * turns));
        table.push_back(-std::sin(2 * std::numbers::pi * turns));
      }
    }
  }
  return table;
}

}  // namespace

// `Pairs` in overlap_save.cl.
struct FftFilter::KernelPairs {
  std::int32_t size;
  std::int32_t step;
  std::uint32_t per_channel;
  std::uint32_t first;
  std::uint32_t stamp;
};

FftKernels::FftKernels(const Workplace& place, const Coding& coding, std::size_t group_points)
    : workplace(&place),
      points(group_points),
      input_is_finite(is_integer(coding.in)),
      program(place.build(kernels::overlap_save, "POINTS", points)),
      convolve_pairs(program.kernel("convolve_pairs")),
      split_pairs(program.kernel("split_pairs")),
      split_more(program.kernel("split_more")),
      convolve_parts(program.kernel("convolve_parts")),
      merge_more(program.kernel("merge_more")),
      merge_pairs(program.kernel("merge_pairs")),
      transform_parts(program.kernel("transform_parts")),
      spoil(program.kernel("spoil")),
      twiddles(place.upload(twiddle_table(points))),
      suspects(place.context().allocate<std::uint32_t>(coding.channels())) {
  place.queue().fill(suspects, 0, suspects.size(), 0);
}

bool FftKernels::fit() const {
  const Device& device = workplace->queue().device();
  return std::ranges::all_of(program.kernel_names(), [&](const std::string& name) {
    return program.kernel(name).info(device).max_group_size >= points / radix;
  });
}

template <class... Arguments>
void FftFilter::launch(const Kernel& kernel, std::size_t points,
                       const Arguments&... arguments) const {
  kernel(kernels_->workplace->queue(),
         {.global = round_up(points, kernels_->points) / radix, .group = kernels_->points / radix},
         arguments...);
}

FftFilter::FftFilter(FftKernels& kernels, const FilterBank& bank, TapRange taps, std::size_t size)
    : kernels_(&kernels), size_(size), point_bytes_(2 * size_of(kernels.workplace->real())) {
  const std::size_t points = bank.filters() * size;
  kernels.workplace->reserve(spectra_, points * point_bytes_);
  std::vector<double> values(2 * size);
  for (std::size_t filter = 0; filter < bank.filters(); ++filter) {
    // Placed at −k, the taps correlate. The scale is the one that the inverse transform lacks.
    for (std::size_t k = 0; k < taps.count; ++k) {
      values[2 * ((size - k) % size)] =
          bank.oldest_first(filter, taps, k) / static_cast<double>(size);
    }
    kernels.workplace->write(spectra_, filter * values.size(), values);
  }
  for (std::size_t block = size; block > kernels.points; block /= radix) {
    launch(kernels.split_more, points, static_cast<std::int32_t>(block), spectra_);
  }
  launch(kernels.transform_parts, points, spectra_, kernels.twiddles);
}

void FftFilter::apply(const RowTile& tile) {
  const std::size_t step = fft_step(size_, tile.shape.taps);
  const std::size_t per_channel = divide_up(tile.shape.frames - tile.shape.taps + 1, 2 * step);
  const KernelPairs pairs{.size = static_cast<std::int32_t>(size_),
                          .step = static_cast<std::int32_t>(step),
                          .per_channel = static_cast<std::uint32_t>(per_channel),
                          .stamp = ++kernels_->stamp};
  const std::size_t count = tile.channels * per_channel;
  if (size_ == kernels_->points) {
    launch(kernels_->convolve_pairs, count * size_, tile.shape, pairs, tile.past, tile.block,
           tile.out, kernels_->suspects, tile.filter_of_channel, spectra_, kernels_->twiddles);
  } else {
    convolve_in_passes(tile, pairs, count);
  }
  if (!kernels_->input_is_finite) spoil(tile);
}

void FftFilter::convolve_in_passes(const RowTile& tile, KernelPairs pairs, std::size_t count) {
  FftKernels& k = *kernels_;
  const std::size_t batch = std::clamp<std::size_t>(
      scratch_bytes(k.workplace->info()) / (size_ * point_bytes_), 1, count);
  k.workplace->reserve(k.scratch, batch * size_ * point_bytes_);
  for (std::size_t first = 0; first < count; first += batch) {
    pairs.first = static_cast<std::uint32_t>(first);
    const std::size_t points = std::min(batch, count - first) * size_;
    launch(k.split_pairs, points, tile.shape, pairs, tile.past, tile.block, k.suspects, k.scratch);
    for (std::size_t block = size_ / radix; block > k.points; block /= radix) {
      launch(k.split_more, points, static_cast<std::int32_t>(block), k.scratch);
    }
    launch(k.convolve_parts, points, tile.shape, pairs, k.scratch, tile.filter_of_channel, spectra_,
           k.twiddles);
    for (std::size_t block = k.points * radix; block < size_; block *= radix) {
      launch(k.merge_more, points, static_cast<std::int32_t>(block), k.scratch);
    }
    launch(k.merge_pairs, points, tile.shape, pairs, k.scratch, tile.out);
  }
}

void FftFilter::spoil(const RowTile& tile) const {
  const std::size_t run =
      divide_up(std::max<std::size_t>(spoil_frames, tile.shape.taps), tile.shape.decimate);
  const std::size_t items = tile.channels * divide_up(tile.shape.outputs, run);
  launch(kernels_->spoil, items * radix, tile.shape, kernels_->stamp,
         static_cast<std::int32_t>(tile.channels), static_cast<std::int32_t>(run), tile.past,
         tile.block, tile.out, kernels_->suspects);
}

}  // namespace firth::dsp::opencl
