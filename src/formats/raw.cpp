#include "formats/raw.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/option_name.hpp"
#include "firth/error.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"
#include "formats/request.hpp"

namespace firth::formats {
namespace {

// The most that a pipe can be made to hold on Linux, so that one read empties it.
constexpr std::size_t pipe_read_bytes = 1U << 20U;

constexpr std::chrono::milliseconds pipe_wait_step{100};

[[noreturn]] void refuse_planar_stream() {
  throw InvalidArgument(fmt::format("a pipe carries whole frames; {} needs files on both sides",
                                    option_name("layout", "planar")));
}

FrameArea described_area(const InputRequest& request) {
  const RawOptions& raw = request.raw;
  const std::string name = request.path == "-" ? "standard input" : request.path.string();
  if (!raw.channels || !raw.type) {
    const bool binary = extension_of(request.path) == ".bin";
    throw InvalidArgument(fmt::format(
        "{}: {}; to read it as raw samples, give {} and {}", name,
        binary ? "there is no SpikeGLX .meta file beside it" : "it has no header that firth knows",
        option_name("channels"), option_name("dtype")));
  }
  check_channel_count(name, static_cast<std::int64_t>(*raw.channels));
  return {.type = *raw.type,
          .channels = *raw.channels,
          .layout = raw.layout.value_or(Layout::interleaved)};
}

RecordingInfo raw_info(const InputRequest& request, const FrameArea& area) {
  return {.format = "raw",
          .files = {request.path},
          .channels = numbered_channels(area.channels, request.raw.rate)};
}

}  // namespace

std::unique_ptr<Writer> RawReader::make_retimed_writer(const RecordingInfo& info,
                                                       std::uint64_t /*first_record*/,
                                                       const OutputRequest& request,
                                                       OutputFiles& files) const {
  return make_raw_writer(info, request, shape().layout, files);
}

PipeReader::PipeReader(os::File pipe, const FrameArea& area, RecordingInfo info,
                       std::function<void()> while_waiting)
    : RawReader(std::move(pipe), area, std::move(info)), while_waiting_(std::move(while_waiting)) {}

PipeReader::~PipeReader() {
  stop();
  if (receiver_.joinable()) receiver_.join();
}

void PipeReader::stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void PipeReader::receive() noexcept {
  std::unique_lock lock(mutex_, std::defer_lock);
  try {
    std::vector<std::byte> piece(pipe_read_bytes);
    lock.lock();
    for (bool last = false; !last; changed_.notify_all()) {
      changed_.wait(lock, [this] { return stopping_ || arrived_.size() < wanted_bytes_; });
      last = stopping_;
      lock.unlock();
      const std::optional<std::size_t> count = file().read_some(piece);
      lock.lock();
      const std::span<const std::byte> fresh = std::span(piece).first(count.value_or(0));
      arrived_.insert(arrived_.end(), fresh.begin(), fresh.end());
      total_bytes_ += fresh.size();
      last = last || count == 0;
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    failure_ = std::current_exception();
  }
  ended_ = true;
  changed_.notify_all();
}

std::size_t PipeReader::read(std::uint64_t /*first*/, std::size_t count, const Block& block) {
  const std::size_t frame_bytes = shape().bytes_per_record();
  const std::size_t least_bytes = (on_arrival_ ? 1 : count) * frame_bytes;
  std::unique_lock lock(mutex_);
  wanted_bytes_ = count * frame_bytes;
  if (!receiver_.joinable()) receiver_ = std::thread([this] { receive(); });
  while (!changed_.wait_for(lock, pipe_wait_step,
                            [&] { return ended_ || arrived_.size() >= least_bytes; })) {
    lock.unlock();
    if (while_waiting_) while_waiting_();
    lock.lock();
  }
  const std::size_t frames = std::min(count, arrived_.size() / frame_bytes);
  const auto end = arrived_.begin() + static_cast<std::ptrdiff_t>(frames * frame_bytes);
  std::copy(arrived_.begin(), end, static_cast<std::byte*>(block.column(0).data));
  arrived_.erase(arrived_.begin(), end);
  changed_.notify_all();
  return frames;
}

std::uint64_t PipeReader::samples_arrived() {
  const std::scoped_lock lock(mutex_);
  return total_bytes_ / size_of(info().type);
}

void PipeReader::check_end() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (total_bytes_ == 0) reject(file().name(), "the input is empty");
  static_cast<void>(count_frames(file().name(), total_bytes_, info().channels.size(), info().type));
}

std::unique_ptr<Reader> open_raw(const InputRequest& request) {
  if (is_stream(request.path)) {
    const FrameArea area = described_area(request);
    if (area.layout == Layout::planar) refuse_planar_stream();
    return std::make_unique<PipeReader>(
        request.path == "-" ? os::File::standard_input() : os::File::open_to_read(request.path),
        area, raw_info(request, area), request.while_waiting);
  }
  os::File file = open_regular(request.path);
  FrameArea area = described_area(request);
  area.frames = count_frames(file.name(), file.status().size, area.channels, area.type);
  return std::make_unique<RawReader>(std::move(file), area, raw_info(request, area));
}

std::unique_ptr<Writer> make_raw_writer(const RecordingInfo& info, const OutputRequest& request,
                                        Layout layout, OutputFiles& files) {
  const bool stream = is_stream(request.path);
  if (stream && layout == Layout::planar) refuse_planar_stream();
  const FrameArea area{.type = request.type.value_or(info.type),
                       .channels = request.channels.size(),
                       .layout = layout,
                       .frames = stream ? std::nullopt : output_frames(info, request)};
  return std::make_unique<FrameWriter>(files.add(request.path), area);
}

}  // namespace firth::formats
