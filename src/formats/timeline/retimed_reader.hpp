#pragma once

#include <utility>

#include "formats/format.hpp"

namespace firth::formats {

/// A recording with the channels of another, its origin, but with other frames: a part of it, or
/// it and those that follow. The origin outlives it.
class RetimedReader : public Reader {
 public:
  [[nodiscard]] const RecordingInfo& info() const noexcept final { return info_; }
  [[nodiscard]] const BlockShape& shape() const noexcept final { return origin_.shape(); }
  [[nodiscard]] std::string output_extensions() const final { return origin_.output_extensions(); }
  [[nodiscard]] std::optional<SyncLine> sync_line() const final { return origin_.sync_line(); }
  [[nodiscard]] bool can_retime() const noexcept final { return origin_.can_retime(); }

  [[nodiscard]] std::vector<FilterNote> stated_bands() const final {
    return origin_.stated_bands();
  }

  [[nodiscard]] bool can_keep_header(const OutputRequest& request) const final {
    return can_retime() && origin_.can_keep_header(request);
  }

  [[nodiscard]] std::unique_ptr<Writer> make_writer(const OutputRequest& request,
                                                    OutputFiles& files) const final {
    return make_retimed_writer(info_, 0, request, files);
  }

  [[nodiscard]] std::unique_ptr<Writer> make_retimed_writer(const RecordingInfo& info,
                                                            std::uint64_t first_record,
                                                            const OutputRequest& request,
                                                            OutputFiles& files) const final {
    return origin_.make_retimed_writer(info, first_record_ + first_record, request, files);
  }

 protected:
  /// It starts at record `first_record` of the origin.
  RetimedReader(const Reader& origin, RecordingInfo info, std::uint64_t first_record)
      : origin_(origin), info_(std::move(info)), first_record_(first_record) {}

 private:
  const Reader& origin_;
  RecordingInfo info_;
  std::uint64_t first_record_;
};

}  // namespace firth::formats
