// Samples with no header, in a file or a pipe.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "formats/frames.hpp"

namespace firth::formats {

class RawReader : public FrameReader {
 public:
  using FrameReader::FrameReader;

  [[nodiscard]] bool can_keep_header(const OutputRequest& /*request*/) const final { return true; }
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const final {
    return make_retimed_writer(info(), 0, request, files);
  }

  [[nodiscard]] bool can_retime() const noexcept final { return true; }
  [[nodiscard]] std::unique_ptr<Writer> make_retimed_writer(const RecordingInfo& info,
                                                            std::uint64_t first_record,
                                                            const OutputRequest& request,
                                                            OutputFiles& files) const final;
};

/// Reads a pipe on a thread of its own, so that its writer never waits for a block to be filtered.
/// However the pipe ends, read() first returns every whole frame that came, and then 0.
class PipeReader final : public RawReader {
 public:
  PipeReader(os::File pipe, const FrameArea& area, RecordingInfo info,
             std::function<void()> while_waiting);
  ~PipeReader() override;

  /// Makes read() return as soon as it has a frame. Otherwise it waits for all that it is asked
  /// for.
  void return_frames_on_arrival() noexcept { on_arrival_ = true; }

  /// Ends the input after what the pipe holds now.
  void stop();

  std::size_t read(std::uint64_t first, std::size_t count, const Block& block) override;

  [[nodiscard]] std::uint64_t samples_arrived();

  /// Once read() has returned 0, throws FileError if the pipe was empty, failed, or ended within a
  /// frame.
  void check_end();

 private:
  void receive() noexcept;

  std::function<void()> while_waiting_;
  bool on_arrival_ = false;
  std::thread receiver_;

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable changed_;
  std::vector<std::byte> arrived_;
  std::size_t wanted_bytes_ = 0;  // The receiver pauses once it has so many.
  std::uint64_t total_bytes_ = 0;
  bool stopping_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
};

[[nodiscard]] std::unique_ptr<Reader> open_raw(const InputRequest& request);

/// Writes the requested channels of `info`, which share a rate, as they are stored.
[[nodiscard]] std::unique_ptr<Writer> make_raw_writer(const RecordingInfo& info,
                                                      const OutputRequest& request, Layout layout,
                                                      OutputFiles& files);

}  // namespace firth::formats
