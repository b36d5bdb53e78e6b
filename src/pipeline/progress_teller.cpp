#include "pipeline/progress_teller.hpp"

namespace firth::pipeline {

void ProgressTeller::start_pass(std::size_t pass, std::optional<std::uint64_t> total_samples,
                                formats::PipeReader* pipe) {
  progress_ = {.pass = pass, .total_samples = total_samples};
  pipe_ = pipe;
  tell();
}

void ProgressTeller::tell() {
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

void ProgressTeller::while_reading() {
  if (std::this_thread::get_id() == owner_) tell();
}

void ProgressTeller::while_writing() {
  while_reading();
  if (cancelled_) std::rethrow_exception(cancellation_);
}

}  // namespace firth::pipeline
