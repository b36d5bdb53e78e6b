// Finding the breaks in a stream whose time stamps jitter.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "formats/reading/timeline.hpp"

namespace firth::formats {

/// Stamps come late when packets are held up, and catch up afterwards. So a jump of over 0.1 s is a
/// break only if the next 2 s do not make up for it. A jump either way of over 1 s and 500 frames
/// always is one, as in the readers of XDF. A line is fitted to the stamps of each run.
class RunFinder {
 public:
  /// `file` is for errors.
  RunFinder(std::string file, double stated_rate);

  /// Takes the time of the next frame. `after_loss` says that frames before it are known to be
  /// lost.
  void add(double time, bool after_loss);

  [[nodiscard]] std::vector<TimedRun> finish();

 private:
  struct Stamp {
    std::uint64_t frame = 0;
    double time = 0;
    double delay = 0;  // Behind the time that the stated rate gives it.
    bool after_loss = false;
  };

  [[nodiscard]] double certain_jump() const;
  void settle_all();
  void settle_oldest();
  [[nodiscard]] bool starts_run(const Stamp& stamp) const;
  void end_run();

  std::string file_;
  double period_;
  std::size_t window_;  // In frames.
  std::uint64_t frames_ = 0;
  std::deque<Stamp> ahead_;
  std::deque<Stamp> least_ahead_;  // Those with less delay than any after them.

  // Of the current run.
  Stamp first_;
  Stamp last_;
  std::uint64_t count_ = 0;
  double least_delay_ = 0;         // In the window that is being filled.
  double least_delay_before_ = 0;  // In the one before it.
  double mean_delay_ = 0;          // From that of the first frame.
  double covariance_ = 0;          // Of frames and delays, times their count.

  std::vector<TimedRun> runs_;
};

}  // namespace firth::formats
