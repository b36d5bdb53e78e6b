#include <gtest/gtest.h>

#include <string>

#include "base/encoding.hpp"
#include "base/option_name.hpp"

namespace firth {
namespace {

using std::string_literals::operator""s;

TEST(Text, Windows1252HasItsOwnLettersWhereLatin1HasControls) {
  EXPECT_EQ(decode_text("\x8Akoda \x80", windows_1252_encoding), "Škoda €");
  EXPECT_EQ(encode_text("Škoda € 脳", windows_1252_encoding), "\x8Akoda \x80 ?");
}

TEST(Text, WhatDoesNotDecodeIsShownAsTheReplacementCharacter) {
  EXPECT_EQ(decode_text("a\xC0\x80z"), "a\uFFFD\uFFFDz");
  EXPECT_EQ(decode_text("\xB5V"), "\uFFFDV");
  EXPECT_EQ(decode_text("\xF4\x90\x80\x80").find('\xF4'), std::string::npos);
  EXPECT_EQ(decode_text("cut \xE2"), "cut \uFFFD");
  EXPECT_EQ(decode_text("a\0\0\xD8z\0"s, "UTF-16LE"), "a\uFFFDz");
}

TEST(Text, AByteOrderMarkOverridesTheEncodingThatIsNamed) {
  EXPECT_EQ(decode_file_text("\xFE\xFF\0\xB5\0V"s, "gbk"), "µV");
  EXPECT_EQ(decode_file_text("\xEF\xBB\xBFµV", windows_1252_encoding), "µV");
  EXPECT_EQ(decode_file_text("\x94\x5D", "shift_jis"), "脳");
}

TEST(Text, LongTextIsDecodedWhole) {
  EXPECT_EQ(decode_text(std::string(100'000, '\xB5'), windows_1252_encoding).size(), 200'000U);
}

TEST(Text, ALineHasNoControlCharacters) {
  EXPECT_EQ(decode_line("a\x1B[2J\u009B2J\n\x7F\u00A0µ"), "a [2J 2J  \u00A0µ");
}

TEST(Text, AnUnknownEncodingIsRefusedByName) {
  try {
    static_cast<void>(decode_text("a", "klingon"));
    FAIL();
  } catch (const InvalidArgument& error) {
    EXPECT_EQ(error.option(), "encoding");
    EXPECT_NE(std::string(error.what()).find("klingon"), std::string::npos);
  }
}

TEST(Errors, EachFrontEndSpellsOptionsItsOwnWayAndFileNamesStay) {
  const FileError error(
      "--rate.csv: give " + option_name("rate") + " or " + option_name("phase", "zero"),
      std::errc::file_exists);
  EXPECT_STREQ(error.what(), "--rate.csv: give --rate or --phase zero");
  EXPECT_EQ(error.option(), "rate");
  EXPECT_EQ(error.cause(), std::errc::file_exists);
  const auto as_keyword = [](std::string_view name, std::string_view value) {
    return std::string(name) + "=" + std::string(value);
  };
  EXPECT_EQ(Error("in step 2, " + unspelt_message(error)).message(as_keyword),
            "in step 2, --rate.csv: give rate= or phase=zero");
}

}  // namespace
}  // namespace firth
