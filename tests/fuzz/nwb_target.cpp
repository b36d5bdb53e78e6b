// An input describes a sound HDF5 file, line by line, so that it tries firth's reading of NWB. A
// damaged one would try only the HDF5 library.
#include <algorithm>
#include <cstdint>

#include "base/text.hpp"
#include "formats/hdf5/output.hpp"
#include "formats/output_files.hpp"
#include "formats/parsing.hpp"
#include "fuzz/exercises.hpp"
#include "fuzz/seeds.hpp"

namespace firth::fuzz {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::uint64_t longest_described_axis = 32;

// One word is one value. They are numbers, a reference if one starts with a slash, or else text.
formats::Hdf5Values described_values(Words words) {
  std::vector<double> numbers;
  std::vector<std::string> texts;
  for (const std::string_view word : words) {
    if (const std::optional<double> number = formats::to_number(word)) numbers.push_back(*number);
    formats::replace_all(texts.emplace_back(word), "+", " ");
  }
  if (numbers.size() == words.size() && words.size() == 1) return numbers.front();
  if (numbers.size() == words.size()) return numbers;
  if (words.size() > 1) return texts;
  if (words.front().starts_with('/')) return formats::Hdf5Path{texts.front()};
  return texts.front();
}

void add_described(formats::Hdf5Output& file, Words words) {
  if (words.size() < 2) return;
  const std::string path(words[1]);
  if (words[0] == "group") file.add_group(path);
  if (words.size() < 3) return;
  const std::string third(words[2]);
  if (words[0] == "link") file.add_link(path, third);
  if (words[0] == "data") file.add_dataset(path, described_values(words.subspan(2)));
  if (words[0] == "@" && words.size() > 3) {
    file.add_attribute(path, third.c_str(), described_values(words.subspan(3)));
  }
  if (words[0] != "samples" || words.size() > 5) return;
  std::vector<std::uint64_t> shape;
  for (const std::string_view word : words.subspan(2)) {
    shape.push_back(
        std::min<std::uint64_t>(formats::to_integer(word).value_or(1), longest_described_axis));
  }
  file.add_samples(path, SampleType::int16, shape, formats::hdf5_header_bytes);
}

}  // namespace

void use_described_nwb(const os::Path& file, const os::Path& output) {
  const std::string text = formats::read_whole(file, 16384, "a description");
  formats::OutputFiles files(Overwrite::refuse);
  constexpr std::uint64_t most_bytes =
      2 * longest_described_axis * longest_described_axis * longest_described_axis;
  formats::write_hdf5(files.add(output / "in.nwb"), formats::hdf5_header_bytes + most_bytes,
                      [&](formats::Hdf5Output& hdf5) {
                        for (const std::string_view line : split(text, '\n')) {
                          add_described(hdf5, split(line, ' '));
                        }
                      });
  files.commit();
  use_container(output / "in.nwb", output);
}

std::vector<std::string> nwb_seeds() {
  const std::string common = R"(group /acquisition
group /acquisition/S
samples /acquisition/S/data 6 2
group /acquisition/T
samples /acquisition/T/data 6
@ / nwb_version 2.9.0
data /session_start_time 2020-01-02T03:04:05Z
group /e
data /e/id 4 5 6
data /e/rel_x 0 16 32
data /e/rel_y 0 20 40
data /e/group_name a a b
@ /acquisition/S neurodata_type ElectricalSeries
@ /acquisition/S/data conversion 1e-6
@ /acquisition/S/data offset -0.5
data /acquisition/S/electrodes 2 0
@ /acquisition/S/electrodes table /e
@ /acquisition/T comments channel+1+of+S,+trigger,+good
group /intervals
group /intervals/t
@ /intervals/t neurodata_type TimeIntervals
data /intervals/t/start_time 1 3
data /intervals/t/stop_time 2 9
data /intervals/t/tags a b boundary
data /intervals/t/tags_index 2 3
)";
  return {common + "data /acquisition/S/starting_time 1\n@ /acquisition/S/starting_time rate 2\n" +
              "data /acquisition/S/channel_conversion 1 2\ndata /e/channel_name Fz Cz EOG\n",
          common + "data /times 1 2 3 7 8 9\nlink /acquisition/S/timestamps /times\n",
          common + "data /acquisition/S/timestamps 0.1 0.11 0.3 0.31 0.5 0.51\n"};
}

}  // namespace firth::fuzz
