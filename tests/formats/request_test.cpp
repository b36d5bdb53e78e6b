// What the formats' own writers make of requests that change rates, channels, units and marks.
#include "formats/request.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <string>

#include "firth/error.hpp"
#include "formats/npy_header.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace firth::formats {
namespace {

// Writes zeros in the place of a recording's samples.
class ZeroJob {
 public:
  ZeroJob(const os::Path& in, const os::Path& out, Ratio ratio)
      : request{.path = out, .note = {"zeros"}}, reader_(open_reader({in})) {
    for (Channel channel : reader_->info().channels) {
      channel.rate = times(channel.rate.value_or(1), ratio);
      request.channels.push_back({channel, request.channels.size(), ratio, true});
    }
  }

  RecordingInfo run() {
    OutputFiles files(Overwrite::replace);
    const std::unique_ptr<Writer> writer = open_writer(*reader_, request, files);
    const std::size_t frames = output_frames(reader_->info(), request).value_or(0);
    const Block block(writer->shape(), frames);
    for (std::size_t i = 0; i < request.channels.size(); ++i) {
      const View column = block.column(i);
      for (std::size_t k = 0; k < frames; ++k)
        std::memset(column.at(0, k), 0, size_of(column.type));
    }
    writer->write(block, frames);
    std::vector<std::string> warnings;
    EXPECT_EQ(writer->finish(warnings), Outcome::complete);
    files.commit();
    return Recording(request.path).info();
  }

  void replace_by_new_channel(std::size_t column, const std::string& name) {
    request.channels[column].source.reset();
    request.channels[column].description.name = name;
  }

  OutputRequest request;

 private:
  std::unique_ptr<Reader> reader_;
};

class Requests : public testing::Test {
 protected:
  [[nodiscard]] std::string text_of(const std::string& name) const {
    const std::vector<char> bytes = folder.read<char>(name);
    return {bytes.begin(), bytes.end()};
  }

  [[nodiscard]] os::Path write_text(const std::string& name, const std::string& text) const {
    return folder.write(name, text);
  }

  // Two channels, with 1000 frames at 256 Hz in segments of 300 and 700.
  [[nodiscard]] os::Path write_vision() const {
    folder.write("in.eeg", std::vector<std::int16_t>(2000));
    folder.write("in.vmrk",
                 std::string("Brain Vision Marker File\n[Common Infos]\nDataFile=in.eeg\n"
                             "[Marker Infos]\nMk1=Stimulus,A,129,64,0\n"
                             "Mk2=New Segment,,301,1,0\nMk3=Stimulus,B,557,1,0\n"));
    return write_text("in.vhdr",
                      "Brain Vision Header File\n[Common Infos]\nDataFile=in.eeg\n"
                      "MarkerFile=in.vmrk\nNumberOfChannels=2\nSamplingInterval=3906.25\n"
                      "[Channel Infos]\nCh1=Fz,,0.1\nCh2=Cz,,0.1\n[Comment]\nKept\n");
  }

