#include "fuzz/exercises.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "base/arithmetic.hpp"
#include "base/sample_dispatch.hpp"
#include "firth/error.hpp"
#include "firth/taps_file.hpp"
#include "formats/channels.hpp"
#include "formats/geometry/electrodes.hpp"
#include "formats/geometry/probe_files.hpp"
#include "formats/request.hpp"

namespace firth::fuzz {
namespace {

using Samples = std::vector<std::vector<double>>;  // As stored, for each channel.

void require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(fmt::format("broken promise: {}", promise));
}

void check_info(const RecordingInfo& info, const formats::BlockShape& shape) {
  require(!info.channels.empty() && info.channels.size() <= max_channels, "there are channels");
  require(shape.columns.size() == info.channels.size(), "each channel has a column");
  require(info.records > 0, "there are records");
  for (const Channel& channel : info.channels) {
    require(!channel.rate || (*channel.rate > 0 && std::isfinite(*channel.rate)), "rates are real");
    require(std::isfinite(channel.gain) && std::isfinite(channel.baseline), "scales are real");
    require(channel.gain != 0 || channel.kind == ChannelKind::unused, "a signal has a scale");
  }
  require(!info.segments.empty() && info.segments.front().first_record == 0, "segments start at 0");
  for (std::size_t i = 0; i < info.segments.size(); ++i) {
    require(info.segments[i].first_record < formats::segment_end(info, i), "no segment is empty");
  }
  require(std::ranges::is_sorted(info.events, {}, &StreamEvent::onset), "events are in order");
}

// In two blocks, the later first, so that a reader has to find a position.
Samples read_samples(formats::Reader& reader) {
  const RecordingInfo& info = reader.info();
  check_info(info, reader.shape());
  const std::size_t half = *info.records / 2;
  const formats::Block block(reader.shape(), *info.records - half);
  Samples samples(info.channels.size());
  for (const auto& [first, count] : {std::pair{half, *info.records - half}, {0, half}}) {
    if (count == 0) continue;
    require(reader.read(first, count, block) == count, "a file holds all its records");
    for (std::size_t channel = 0; channel < samples.size(); ++channel) {
      const std::size_t frames = info.channels[channel].frames_per_record;
      const View column = block.column(channel);
      samples[channel].resize(*info.records * frames);
      with_sample_type(column.type, [&]<class T>(T) {
        for (std::size_t i = 0; i < count * frames; ++i) {
          samples[channel][(first * frames) + i] =
              static_cast<const T*>(column.data)[i * column.frame_stride];
        }
      });
    }
  }
  return samples;
}

template <class T>
T saturated(double value) {
  if (std::is_floating_point_v<T> && !std::isfinite(value)) return static_cast<T>(value);
  if (std::isnan(value)) return 0;
  return static_cast<T>(
      std::clamp<double>(value, std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()));
}

// What a job would hand to the writer: filtered channels are amplified beyond their storage.
void fill_column(View column, const std::vector<double>& stored, const Channel& channel,
                 bool filtered) {
  const double gain = filtered ? 1000 : 1;
  const double baseline = is_integer(column.type) ? 0 : channel.baseline;
  with_sample_type(column.type, [&]<class T>(T) {
    for (std::size_t i = 0; i < std::min(column.frames, stored.size()); ++i) {
      static_cast<T*>(column.data)[i * column.frame_stride] =
          saturated<T>((stored[i] - baseline) * gain);
    }
  });
}

// Returns false if the format cannot hold the result.
bool write_samples(const formats::Reader& reader, const Samples& samples,
                   formats::OutputRequest request) try {
  const RecordingInfo& info = reader.info();
  const bool keeps_header = formats::keeps_header(reader, request);
  if (!keeps_header) {
    std::erase_if(request.channels, [](const formats::OutputChannel& channel) {
      return channel.description.kind == ChannelKind::annotation;
    });
  }
  if (request.channels.empty()) return false;
  formats::OutputFiles files(Overwrite::refuse);
  for (const os::Path& file : info.files) files.protect(file);
  const auto writer = formats::open_writer(reader, request, files);
  std::uint64_t frames = *formats::output_frames(info, request);
  for (std::size_t i = 0; i < info.segments.size(); ++i) frames += writer->padding(i, 0);
  std::size_t records = divide_up(frames, writer->shape().columns.front().frames_per_record);
  if (keeps_header) records = std::min<std::size_t>(records, *info.records);
  const formats::Block block(writer->shape(), records);
  std::vector<std::string> warnings;
  int passes = 0;
  do {
    require(++passes <= 2, "two passes are enough");
    for (std::size_t i = 0; i < request.channels.size(); ++i) {
      const formats::OutputChannel& channel = request.channels[i];
      fill_column(block.column(i), samples[*channel.source], channel.description, channel.filtered);
    }
    writer->write(block, records);
  } while (writer->finish(warnings) == formats::Outcome::needs_second_pass);
  files.commit();

  for (const os::Path& path : files.paths()) {
    const os::Path folder = request.path.parent_path().parent_path();
    require(*path.lexically_normal().lexically_relative(folder).begin() != "..",
            "output stays in its folder");
  }
  return true;
} catch (const OutOfMemory&) {
  throw;
} catch (const Error&) {
  return false;
}

auto count_sampled_channels(const RecordingInfo& info) {
  return std::ranges::count_if(
      info.channels, [](const Channel& each) { return each.kind != ChannelKind::annotation; });
}

std::unique_ptr<formats::Reader> reopen(const os::Path& path) try {
  std::unique_ptr<formats::Reader> reader = formats::open_reader({path});
  read_samples(*reader);
  return reader;
} catch (const Error& error) {
  throw std::logic_error(fmt::format("an output is refused: {}", error.what()));
}

bool are_same(const Samples& first, const Samples& second) {
  return std::ranges::equal(first, second, [](const auto& one, const auto& other) {
    return std::ranges::equal(
        one, other, [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); });
  });
}

