// Recordings: reading them, and filtering one into another.
#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "arrays.hpp"
#include "bindings.hpp"
#include "firth/filter_files.hpp"
#include "firth/recording.hpp"
#include "gil.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

using Path = std::filesystem::path;

std::optional<SampleType> type_option(const nb::dict& options, const char* name) {
  return choice<SampleType>(options, name, {"int16", "uint16", "int32", "float32", "float64"});
}

RawOptions raw_options(const nb::dict& options) {
  return {.channels = positive(options, "channels"),
          .type = type_option(options, "dtype"),
          .rate = number(options, "rate"),
          .layout = choice<Layout>(options, "layout", {"interleaved", "planar"}),
          .encoding = keyword<std::string>(options, "encoding", "a string").value_or("")};
}

FilterFileOptions job_options(const nb::dict& options) {
  const auto path = [&](const char* name) {
    return keyword<Path>(options, name, "a path").value_or(Path());
  };
  const auto names = [&](const char* name) {
    using Names = std::vector<std::string>;
    return keyword<Names>(options, name, "a list of names").value_or(Names());
  };
  const auto taps = keyword<TapsArray>(options, "taps", "an array or a path");
  return {.taps = taps ? std::optional(taps_of(*taps)) : std::nullopt,
          .taps_file = path("taps_file"),
          .taps_scale = number(options, "taps_scale"),
          .design = design_options(options),
          .phase = phase_option(options),
          .pad = pad_option(options),
          .decimate = positive(options, "decimate").value_or(1),
          .align_adc = flag(options, "align_adc"),
          .reference = choice<Statistic>(options, "reference", {"median", "mean"}),
          .pick = names("pick"),
          .skip = names("skip"),
          .raw = raw_options(options),
          .out_type = type_option(options, "out_dtype"),
          .overwrite = flag(options, "overwrite") ? Overwrite::replace : Overwrite::refuse,
          .report = path("report"),
          .placement = placement_option(options),
          .precision = precision_option(options)};
}

// Returns `run(job)` without the GIL, but takes it after each block, for Ctrl-C and `progress`.
template <class Run>
auto run_job(const nb::dict& options, const Run& run) {
  FilterFileOptions job = job_options(options);
  const nb::object progress = options.get("progress", nb::none());
  WithoutGil released;
  job.progress = [&](const Progress& now) {
    released.with_gil([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (!progress.is_none()) progress(now.samples, now.total_samples);
    });
  };
  return run(job);
}

nb::dict filter_dict(const FilterSummary& filter) {
  nb::dict dict;
  dict["channels"] = filter.channels;
  dict["rate"] = filter.rate;
  dict["taps"] = filter.taps;
  dict["delay"] = filter.delay;
  dict["delay_removed"] = filter.delay_removed;
  dict["device"] = message(filter.device);
  dict["precision"] = filter.precision == Precision::float64 ? "float64" : "float32";
  return dict;
}

nb::dict channel_summary_dict(const ChannelSummary& channel) {
  constexpr std::array treatments = {"filtered", "copied", "left_out"};
  nb::dict dict;
  dict["name"] = message(channel.name);
  dict["treatment"] = treatments[static_cast<std::size_t>(channel.treatment)];
  dict["clipped"] = channel.counts.clipped;
  dict["not_finite"] = channel.counts.not_finite;
  dict["lost_changes"] = channel.lost_changes;
  return dict;
}

nb::dict summary_dict(const JobSummary& summary) {
  nb::dict dict;
  dict["format"] = summary.format;
  dict["files"] = summary.files;
  dict["description"] = message(summary.description);
  dict["filters"] = list_of(summary.filters, filter_dict);
  dict["channels"] = list_of(summary.channels, channel_summary_dict);
  dict["segments"] = summary.segments;
  dict["samples"] = summary.samples;
  dict["seconds"] = summary.seconds;
  dict["warnings"] = messages(summary.warnings);
  return dict;
}

nb::dict result_dict(const FileResult& result) {
  constexpr std::array outcomes = {"done", "skipped", "failed"};
  nb::dict dict;
  dict["input"] = result.input;
  dict["output"] = result.output;
  dict["outcome"] = outcomes[static_cast<std::size_t>(result.outcome)];
  dict["summary"] = result.summary ? nb::object(summary_dict(*result.summary)) : nb::none();
  dict["reason"] = message(result.reason);
  return dict;
}

template <auto Function>
nb::list run_many(const std::vector<Path>& inputs, const Path& folder, const nb::dict& options) {
  const bool skip_existing = flag(options, "skip_existing");
  const auto run = [&](const FilterFileOptions& job) {
    return Function(inputs, folder, {.job = job, .skip_existing = skip_existing});
  };
  return list_of(run_job(options, run), result_dict);
}

nb::dict channel_dict(const Channel& channel, const RecordingInfo& info) {
  nb::dict dict;
  dict["name"] = message(channel.name);
  dict["unit"] = message(channel.unit);
  dict["kind"] = name_of(channel.kind);
  dict["rate"] = channel.rate;
  dict["frames"] = info.records.value_or(0) * channel.frames_per_record;
  return dict;
}

nb::dict info_dict(const Recording& recording) {
  const RecordingInfo& info = recording.info();
  nb::dict dict;
  dict["format"] = info.format;
  dict["files"] = info.files;
  dict["records"] = info.records.value_or(0);
  dict["channels"] =
      list_of(info.channels, [&](const Channel& channel) { return channel_dict(channel, info); });
  dict["segments"] = list_of(info.segments, [](const Segment& segment) {
    return nb::make_tuple(segment.first_record, segment.onset);
  });
  dict["warnings"] = messages(info.warnings);
  return dict;
}

void bind_recording(nb::module_& module) {
  module.def("open_recording", [](const Path& path, const nb::dict& options) {
    const RawOptions raw = raw_options(options);
    return without_gil([&] { return Recording(path, raw); });
  });
  nb::class_<Recording>(module, "Recording")
      .def("info", info_dict)
      .def(
          "read",
          [](Recording& recording, const std::vector<std::size_t>& channels, std::uint64_t first,
             const OutputArray& out) {
            without_gil([&] { recording.read(channels, first, view_of(out)); });
          },
          nb::arg("channels"), nb::arg("first"), nb::arg("out").noconvert());
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_recording(module);
  module.def("filter_file", [](const Path& in, const Path& out, const nb::dict& options) {
    return summary_dict(
        run_job(options, [&](const FilterFileOptions& job) { return filter_file(in, out, job); }));
  });
  module.def("filter_files", run_many<filter_files>);
  module.def("plan_files", run_many<plan_files>);
}

}  // namespace firth::python
