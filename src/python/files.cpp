// Recordings: reading them, and filtering one into another.
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "arrays.hpp"
#include "bindings.hpp"
#include "firth/chain.hpp"
#include "firth/summaries.hpp"
#include "gil.hpp"
#include "keywords.hpp"
#include "values.hpp"

namespace firth::python {
namespace {

using Path = std::filesystem::path;

JobOutput output_from(const nb::dict& keywords) {
  OptionValues values = options_from(keywords);
  values.output.path = keyword<Path>(keywords, "output", "a path").value_or(Path());
  values.output.steps =
      keywords.contains("steps") ? steps_from(keywords["steps"]) : std::vector{values.step};
  if (const PlainObject own = step_keywords(values.step);
      keywords.contains("steps") && !own.empty()) {
    throw InvalidArgument(
        fmt::format("give {}= in one of the steps, and not beside them", own.front().name));
  }
  return values.output;
}

// Summarises `run(job)`, which runs without the GIL but takes it after each block, for Ctrl-C and
// `progress`.
template <class Run>
nb::object run_job(const nb::dict& keywords, const Run& run) {
  std::vector outputs{output_from(keywords)};
  for (const nb::handle also : keywords.get("also", nb::list())) {
    outputs.push_back(output_from(nb::cast<nb::dict>(also)));
  }
  FilterFileOptions job = with_outputs(options_from(keywords).job, outputs);
  job.joined = keyword<std::vector<Path>>(keywords, "join", "a list of paths").value_or(job.joined);
  const nb::object progress = keywords.get("progress", nb::none());
  const PlainValue summary = [&] {
    WithoutGil released;
    job.progress = [&](const Progress& now) {
      released.with_gil([&] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (!progress.is_none()) progress(now.samples, now.total_samples);
      });
    };
    return to_plain(run(job), job);
  }();
  return object_of(summary);
}

template <auto Function>
nb::object run_many(const std::vector<Path>& inputs, const Path& folder, const nb::dict& keywords) {
  const bool skip_existing =
      keyword<bool>(keywords, "skip_existing", "True or False").value_or(false);
  const auto run = [&](const FilterFileOptions& job) {
    return Function(inputs, folder,
                    {.job = job, .skip_existing = skip_existing, .spelling = spell_as_keyword});
  };
  return run_job(keywords, run)["results"];
}

void bind_recording(nb::module_& module) {
  module.def("open_recording", [](const Path& path, const nb::dict& keywords) {
    const RawOptions raw = options_from(keywords).job.raw;
    return without_gil([&] { return Recording(path, raw, WithoutGil::check_signals); });
  });
  nb::class_<Recording> recording(module, "Recording");
  recording.def("info", [](const Recording& self) { return object_of(to_plain(self.info())); });
  recording.def("find", [](const Recording& self, const std::vector<std::string>& picks) {
    return picked_channels(self.info().channels, picks);
  });
  recording.def("read", [](Recording& self, const std::vector<std::size_t>& channels,
                           std::uint64_t first, const OutputArray& out) {
    without_gil([&] { self.read(channels, first, view_of(out)); });
  });
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_recording(module);
  module.def("filter_file", [](const Path& in, const Path& out, const nb::dict& keywords) {
    return run_job(keywords,
                   [&](const FilterFileOptions& job) { return filter_file(in, out, job); });
  });
  module.def("filter_files", run_many<filter_files>);
  module.def("plan_files", run_many<plan_files>);
}

}  // namespace firth::python
