#include "dsp/estimate/covariance.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace firth::dsp {

using cpu::dot_rows;

Covariance::Covariance(schedule::CpuExecutor& executor, std::size_t channels,
                       const std::vector<ChannelList>& sets)
    : executor_(&executor), kernel_(cpu::select_dot_kernel(executor)), channels_(channels) {
  std::set<std::pair<std::size_t, std::size_t>> pairs;
  for (const ChannelList& set : sets) {
    std::set<std::size_t> threes{channels / dot_rows};
    for (const std::size_t channel : set) threes.insert(channel / dot_rows);
    for (auto greater = threes.begin(); greater != threes.end(); ++greater) {
      for (auto less = threes.begin(); less != std::next(greater); ++less)
        pairs.emplace(*greater, *less);
    }
  }
  pairs_.assign(pairs.begin(), pairs.end());
  clear();
}

void Covariance::clear() {
  totals_.assign(pairs_.size(), {});
}

void Covariance::add(std::span<const std::span<double>> rows) {
  counted_.assign(rows.front().size(), 1);
  add_products(rows);
  // Samples that are not finite are rare, and show in the products.
  const auto is_finite = [](const cpu::DotProducts& products) {
    return std::isfinite(products[0][0] + products[1][1] + products[2][2]);
  };
  if (!std::ranges::all_of(latest_, is_finite)) {
    for (const std::span<double> row : rows) {
      for (std::size_t frame = 0; frame < row.size(); ++frame) {
        if (!std::isfinite(row[frame])) counted_[frame] = 0;
      }
    }
    for (const std::span<double> row : rows) {
      for (std::size_t frame = 0; frame < row.size(); ++frame) {
        if (counted_[frame] == 0) row[frame] = 0;
      }
    }
    add_products(rows);
  }
  for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
    for (std::size_t i = 0; i < dot_rows; ++i) {
      for (std::size_t j = 0; j < dot_rows; ++j) totals_[pair][i][j] += latest_[pair][i][j];
    }
  }
}

void Covariance::add_products(std::span<const std::span<double>> rows) {
  constexpr std::size_t pairs_per_task = 64;
  constexpr std::size_t frames_in_cache = 512;
  latest_.assign(pairs_.size(), {});
  const auto rows_of = [&](std::size_t three, std::size_t frame) {
    cpu::DotRows starts;
    for (std::size_t i = 0; i < dot_rows; ++i) {
      const std::size_t channel = (three * dot_rows) + i;
      starts[i] = channel < channels_ ? &rows[channel][frame] : &counted_[frame];
    }
    return starts;
  };
  executor_->pool().run(
      divide_up(pairs_.size(), pairs_per_task), [&](std::size_t task, std::size_t /*thread*/) {
        const std::size_t end = std::min((task + 1) * pairs_per_task, pairs_.size());
        for (std::size_t frame = 0; frame < counted_.size(); frame += frames_in_cache) {
          for (std::size_t pair = task * pairs_per_task; pair < end; ++pair) {
            kernel_(rows_of(pairs_[pair].first, frame), rows_of(pairs_[pair].second, frame),
                    std::min(frames_in_cache, counted_.size() - frame), latest_[pair]);
          }
        }
      });
}

double Covariance::sum_of(std::size_t a, std::size_t b) const {
  if (a < b) std::swap(a, b);
  const auto pair = std::ranges::lower_bound(pairs_, std::pair(a / dot_rows, b / dot_rows));
  return totals_[pair - pairs_.begin()][a % dot_rows][b % dot_rows];
}

double Covariance::at(std::size_t a, std::size_t b) const {
  const double count = frames();
  return (sum_of(a, b) - (sum_of(a, channels_) * sum_of(b, channels_) / count)) / count;
}

}  // namespace firth::dsp
