#include "firth/filter_files.hpp"

#include <fmt/core.h>

#include <map>
#include <new>
#include <optional>
#include <set>
#include <utility>

#include "base/option_name.hpp"
#include "base/os/folder.hpp"
#include "firth/error.hpp"
#include "firth/job_options.hpp"
#include "formats/format.hpp"
#include "formats/open_ephys/open_ephys.hpp"
#include "formats/side_files.hpp"
#include "pipeline/job.hpp"

namespace firth {
namespace pipeline {
namespace {

// A recording's files, and the name of its output.
struct Source {
  std::vector<os::Path> files;
  os::Path name;

  // The header of an Open Ephys recording. The jobs for its streams all add to one output.
  std::optional<os::FileId> shared_header{};
};

// A file that must not be replaced.
struct KeptFile {
  std::string role;
  std::optional<os::FileId> shared_header;  // The jobs that have this one may replace it.
};

// One that cannot be opened is taken as a file alone; its job then says what is wrong.
Source find_source(const os::Path& path, const RawOptions& raw) {
  // A table is one file, and opening a text one would read it all.
  if (formats::is_table(path) || formats::is_stream(path)) return {{path}, path.filename()};
  try {
    const std::unique_ptr<formats::Reader> reader = formats::open_reader({path, raw});
    Source source{reader->info().files, reader->output_name(path)};
    if (reader->info().format == formats::ephys_format) {
      source.shared_header = os::status_of(source.files[1]).id;
    }
    return source;
  } catch (const Error&) {
    return {{path}, path.filename()};
  }
}

void make_folder(const os::Path& folder, const os::Access& limit) {
  const os::FileKind kind = os::status_of(folder).kind;
  if (kind == os::FileKind::folder) return;
  if (kind != os::FileKind::missing) {
    throw FileError(fmt::format("{}: is not a folder", folder.string()),
                    std::errc::not_a_directory);
  }
  if (folder.parent_path().has_relative_path()) make_folder(folder.parent_path(), limit);
  os::create_folder(folder, limit);
}

enum class BatchMode : std::uint8_t { filter, plan };

class Batch {
 public:
  Batch(std::span<const os::Path> inputs, const os::Path& folder, const FilterFilesOptions& options,
        BatchMode mode)
      : inputs_(inputs), folder_(folder), options_(options), mode_(mode), job_(options.job) {
    formats::InputAccess access;
    for (const os::Path& input : inputs) {
      sources_.push_back(find_source(input, job_.raw));
      keep(sources_.back().files, {"a file of the input " + input.string()});
      for (const os::Path& file : sources_.back().files) access.add(file);
    }
    make_folder(folder, access.limit_at(os::full_path(folder)));
    if (!options.job.progress) return;
    job_.progress = [this](const Progress& progress) {
      cancelled_ = true;
      options_.job.progress(progress);
      cancelled_ = false;
    };
  }

  std::vector<FileResult> run() {
    std::vector<FileResult> results;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      results.push_back(attempt(inputs_[i], sources_[i]));
      if (options_.finished) options_.finished(results.back());
    }
    return results;
  }

 private:
  FileResult attempt(const os::Path& input, const Source& source) {
    FileResult result{input, folder_ / source.name, FileOutcome::failed};
    try {
      process(source, result);
    } catch (const std::bad_alloc&) {
      if (cancelled_) throw;
      result.reason = "out of memory";
    } catch (const Error& error) {
      if (cancelled_) throw;
      result.reason = options_.spelling ? error.message(options_.spelling) : error.what();
    } catch (const std::exception& error) {
      if (cancelled_) throw;
      result.reason = error.what();
    }
    return result;
  }

  void process(const Source& source, FileResult& result) {
    if (formats::is_stream(result.input)) {
      throw FileError(fmt::format("{}: is a pipe or device, and has no name to give its output",
                                  result.input.string()));
    }
    if (const FileResult* const earlier = earlier_naming(source, result)) {
      result = {result.input, earlier->output, FileOutcome::skipped, std::nullopt,
                fmt::format("it is the same recording as {}", earlier->input.string())};
      return;
    }
    claim_names(source, result);
    if (options_.skip_existing && keep_if_whole(source, result)) {
      result.outcome = FileOutcome::skipped;
      result.reason = fmt::format("{} exists", result.output.string());
      return;
    }
    if (mode_ == BatchMode::plan) {
      check_place(source, result);
      result.outcome = FileOutcome::done;
      return;
    }
    result.summary = run_job(result.input, result.output, job_,
                             [&](const os::Path& path) { refuse_kept(path, source); });
    result.outcome = FileOutcome::done;
    keep_output(result.summary->files, source, result);
    for (const os::Path& file : result.summary->files) folder_cache_.add(file);
  }

  [[nodiscard]] formats::StreamState stream_state(const Source& source,
                                                  const FileResult& result) const {
    if (!source.shared_header) return formats::StreamState::other;
    return formats::ephys_stream_state(result.input, result.output, job_.raw.encoding);
  }

  void check_place(const Source& source, const FileResult& result) const {
    refuse_kept(result.output, source);
    if (job_.overwrite == Overwrite::replace) return;
    if (os::status_of(result.output).kind != os::FileKind::regular) return;
    if (stream_state(source, result) != formats::StreamState::awaited)
      formats::refuse_existing(result.output);
  }

