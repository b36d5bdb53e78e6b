// The files of a job that list times: its events, and the edges of its sync wave.
#pragma once

#include <optional>

#include "firth/filter_file.hpp"
#include "formats/timeline/event_log.hpp"
#include "pipeline/input.hpp"

namespace firth::pipeline {

class TimeLogs {
 public:
  /// Starts those that `options` ask for. `events` count from the origin of `times`. Throws
  /// InvalidArgument if the input lacks what one needs.
  TimeLogs(const Input& input, const std::vector<StreamEvent>& events, formats::LoggedTimes times,
           const FilterFileOptions& options, formats::OutputFiles& files);

  void add(const formats::RecordsInBlock& records);
  void finish(std::vector<std::string>& warnings);

 private:
  std::optional<formats::EventTable> events_;
  std::optional<formats::SyncEdges> edges_;
};

}  // namespace firth::pipeline
