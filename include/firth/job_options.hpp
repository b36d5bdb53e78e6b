// The one table of a job's options. The command's flags and help, Python's keywords, and the
// options in a summary all come from it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "firth/filter_file.hpp"
#include "firth/plain_value.hpp"

namespace firth {

/// What an option applies to, and so how often a job can have it.
enum class OptionScope : std::uint8_t {
  step,    ///< One step of processing.
  output,  ///< One output.
  job,     ///< The input, or the job as a whole.
};

/// What an option takes, and what its PlainValue holds.
enum class OptionType : std::uint8_t {
  flag,     ///< No word; a bool.
  number,   ///< A double.
  count,    ///< A whole number of at least 1.
  choice,   ///< One of its choices, as a string.
  text,     ///< A string.
  path,     ///< A path.
  band,     ///< Two words; a list of two doubles.
  numbers,  ///< One word with commas; a list of doubles.
  bands,    ///< One word, as in "8-12,13-30"; a list of such lists as a band has.
  names,    ///< One word with commas; a list of strings.
};

/// Room for one value of every option, each in the member of its scope.
struct OptionValues {
  JobStep step{};
  JobOutput output{};
  FilterFileOptions job{};
};

struct JobOption {
  std::string_view name;  ///< As in "out-dtype", which the command spells "--out-dtype".
  std::string keyword;    ///< Python's, as in "out_dtype".
  OptionScope scope = OptionScope::job;
  std::string_view heading;  ///< Under which the help lists it.

  OptionType type = OptionType::flag;

  /// Whether, in place of a path, it can be the numbers that the file would hold: a list of
  /// doubles, or a list of such rows.
  bool takes_array = false;

  std::vector<std::string_view> choices;
  std::string_view placeholder;  ///< For its words in the help, as in "LO HI". A choice has none.
  std::string_view help;
  std::string_view default_text;  ///< What holds without it; empty if that is just its absence.

  /// Stores a value of the option's type.
  std::function<void(OptionValues&, const PlainValue&)> set;

  /// Its value, unless that is the default.
  std::function<std::optional<PlainValue>(const OptionValues&)> get;
};

/// Every option. Those of a step are in the order in which they act.
[[nodiscard]] std::span<const JobOption> job_options();

/// The option of that name, or null.
[[nodiscard]] const JobOption* find_job_option(std::string_view name);

/// The value that the words after an option stand for; there are as many as its type takes. Throws
/// InvalidArgument, naming the option.
[[nodiscard]] PlainValue parse_option(const JobOption& option, std::span<const std::string> words);

/// Each output of a job, from `out` on, with its steps. Throws InvalidArgument if `options` have
/// both a list of steps and the members of one.
[[nodiscard]] std::vector<JobOutput> outputs_of(const std::filesystem::path& out,
                                                const FilterFileOptions& options);

/// The reverse: the options of `job` as a whole, with one or more `outputs` in place of its own.
[[nodiscard]] FilterFileOptions with_outputs(const FilterFileOptions& job,
                                             std::span<const JobOutput> outputs);

/// The options that `step` sets, by their keywords.
[[nodiscard]] PlainObject step_keywords(const JobStep& step);

/// Likewise for a job. Several steps are a list under "steps", and more outputs a list under
/// "also", where each has its name under "output".
[[nodiscard]] PlainObject job_keywords(const FilterFileOptions& job);

/// The same as the arguments with which the command runs the job again, from "filter" on. Numbers
/// that are in no file appear as "<array>".
[[nodiscard]] std::vector<std::string> job_arguments(const std::filesystem::path& in,
                                                     const std::filesystem::path& out,
                                                     const FilterFileOptions& job);

}  // namespace firth