  // A pattern such as * names each file of a recording that has several.
  const FileResult* earlier_naming(const Source& source, const FileResult& result) {
    if (os::status_of(result.input).kind == os::FileKind::missing) return nullptr;
    std::vector<os::Path> files;
    // Links to one file may be meant as outputs of different names, so only folders are resolved.
    for (const os::Path& file : source.files) {
      files.push_back(os::full_path(file.parent_path() / ".") / file.filename());
    }
    const auto [place, first] = recordings_.try_emplace(std::move(files), result);
    return first ? nullptr : &place->second;
  }

  // Even a job that fails holds its name, or a rerun would take another's output for its own.
  // Side files count, since a recording of the same name may be given by one of those.
  void claim_names(const Source& source, const FileResult& result) {
    refuse_claimed(result.output);
    std::set<os::Path> names = {result.output};
    for (const os::Path& file : source.files) {
      names.insert(os::Path(result.output).replace_extension(file.extension()));
    }
    for (const os::Path& name : names) refuse_claimed(name);
    for (const os::Path& name : names) names_.emplace(name, result.input);
  }

  void refuse_claimed(const os::Path& name) const {
    const auto place = names_.find(name);
    if (place == names_.end()) return;
    throw FileError(
        fmt::format("{}: is also the name of the output of {}; filter them into "
                    "different folders",
                    name.string(), place->second.string()));
  }

  // Files are put in place one by one, so a kill may have left some of them.
  bool keep_if_whole(const Source& source, const FileResult& result) {
    if (os::status_of(result.input).kind == os::FileKind::missing) return false;
    if (os::status_of(result.output).kind != os::FileKind::regular) return false;
    refuse_kept(result.output, source);
    if (stream_state(source, result) != formats::StreamState::other) return false;
    const std::vector<os::Path> files = source.files.size() == 1
                                            ? std::vector{result.output}
                                            : find_source(result.output, {}).files;
    if (files.size() < source.files.size()) return false;
    keep_output(files, source, result);
    return true;
  }

  void keep_output(const std::vector<os::Path>& files, const Source& source,
                   const FileResult& result) {
    keep(files, {"the output of " + result.input.string(), source.shared_header});
  }

  void keep(const std::vector<os::Path>& files, const KeptFile& kept) {
    for (const os::Path& file : files) {
      const os::FileStatus status = os::status_of(file);
      if (status.kind != os::FileKind::regular) continue;
      // The number of an output's file that was replaced can come up again for another file.
      const auto [place, is_new] = kept_.try_emplace(status.id, kept);
      if (!is_new && place->second.shared_header) place->second = kept;
    }
  }

  void refuse_kept(const os::Path& path, const Source& source) const {
    const os::FileStatus status = os::status_of(path);
    const auto found = kept_.find(status.id);
    if (status.kind != os::FileKind::regular || found == kept_.end()) return;
    if (source.shared_header && found->second.shared_header == source.shared_header) return;
    throw FileError(fmt::format("{}: is {}, and is never replaced; choose another folder",
                                path.string(), found->second.role));
  }

  std::span<const os::Path> inputs_;
  const os::Path& folder_;
  const FilterFilesOptions& options_;
  BatchMode mode_;
  FilterFileOptions job_;
  bool cancelled_ = false;  // What is being thrown comes from the caller.
  formats::FolderCache folder_cache_;
  std::vector<Source> sources_;
  std::map<std::vector<os::Path>, FileResult> recordings_;
  std::map<os::Path, os::Path> names_;  // The input that each output's name is for.
  std::map<os::FileId, KeptFile> kept_;
};

std::vector<FileResult> run_batch(std::span<const os::Path> inputs, const os::Path& folder,
                                  const FilterFilesOptions& options, BatchMode mode) {
  const FilterFileOptions& job = options.job;
  validate(job);
  if (!job.report.empty()) throw InvalidArgument("a report is for one recording, not for many");
  const auto saves_matrix = [](const JobStep& step) { return !step.save_matrix.empty(); };
  for (const auto& [name, is_given] :
       {std::pair("also", !job.also.empty()), std::pair("join", !job.joined.empty()),
        std::pair("events", !job.events.empty()), std::pair("sync-edges", !job.sync_edges.empty()),
        std::pair("save-probe", !job.save_probe.empty()),
        std::pair("save-matrix", std::ranges::any_of(job.steps, saves_matrix))}) {
    if (!is_given) continue;
    throw InvalidArgument(fmt::format("{} is for one recording, not for many", option_name(name)));
  }
  if (folder.empty()) throw InvalidArgument("the folder for the outputs has no name");
  std::vector<os::Path> step_files;
  static_cast<void>(load_steps(outputs_of({}, job).front(), job, step_files));
  return Batch(inputs, folder, options, mode).run();
}

}  // namespace
}  // namespace pipeline

std::vector<FileResult> filter_files(std::span<const std::filesystem::path> inputs,
                                     const std::filesystem::path& folder,
                                     const FilterFilesOptions& options) {
  return pipeline::run_batch(inputs, folder, options, pipeline::BatchMode::filter);
}

std::vector<FileResult> plan_files(std::span<const std::filesystem::path> inputs,
                                   const std::filesystem::path& folder,
                                   const FilterFilesOptions& options) {
  return pipeline::run_batch(inputs, folder, options, pipeline::BatchMode::plan);
}

}  // namespace firth
