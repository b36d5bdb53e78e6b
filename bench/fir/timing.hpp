#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

namespace firth::bench {

/// The value that `fraction` of `values` lie below. There is at least one.
inline double quantile(std::vector<double> values, double fraction) {
  const auto rank = static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size()));
  const auto place = std::min(values.begin() + rank, values.end() - 1);
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

inline double median(const std::vector<double>& values) {
  return quantile(values, 0.5);
}

template <class Action>
double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median time of `action`, repeated at least three times and for at least `seconds`.
template <class Action>
double median_seconds(double seconds, const Action& action) {
  std::vector<double> times;
  for (double spent = 0; times.size() < 3 || spent < seconds; spent += times.back()) {
    times.push_back(seconds_of(action));
  }
  return median(times);
}

}  // namespace firth::bench