  test::ScratchFolder folder;
};

TEST_F(Requests, MoveMarkersAndMarkChannelsInBrainVision) {
  ZeroJob job(write_vision(), folder / "out.vhdr", {25, 64});
  job.request.channels[0].description.position = Position{-0.03, 0.04, 0.05};
  job.request.channels[1].description.bad = true;
  const RecordingInfo info = job.run();
  EXPECT_EQ(info.channels[0].rate, 100);
  EXPECT_EQ(info.records, 118 + 274);
  EXPECT_TRUE(
      text_of("out.vmrk")
          .ends_with("Mk1=Stimulus,A,51,25,0\nMk2=New Segment,,119,1,0\nMk3=Stimulus,B,219,1,0\n"));
  EXPECT_NE(text_of("out.vhdr").find("[Comment]\nKept\n"), std::string::npos);
  EXPECT_TRUE(!info.channels[0].bad && info.channels[1].bad);
  const Position place = info.channels[0].position.value_or(Position{});
  EXPECT_LT(std::hypot(place.x + 30, place.y - 40, place.z - 50), 1e-3);
}

TEST_F(Requests, GiveBrainVisionANewHeaderForNewChannels) {
  ZeroJob job(write_vision(), folder / "out.vhdr", {3, 2});
  job.replace_by_new_channel(1, "Fz-Cz");
  const RecordingInfo info = job.run();
  EXPECT_EQ(info.channels[1].name, "Fz-Cz");
  EXPECT_EQ(info.channels[1].rate, 384);
  EXPECT_EQ(info.segments.back().first_record, 450);
  EXPECT_EQ(info.events.front(), (StreamEvent{0.5, 0.25, "Stimulus/A"}));
}

TEST_F(Requests, InterpolateTheTimesOfATableAndKeepItsMarkers) {
  std::string table = "time (s),Fz,Cz,marker\n";
  for (int row = 0; row < 10; ++row) {
    table += "1." + std::to_string(row) + ",1.5,2.5," + (row == 4 ? "cue\n" : "\n");
  }
  ZeroJob lower(write_text("in.csv", table), folder / "lower.csv", {2, 5});
  lower.replace_by_new_channel(1, "Fz-Cz");
  lower.run();
  EXPECT_EQ(text_of("lower.csv"),
            "time (s),Fz,Fz-Cz,marker\n1.0,0,0,\n1.25,0,0,cue\n1.5,0,0,\n1.75,0,0,\n");

  EXPECT_EQ(ZeroJob(folder / "in.csv", folder / "higher.csv", {2, 1}).run().records, 20);
  EXPECT_TRUE(text_of("higher.csv").ends_with("1.85,0,0,\n1.9,0,0,\n1.95,0,0,\n"));
}

TEST_F(Requests, InterpolateTimesOfDayAcrossMidnight) {
  const os::Path in = write_text("in.csv",
                                 "time,Fz\n2020-01-01 23:59:59.5,1.5\n2020-01-01 23:59:59.9,1.5\n"
                                 "2020-01-02 00:00:00.3,1.5\n2020-01-02 00:00:00.7,1.5\n");
  ZeroJob(in, folder / "out.csv", {2, 3}).run();
  EXPECT_EQ(text_of("out.csv"),
            "time,Fz\n2020-01-01 23:59:59.5,0\n2020-01-02 00:00:00.10000,0\n"
            "2020-01-02 00:00:00.7,0\n");
}

TEST_F(Requests, StateUnitsAndBadSitesInSpikeglxButNoNewChannels) {
  folder.write("in.bin", std::vector<std::int16_t>(300));
  folder.write("in.meta", std::string("typeThis=imec\nimSampRate=30000\nnSavedChans=3\n"
                                      "snsApLfSy=2,0,1\nfirstSample=300\nimAiRangeMax=0.6\n"
                                      "~snsGeomMap=(NP1000,1,0,70)(0:27:0:1)(0:59:0:0)\n"));
  ZeroJob job(folder / "in.bin", folder / "out.bin", {2, 3});
  Channel& first = job.request.channels[0].description;
  first.bad = true;
  first.unit = "SD";
  first.gain = 0.005;
  job.request.channels[1].description.bad = false;
  const RecordingInfo info = job.run();
  EXPECT_EQ(info.records, 67);
  EXPECT_TRUE(info.channels[0].unit == "SD" && info.channels[0].gain == 0.005);
  EXPECT_NE(info.channels[1].unit, "SD");
  for (const char* line : {"imSampRate=20000\n", "firstSample=200\n", "(0:27:0:0)(0:59:0:1)\n"}) {
    EXPECT_NE(text_of("out.meta").find(line), std::string::npos) << line;
  }
  job.request.channels.front().source.reset();
  EXPECT_TRUE(test::throws<InvalidArgument>([&] { job.run(); }, {"SpikeGLX", "channels", ".edf"}));
}

TEST_F(Requests, MoveTheAnnotationsOfWfdbButGiveItNoOtherUnits) {
  folder.write("in.dat", std::vector<std::int16_t>(720));
  folder.write("in.atr", std::vector<std::uint16_t>{(1 << 10) + 360, 0});
  ZeroJob job(write_text("in.hea", "in 1 360 720\nin.dat 16 200 16 0\n"), folder / "out.hea",
              {25, 36});
  EXPECT_EQ(job.run().records, 500);
  EXPECT_TRUE(text_of("out.hea").starts_with("out 1 250 500\n"));
  EXPECT_EQ(folder.read<std::uint16_t>("out.atr").front(), (1 << 10) + 250);
  job.request.channels[0].description.unit = "SD";
  EXPECT_TRUE(test::throws<InvalidArgument>([&] { job.run(); }, {"WFDB", "units", ".vhdr"}));
}

TEST_F(Requests, NumberAndTimeTheNewFramesOfOpenEphys) {
  const std::string stream = "/continuous/probe/";
  std::filesystem::create_directories(folder / ("in" + stream));
  folder.write("in" + stream + "continuous.dat", std::vector<std::int16_t>(10));
  const auto write_times = [&]<class T>(const char* name, const char* descr, T first, T step) {
    std::string bytes = npy_header_text(descr, std::vector<std::uint64_t>{10});
    for (T i = 0, time = first; i < 10; ++i, time += step) {
      bytes.append(reinterpret_cast<const char*>(&time), sizeof(T));
    }
    folder.write("in" + stream + name, bytes);
  };
  write_times("sample_numbers.npy", "<i8", std::int64_t{40}, std::int64_t{1});
  write_times("timestamps.npy", "<f8", 10.0, 0.25);
  const os::Path in = write_text("in/structure.oebin", R"({"continuous": [{"folder_name": "probe/",
      "sample_rate": 4, "num_channels": 1, "channels": [{"channel_name": "A", "bit_volts": 1}]}]})");
  EXPECT_EQ(ZeroJob(in, folder / "out", {5, 2}).run().channels[0].rate, 10);

  const auto numbers = folder.read<std::int64_t>("out" + stream + "sample_numbers.npy");
  const auto seconds = folder.read<double>("out" + stream + "timestamps.npy");
  constexpr std::size_t start = npy_header_bytes / 8;
  ASSERT_EQ(numbers.size(), start + 25);
  for (int i = 0; i < 25; ++i) {
    EXPECT_EQ(numbers[start + i], 100 + i);
    EXPECT_NEAR(seconds[start + i], 10 + (0.1 * i), 1e-12);
  }
}

}  // namespace
}  // namespace firth::formats
