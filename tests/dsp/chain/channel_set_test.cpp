// Finding channels by what users type, and changing the set of them.
#include <gtest/gtest.h>

#include "dsp/chain/runner.hpp"
#include "dsp/plan/builder.hpp"
#include "dsp/stages/fir/fir_stage.hpp"
#include "firth/error.hpp"
#include "support/errors.hpp"

namespace firth::test {
namespace {

using dsp::ChannelList;

std::vector<Channel> mixed_montage() {
  return {{.name = "EEG C3", .type = ChannelType::eeg},
          {.name = "eeg C4", .type = ChannelType::eeg},
          {.name = "EMG*", .type = ChannelType::emg},
          {.name = "AP0", .type = ChannelType::ephys},
          {.name = "AP1", .type = ChannelType::ephys, .shank = 1},
          {.name = "EEG events", .kind = ChannelKind::trigger},
          {.name = "EMG leg", .type = ChannelType::emg}};
}

ChannelList found_in_montage(const std::vector<std::string>& items) {
  std::vector<std::string> warnings;
  return dsp::find_channels(mixed_montage(), items, warnings);
}

TEST(ChannelSet, PatternsTypesAndShanksStandForSignals) {
  EXPECT_EQ(found_in_montage({"EEG*"}), (ChannelList{0, 1}));
  EXPECT_EQ(found_in_montage({"*g*c*4", "*P*"}), (ChannelList{1, 3, 4}));
  EXPECT_EQ(found_in_montage({"*events"}), ChannelList{5});
  EXPECT_EQ(found_in_montage({"EMG*"}), ChannelList{2});  // A name comes before a pattern.
  EXPECT_EQ(found_in_montage({"Type:EMG", "type:eeg"}), (ChannelList{2, 6, 0, 1}));
  EXPECT_EQ(found_in_montage({"shank:1", "shank:0"}), (ChannelList{4, 3}));
  EXPECT_EQ(found_in_montage({"shank:0-3"}), (ChannelList{3, 4}));
}

TEST(ChannelSet, AnItemThatStandsForNoChannelIsRefused) {
  const auto refusal = [](const char* item, std::string_view cause) {
    return throws<InvalidArgument>([&] { found_in_montage({item}); }, {cause});
  };
  EXPECT_TRUE(refusal("AP0*0", "there is no channel 'AP0*0'"));
  EXPECT_TRUE(refusal("type:ecg", "only eeg, emg, ephys"));
  EXPECT_TRUE(refusal("shank:2", "the shanks are 0, 1"));
}

dsp::StagePointer multiplier(double factor, std::size_t channels) {
  return std::make_shared<dsp::FirStage>(Taps{factor}, FirOptions{.channels = channels});
}

TEST(ChannelSet, ReplacedChannelsTakeTheirPlaces) {
  dsp::ChainBuilder stream(
      {{.name = "a"}, {.name = "b"}, {.name = "c"}, {.name = "d"}, {.name = "e"}});
  stream.append({{{0, 1, 2, 3}, multiplier(2, 4)}});
  const ChannelList selected = stream.replace({{.inputs = {3, 0},
                                                .stage = multiplier(10, 2),
                                                .kept = {3},
                                                .made = {{.channel = {.name = "new"}}},
                                                .place = 2},
                                               {.inputs = {4}}},
                                              {3, 0, 2});
  EXPECT_EQ(selected, (ChannelList{3, 2, 1}));
  EXPECT_EQ(dsp::list_names(stream.channels(), dsp::index_range(0, 4)), "b, new, c, d");
  stream.append({{{1}, multiplier(-1, 1)}});

  dsp::ChainRunner runner(dsp::in_parallel(stream.branches(), 5), {.placement = {.device = "cpu"}});
  const std::vector<float> in{1, 2, 3, 4, 5};
  std::vector<float> out(4);
  runner.process(dsp::Samples::of(interleaved(in, 5)), dsp::Samples::of(interleaved(out, 4)));
  EXPECT_EQ(out, (std::vector<float>{4, -20, 6, 80}));
}

}  // namespace
}  // namespace firth::test
