#include "pipeline/progress_reporter.hpp"

namespace firth::pipeline {

void ProgressReporter::start_pass(std::size_t pass, std::optional<std::uint64_t> total_samples,
                                  formats::PipeReader* pipe) {
  progress_ = {.pass = pass, .total_samples = total_samples};
  pipe_ = pipe;
  report();
}

void ProgressReporter::report() {
  if (!callback_ || cancelled_) return;
  progress_.warnings = warnings_;
  if (pipe_ != nullptr) progress_.samples = pipe_->samples_arrived();
  try {
    callback_(progress_);
  } catch (...) {
    cancellation_ = std::current_exception();
    cancelled_ = true;
    if (pipe_ == nullptr) throw;
    pipe_->stop();
  }
}

void ProgressReporter::while_reading() {
  if (std::this_thread::get_id() == owner_) report();
}

void ProgressReporter::while_writing() {
  while_reading();
  if (cancelled_) std::rethrow_exception(cancellation_);
}

}  // namespace firth::pipeline
