#include <gtest/gtest.h>

#include "base/text.hpp"
#include "formats/channels.hpp"

namespace firth::formats {
namespace {

// Channels are "label" or "label|unit", with commas between. The unit is uV unless given.
std::vector<Channel> labelled(std::string_view list) {
  std::vector<Channel> channels;
  for (const std::string_view item : split(list, ',')) {
    const std::vector<std::string_view> parts = split(item, '|');
    channels.push_back(
        {.name = std::string(parts[0]), .unit = std::string(parts.size() > 1 ? parts[1] : "uV")});
  }
  return channels;
}

void expect_type(ChannelType type, std::string_view list, ChannelType voltage = ChannelType::eeg) {
  for (const Channel& channel : labelled(list)) {
    EXPECT_EQ(kind_from_label(channel.name), ChannelKind::signal) << channel.name;
    EXPECT_EQ(name_of(type_from_label(channel.name, channel.unit, voltage)), name_of(type))
        << channel.name;
  }
}

std::string types_of(std::string_view list, ChannelType voltage = ChannelType::eeg) {
  std::vector<Channel> channels = labelled(list);
  set_types_from_labels(channels, voltage);
  std::string types;
  for (const Channel& channel : channels) types.append(" ").append(name_of(channel.type));
  return types.substr(1);
}

TEST(Labels, GiveTypes) {
  expect_type(ChannelType::eeg,
              "EEG Fpz-Cz,C3-M2,Fp1|,A1,B32,E1,I1,Iz,O2,T3,EEG 7|,ECoG 4,Temporal L,PO7,LA3|mV,"
              "M1,Trigeminal,Cz|\u00B5V,Pz|\u03BCV,17|\xB5V,EEG(sec)");
  expect_type(ChannelType::eog, "EOG horizontal,LOC,ROC-A1,E1-M2,E2:M1,HEOG,VEOGu,EEG LOC-REF");
  expect_type(ChannelType::ecg,
              "ECG,EKG,EEG EKG1-REF,ECG2|,I|mV,ii|mV,aVR|mV,V1|mV,MLII|mV,Lead II");
  expect_type(ChannelType::emg,
              "EMG submental,Chin1-Chin2,ChinEMG,Leg/L,LLeg,LAT,RAT2,L Tib,EMG Dig,EMG|%");
  expect_type(ChannelType::resp,
              "Resp oro-nasal|,Flow|%,Airflow,THOR RES|,Abdo,Chest,Nasal Pressure|cmH2O,"
              "Thermistor|degC,CO2|mmHg,CPAP Flow|l/s,RESP|Ohm");
  expect_type(ChannelType::level,
              "SpO2|%,SaO2,Pulse|bpm,HR,H.R.|,Position|,BodyPos|,Temp rectal|DegC,Skin|\u00B0C,"
              "Resp rate|,ECG HR|bpm,EtCO2|mmHg,ABPmean|mmHg,CQ_AF3,Light|,OX stat|");
  expect_type(ChannelType::misc,
              "PLETH|NU,Pleth|%,SpO2 wave|,Pulse waveform,ABP|mmHg,Radial|mmHg,Yaw "
              "rate|deg/s,GSR1|nS,EXG1,Erg1,Snore,GYROX,"
              "Leg acc|g,POL DC01,Photic,Lat|deg,Aux1,Force|N,unused");
  expect_type(ChannelType::eeg, "Fp1-F7,TP9|,Cz|mV,EEG|mV", ChannelType::misc);
  expect_type(ChannelType::misc, "col 0|mV,A1|,Fz|N", ChannelType::misc);
  expect_type(ChannelType::ephys, "CH1,C3", ChannelType::ephys);
}

TEST(Labels, AreReadBesideEachOther) {
  EXPECT_EQ(types_of("C3,E1,E2,LAT1,LAT2"), "eeg eog eog emg emg");
  EXPECT_EQ(types_of("E1,E2,ECG"), "eeg eeg ecg");
  EXPECT_EQ(types_of("E1,E2,E3,E1-M2"), "eeg eeg eeg eeg");
  EXPECT_EQ(types_of("EEG LAT1-Ref,EEG LAT8-Ref,V1,V10,ACC1,ACC6"), "eeg eeg eeg eeg eeg eeg");
  EXPECT_EQ(types_of("V1|mV,V8|mV", ChannelType::misc), "ecg misc");
  EXPECT_EQ(types_of("Cz,EXG1"), "eeg misc");
  EXPECT_EQ(types_of("EXG 0|,Accel 0|,Analog 0|", ChannelType::misc), "eeg misc misc");
  EXPECT_EQ(types_of("RAW_TP9|,Delta_TP9|", ChannelType::misc), "eeg misc");
  EXPECT_EQ(types_of("Cz,HL,HR"), "eeg eog eog");
  EXPECT_EQ(types_of("C1|,C2|,C7|", ChannelType::misc), "misc misc misc");
}

TEST(Labels, OfCodesCountersAndClocksAreTriggers) {
  for (const Channel& channel :
       labelled("Status,STI 014,DIG DTRIG,MarkerIndex,COUNTER,TIME_STAMP_ms,INTERPOLATED,nSeq,"
                "Sample Index,SampleNumber,Timestamp (Formatted),Unix time,packet_id")) {
    EXPECT_EQ(kind_from_label(channel.name), ChannelKind::trigger) << channel.name;
  }
  for (const Channel& channel : labelled("Index finger,Sample 1,Dinner,")) {
    EXPECT_EQ(kind_from_label(channel.name), ChannelKind::signal) << channel.name;
  }
}

TEST(Units, HaveTheirMicroSignInEitherSpelling) {
  for (const char* encoding : {"UTF-8", "WINDOWS-1252"}) {
    EXPECT_EQ(decode_unit("\xC2\xB5V", encoding), "\u00B5V");
    EXPECT_EQ(decode_unit("\xB5V", encoding), "\u00B5V");
  }
  EXPECT_EQ(decode_unit("\xB5\xE7", "GBK"), "\u7535");
}

}  // namespace
}  // namespace firth::formats
