// The page of a study's report. Like a recording's own, it runs no script and names no folder.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "firth/filter_files.hpp"
#include "pipeline/study/figures.hpp"

namespace firth::pipeline {

/// Every string is plain text.
struct StudyRow {
  std::size_t number = 0;  ///< Its place among the results, from 1.
  std::string name;
  FileOutcome outcome = FileOutcome::done;
  bool is_recording = true;
  std::string reason{};  ///< Why it has no figures.
  os::Path page{};       ///< From the folder of the report.
  std::optional<RecordingFigures> figures{};
};

[[nodiscard]] std::string study_page(std::span<const StudyRow> rows, std::string_view command);

}  // namespace firth::pipeline
