#include "pipeline/output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_name.hpp"
#include "base/text.hpp"
#include "dsp/design/response.hpp"
#include "formats/channels.hpp"
#include "formats/geometry/probe_files.hpp"
#include "formats/taps/matrix_file.hpp"
#include "pipeline/report/gather.hpp"

namespace firth::pipeline {
namespace {

// The total of a count over the channels, and the names of those that have any.
struct Tally {
  std::uint64_t total = 0;
  std::string names;
};

template <class Count>
Tally tally_of(std::span<const ChannelSummary> channels, const Count& count_of) {
  Tally tally;
  std::vector<Channel> counted;
  for (const ChannelSummary& channel : channels) {
    const std::uint64_t count = std::invoke(count_of, channel);
    tally.total += count;
    if (count > 0) counted.push_back({channel.name});
  }
  tally.names = dsp::list_names(counted, dsp::index_range(0, counted.size()));
  return tally;
}

std::uint64_t clipped_in(const ChannelSummary& channel) {
  return channel.counts.clipped;
}

FilterSummary summarise_filter(const dsp::PlannedFilter& filter, dsp::ChainRunner& runner) {
  constexpr double digits = 1000;  // So that symmetric taps give exactly their middle.
  const double own_delay = std::round(dsp::energy_centre(filter.taps.filter()) * digits) / digits;
  const auto added_by_alignment = static_cast<double>(filter.length - filter.taps.length());
  const std::size_t length = filter.sections ? 0 : filter.length;
  return {.step = filter.step,
          .channels = filter.sources,
          .rate = filter.rate,
          .phase = filter.phase,
          .taps = length,
          .sections = filter.sections ? filter.sections->list().size() : 0,
          .delay = filter.sections ? std::round(filter.delay_of_sections * digits) / digits
                                   : own_delay + (added_by_alignment / 2),
          .delay_removed = filter.phase == Phase::causal || filter.sections ? 0 : (length - 1) / 2,
          .device = runner.device(),
          .precision = runner.precision(),
          .placement = runner.explain()};
}

// The route that takes the first of `sources`, or else the first route.
const Route& route_of(const ChannelList& sources, std::span<const Route> routes) {
  const auto found = std::ranges::find_if(routes, [&](const Route& route) {
    return !sources.empty() && std::ranges::count(route.sources(), sources.front()) > 0;
  });
  return found == routes.end() ? routes.front() : *found;
}

// A route that computes without a filter, as a reference does, counts as a filter of one tap.
std::vector<FilterSummary> summarise_filters(const RecordingInfo& info, const Plan& plan,
                                             std::span<const Route> routes) {
  std::vector<FilterSummary> filters;
  for (const dsp::PlannedFilter& filter : plan.chain.filters) {
    filters.push_back(summarise_filter(filter, *route_of(filter.sources, routes).runner()));
  }
  for (const Route& route : routes) {
    const auto is_on_route = [&](const dsp::PlannedFilter& filter) {
      return &route_of(filter.sources, routes) == &route;
    };
    if (!route.computes() || std::ranges::any_of(plan.chain.filters, is_on_route)) continue;
    filters.push_back(summarise_filter(
        {.sources = route.sources(), .rate = info.channels[route.sources().front()].rate},
        *route.runner()));
  }
  return filters;
}

std::vector<SegmentStart> segment_starts(const RecordingInfo& info, const Route& route) {
  std::vector<SegmentStart> starts;
  std::uint64_t frame = 0;
  for (std::size_t i = 0; i < info.segments.size(); ++i) {
    starts.push_back({frame, info.segments[i].onset});
    if (!info.records) break;
    const std::uint64_t records = *formats::segment_end(info, i) - info.segments[i].first_record;
    frame += route.stage().outputs_in_all(records *
                                          info.channels[route.sources().front()].frames_per_record);
  }
  return starts;
}

}  // namespace

Output::Output(const Input& input, const JobOutput& wanted, std::span<const Step> steps,
               const FilterFileOptions& options)
    : input_(input.reader),
      bad_reasons_(input.bad_reasons),
      wanted_(wanted),
      options_(options),
      plan_(make_plan(input, wanted, steps, options)),
      summary_{.output = wanted.path,
               .format = input_.info().format,
               .description = dsp::join_steps(plan_.chain.steps),
               .segments = input_.info().segments.size(),
               .passes = 0} {
  for (const std::string& warning : plan_.chain.warnings) add_warning(warning);
}

void Output::open(formats::OutputFiles& files) {
  writer_ = formats::open_writer(described(), plan_.request, files);
  if (!wanted_.report.empty()) report_ = &files.add(wanted_.report);
  for (const auto& [step, matrix] : plan_.chain.whitenings) {
    const os::Path& path = wanted_.steps[step].save_matrix;
    if (!path.empty()) formats::write_matrix(files.add(path), matrix.dense());
  }
  if (wanted_.save_probe.empty()) return;
  std::vector<Channel> channels;
  for (const std::size_t index : plan_.columns) channels.push_back(plan_.chain.channels[index]);
  formats::write_probe(wanted_.save_probe, channels, files);
}

bool Output::computes() const noexcept {
  return std::ranges::any_of(plan_.chain.provenance, &dsp::Provenance::is_computed);
}

Destination Output::start_pass(ThreadPool& pool, const NamedDevice& device) {
  routes_.clear();  // The last pass's memory is given back first.
  setting_.emplace(RouteSetting{input_, plan_, writer_->shape(), options_, pool, device});
  routes_ = make_routes(*setting_);
  for (Route& route : routes_) {
    if (report_ != nullptr && route.computes()) route.collect_excerpts();
  }
  lost_changes_.assign(input_.info().channels.size(), 0);
  ++summary_.passes;
  return {writer_.get(), routes_};
}

void Output::take_lost_changes() {
  for (std::size_t source = 0; source < lost_changes_.size(); ++source) {
    lost_changes_[source] += plan_.chain.lost_changes->take(source);
  }
}

void Output::refuse_losses() {
  const RecordingInfo& info = input_.info();
  take_lost_changes();
  if (!wanted_.allow_trigger_loss && std::ranges::max(lost_changes_) > 0) {
    throw InvalidArgument(
        fmt::format("{}: the triggers in {} are too close together for the new rate; decimate by "
                    "less, or give {}",
                    info.files.front().string(),
                    tally_of(summarise_channels(), &ChannelSummary::lost_changes).names,
                    option_name("allow-trigger-loss")));
  }

  // Clipping goes on if the writer will change its scale, if the user asked for an integer type, or
  // if a pipe must be kept going. Whitened channels have a fixed step, and saturate.
  const bool asked_for = wanted_.out_type && is_integer(*wanted_.out_type);
  if (writer_->has_scale() || asked_for || !info.records || formats::is_stream(wanted_.path))
    return;
  const std::vector<ChannelCounts> counts = counts_of_columns();
  const auto is_lost = [&](std::size_t column) {
    return counts[column].clipped > 0 && !plan_.provenance(column).is_whitened;
  };
  if (std::ranges::none_of(dsp::index_range(0, counts.size()), is_lost)) return;
  throw InvalidArgument(fmt::format(
      "{}: results of {} would be clipped at the limits of its samples; give {} to keep them, or "
      "name an integer type there to saturate and count them",
      wanted_.path.string(), tally_of(summarise_channels(), clipped_in).names,
      option_name("out-dtype", "float32")));
}

// A writer whose storage is narrower than its columns counts what it clips, and that includes what
// the chain has clipped. It can be asked only once it has stopped writing.
std::vector<ChannelCounts> Output::counts_of_columns() const {
  std::vector<ChannelCounts> all(plan_.columns.size());
  for (const Route& route : routes_) {
    const std::vector<ChannelCounts> counts = route.counts();
    for (std::size_t i = 0; i < counts.size(); ++i) all[route.targets()[i]] = counts[i];
  }
  for (std::size_t column = 0; is_complete_ && column < all.size(); ++column) {
    all[column].clipped = std::max(all[column].clipped, writer_->clipped(column));
  }
  return all;
}

std::vector<ChannelSummary> Output::summarise_channels() const {
  std::vector<ChannelSummary> all;
  for (const Channel& channel : input_.info().channels) {
    // Annotations reach every output but a table, as a channel or as events.
    const bool is_carried =
        channel.kind == ChannelKind::annotation && !formats::is_table(wanted_.path);
    all.push_back({.name = channel.name,
                   .treatment = is_carried ? Treatment::copied : Treatment::left_out,
                   .lost_changes = lost_changes_[all.size()],
                   .bad = bad_reasons_[all.size()]});
  }
  for (const Route& route : routes_) {
    for (std::size_t i = 0; i < route.sources().size(); ++i) {
      all[route.sources()[i]].missing = route.missing()[i];
    }
  }
  const std::vector<ChannelCounts> counts = counts_of_columns();
  for (std::size_t column = 0; column < counts.size(); ++column) {
    const dsp::Provenance& done = plan_.provenance(column);
    if (!done.source) all.push_back({plan_.channel(column).name});
    ChannelSummary& channel = all[done.source.value_or(all.size() - 1)];
    channel.treatment = done.is_computed ? Treatment::filtered : Treatment::copied;
    channel.referenced = done.is_referenced;
    channel.interpolated = done.is_interpolated;
    channel.counts = counts[column];
  }
  return all;
}

void Output::finish_pass() {
  std::vector<std::uint64_t> clipped;
  for (const ChannelCounts& counts : counts_of_columns()) clipped.push_back(counts.clipped);
  writer_->take_clipped_counts(clipped);
  is_complete_ = writer_->finish(summary_.warnings) == formats::Outcome::complete;
  take_lost_changes();
  if (is_complete_) complete_summary();
}

void Output::complete_summary() {
  summary_.filters = summarise_filters(input_.info(), plan_, routes_);
  const FilterSummary first = summary_.filters.empty() ? FilterSummary{} : summary_.filters.front();
  const Route& route = route_of(first.channels, routes_);
  summary_.phase = first.phase;
  summary_.segments = described().info().segments.size();
  summary_.segment_starts = segment_starts(described().info(), route);
  summary_.channels = summarise_channels();

  const auto warn_of = [&](std::string_view what, const auto& count_of) {
    const Tally tally = tally_of(summary_.channels, count_of);
    if (tally.total == 0) return;
    add_warning(fmt::format("{}: {}, in {}", what, with_commas(tally.total), tally.names));
  };
  const formats::BlockShape& shape = writer_->shape();
  const bool as_zero = !shape.missing && is_integer(shape.columns[route.targets().front()].type);
  warn_of("samples clipped at the limits of the output type", clipped_in);
  warn_of("samples of the input that are missing or not finite", &ChannelSummary::missing);
  warn_of(as_zero ? "results that were not finite, written as 0"
                  : "results that a missing sample reaches, written as missing",
          [](const ChannelSummary& channel) { return channel.counts.not_finite; });
  warn_of("trigger changes too close together to survive decimation",
          &ChannelSummary::lost_changes);
}

std::optional<Report> Output::write_report(const JobSummary& summary) {
  if (report_ == nullptr) return std::nullopt;
  Report report = gather_report(*setting_, routes_, wanted_, summary);
  report_->write(formats::bytes_of(report_page(report)));
  return report;
}

void Output::add_warning(const std::string& warning) {
  if (std::ranges::count(summary_.warnings, warning) == 0) summary_.warnings.push_back(warning);
}

const JobSummary& Output::summary() {
  for (const Route& route : routes_) {
    if (route.runner() == nullptr) continue;
    for (const std::string& warning : route.runner()->warnings()) add_warning(warning);
  }
  return summary_;
}

}  // namespace firth::pipeline