formats::OutputRequest plain_request(const RecordingInfo& info, const os::Path& path) {
  std::filesystem::create_directories(path.parent_path());
  formats::OutputRequest request{.path = path, .float_type = SampleType::float64};
  for (const Channel& channel : info.channels) {
    request.channels.push_back({channel, request.channels.size(), {channel.frames_per_record}});
  }
  return request;
}

formats::OutputRequest job_request(const RecordingInfo& info, const os::Path& path) {
  formats::OutputRequest job = plain_request(info, path);
  job.note = {.text = "a filter", .highpass = 1, .lowpass = 40, .notches = {50}};
  for (formats::OutputChannel& channel : job.channels) {
    Channel& description = channel.description;
    if (description.kind == ChannelKind::annotation) continue;
    if (description.rate) *description.rate /= 2;
    channel.frames_per_record = channel.frames_per_record * Ratio{1, 2};
    channel.filtered = description.kind == ChannelKind::signal;
    channel.note = job.note;
  }
  return job;
}

}  // namespace

void use_recording(const os::Path& file, const os::Path& output) {
  const std::unique_ptr<formats::Reader> reader = formats::open_reader({file});
  const RecordingInfo& info = reader->info();
  const Samples samples = read_samples(*reader);

  const formats::OutputRequest copy = plain_request(info, output / "copy" / file.filename());
  if (write_samples(*reader, samples, copy)) {
    const std::unique_ptr<formats::Reader> written = reopen(copy.path);
    // BrainVision's text is written as float32.
    const bool is_narrower = size_of(written->info().type) < size_of(info.type);
    require(is_narrower || are_same(read_samples(*written), samples),
            "a copy has the same samples");
  }

  const formats::OutputRequest job = job_request(info, output / "job" / file.filename());
  if (write_samples(*reader, samples, job)) {
    require(count_sampled_channels(reopen(job.path)->info()) == count_sampled_channels(info),
            "a job keeps every channel");
  }
}

void use_table(const os::Path& file, const os::Path& output) {
  const std::unique_ptr<formats::Reader> reader = formats::open_reader({file});
  const RecordingInfo& info = reader->info();
  const Samples samples = read_samples(*reader);
  require(write_samples(*reader, samples, plain_request(info, output / "copy.csv")) &&
              write_samples(*reader, samples, job_request(info, output / "job.tsv")),
          "a table that is read can be written");
}

void use_container(const os::Path& file, const os::Path& output) {
  const std::unique_ptr<formats::Reader> reader = formats::open_reader({file});
  const RecordingInfo& info = reader->info();
  const Samples samples = read_samples(*reader);
  write_samples(*reader, samples, plain_request(info, output / "copy" / file.filename()));
  write_samples(*reader, samples, job_request(info, output / "job" / file.filename()));
}

void use_positions(const os::Path& file, const os::Path& output) {
  std::vector<Channel> channels = formats::numbered_channels(4, 1000);
  if (file.extension() == ".json") {
    formats::read_probe(file, channels);
  } else {
    formats::read_electrodes(file, "", channels);
  }
  for (const Channel& channel : channels) {
    const auto [x, y, z] = channel.position.value_or(Position{});
    require(std::isfinite(x) && std::isfinite(y) && std::isfinite(z), "positions are real");
  }
  formats::OutputFiles files(Overwrite::refuse);
  formats::write_probe(output / "probe.json", channels, files);
  files.commit();
  std::vector<Channel> saved = formats::numbered_channels(channels.size(), 1000);
  formats::read_probe(output / "probe.json", saved);
  require(std::ranges::equal(saved, channels, {}, &Channel::position, &Channel::position),
          "saved positions are the same");
}

void use_taps(const os::Path& file, const os::Path& output) {
  const TapsFile found = read_taps(file, 0.5);
  require(!found.rate || (*found.rate > 0 && std::isfinite(*found.rate)), "rates are real");
  write_taps(output / "taps.npy", found.taps);
  require(read_taps(output / "taps.npy").taps == found.taps, "saved taps are the same");
}

void use_array(const os::Path& file, const os::Path& output) {
  use_recording(file, output);
  use_taps(file, output);
}

}  // namespace firth::fuzz
