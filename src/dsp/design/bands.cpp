#include "dsp/design/bands.hpp"

#include <algorithm>

#include "dsp/design/butterworth.hpp"
#include "dsp/design/window_rules.hpp"

namespace firth::dsp {
namespace {

Bands bands_of_part(const Part& part, const std::vector<Edge>& edges, double rate) {
  // A transition may just fill the room beside it, and then rounding must not lose the band.
  const double rounding = 1e-12 * rate;
  Bands bands;
  for (std::size_t i = 0; i <= edges.size(); ++i) {
    const bool passes = (i % 2 == 0) == part.passes_dc();
    const auto side = passes ? &Edge::pass : &Edge::stop;
    const double low = i == 0 ? 0 : edges[i - 1].*side;
    const double high = i == edges.size() ? rate / 2 : edges[i].*side;
    if (low > high + rounding) continue;
    const double start = std::min(low, rate / 2);
    (passes ? bands.pass : bands.stop).push_back({start, high < start + rounding ? start : high});
  }
  return bands;
}

std::vector<Band> common_bands(const std::vector<Band>& first, const std::vector<Band>& second) {
  std::vector<Band> common;
  for (const Band a : first) {
    for (const Band b : second) {
      const Band both{std::max(a.low, b.low), std::min(a.high, b.high)};
      if (both.low <= both.high) common.push_back(both);
    }
  }
  return common;
}

std::vector<Band> merged_bands(std::vector<Band> bands) {
  std::ranges::sort(bands, {}, &Band::low);
  std::vector<Band> merged;
  for (const Band band : bands) {
    if (merged.empty() || band.low > merged.back().high) merged.push_back(band);
    merged.back().high = std::max(merged.back().high, band.high);
  }
  return merged;
}

}  // namespace

std::vector<Edge> edges_of(const Part& part, double rate) {
  if (is_recursive(part.method)) return recursive_edges(part, rate);
  if (part.method == DesignMethod::catgt) return catgt_edges(part);
  return plan_window_design(part, rate).edges;
}

Bands designed_bands(double rate, const DesignOptions& options) {
  Bands all{.pass = {{0, rate / 2}}};
  for (const Part& part : parts_of(options, rate)) {
    const Bands own = bands_of_part(part, edges_of(part, rate), rate);
    all.pass = common_bands(all.pass, own.pass);
    all.stop.insert(all.stop.end(), own.stop.begin(), own.stop.end());
  }
  all.stop = merged_bands(all.stop);
  return all;
}

Bands apparent_bands(const GainCurve& curve, double threshold) {
  const std::vector<double>& gains = curve.gains;
  Bands bands;
  for (std::size_t begin = 0, end = 0; begin < gains.size(); begin = end) {
    const bool passes = gains[begin] > threshold;
    while (end < gains.size() && (gains[end] > threshold) == passes) ++end;

    const auto is_further = [&](std::size_t to, std::size_t from) {
      return passes ? gains[to] > gains[from] : gains[to] < gains[from];
    };
    std::size_t first = begin;
    std::size_t last = end - 1;
    while (begin > 0 && first < last && is_further(first + 1, first)) ++first;
    while (end < gains.size() && last > first && is_further(last - 1, last)) --last;
    (passes ? bands.pass : bands.stop)
        .push_back(
            {static_cast<double>(first) * curve.step, static_cast<double>(last) * curve.step});
  }
  return bands;
}

}  // namespace firth::dsp
