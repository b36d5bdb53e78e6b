#include <fmt/format.h>

#include <stdexcept>

#include "formats/bids/derivative.hpp"
#include "formats/bids/table.hpp"
#include "fuzz/exercises.hpp"
#include "fuzz/seeds.hpp"

namespace firth::fuzz {

void use_bids(const os::Path& file, const os::Path& output) {
  const std::unique_ptr<formats::Reader> reader = formats::open_reader({file});
  const RecordingInfo& info = reader->info();
  const formats::DerivedFile derived{formats::find_bids_file(file).value(),
                                     output / "sub-1" / file.filename()};
  formats::OutputRequest request{.path = derived.output, .note = {"firth: a job"}};
  for (std::size_t index = 0; index < info.channels.size(); ++index) {
    request.channels.push_back({info.channels[index], index, {1, 2}, true, {"", 1, 40, {50}}});
  }
  const std::vector<formats::DerivedChannel> done(info.channels.size(), {"average", "noisy"});
  formats::OutputFiles files(Overwrite::refuse);
  formats::add_bids_description(derived, "firth filter", files);
  formats::add_bids_sidecars(derived.input, {info, info, {0.001, 1, 0.001}, request, done}, {},
                             files);
  files.add(derived.output, formats::Folders::create);
  files.commit();
  formats::write_shared_sidecars({&derived, 1}, 0.001, {}, {});

  const formats::BidsTable channels(output / "sub-1/sub-1_channels.tsv", "name", {});
  if (channels.rows.size() != info.channels.size()) {
    throw std::logic_error("a derivative has a row for each channel");
  }
}

std::vector<std::string> bids_seeds() {
  const std::vector<std::string_view> files = {
      ("Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\nDataFile=$b.eeg\n"
       "DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=2\nSamplingInterval=1000\n"
       "[Binary Infos]\nBinaryFormat=INT_16\n[Channel Infos]\nCh1=Cz,,1,uV\nCh2=X,,1,uV\n"),
      "0123456789abcdef",
      ("\xEF\xBB\xBFname\ttype\tunits\tlow_cutoff\tnotch\treference\tstatus\tnote\r\n"
       "Cz\tEEG\tuV\t0.1\t60\tM1\tbad\t\"a\tb\"\r\nY\tTRIG\tn/a\r\n"),
      ("onset\tduration\ttrial_type\tvalue\tsample\n0\t0.002\tgo\t1\t0\n0.002\tn/"
       "a\tboundary\t2\t2\n"
       "n/a\t0\tn/a\t3\n"),
      "name\tx\ty\tz\nCz\t0\t0\t0.1\nX\tn/a\tn/a\tn/a\n",
      R"({"SamplingFrequency": 1000, "EEGChannelCount": 1, "SoftwareFilters": {"firth": {}}})",
      "filename\tacq_time\nsub-1_eeg.edf\t2020-01-01T12:00:00.5Z\n",
      "participant_id\tage\nsub-1\t30\nsub-2\t31\n",
      R"({"Name": "A", "BIDSVersion": "1.9.0", "DatasetDOI": "x", "GeneratedBy": [{"Name": "B"}]})"};
  return {fmt::to_string(fmt::join(files, next_file))};
}

}  // namespace firth::fuzz
