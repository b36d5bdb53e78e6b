// Windows' own pipes, which Wine gives to no program that is started from Linux.
#include "base/os/windows.hpp"

#include <gtest/gtest.h>

#include <array>
#include <stdexcept>
#include <vector>

#include "base/os/folder.hpp"
#include "firth/error.hpp"

namespace firth::os {
namespace {

class WindowsPipe : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(CreatePipe(&reading_end, &writing_end, nullptr, 4096), 0); }

  void TearDown() override {
    CloseHandle(reading_end);
    CloseHandle(writing_end);
  }

  [[nodiscard]] File as_input() const {
    return as_standard(STD_INPUT_HANDLE, reading_end, [] { return File::standard_input(); });
  }

  [[nodiscard]] File as_output(const WhileWaiting& while_waiting = {}) const {
    return as_standard(STD_OUTPUT_HANDLE, writing_end,
                       [&] { return File::standard_output(while_waiting); });
  }

  HANDLE reading_end = nullptr;
  HANDLE writing_end = nullptr;
  std::array<std::byte, 3> buffer{};

 private:
  static File as_standard(DWORD stream, HANDLE end, const std::function<File()>& open) {
    HANDLE before = GetStdHandle(stream);
    SetStdHandle(stream, end);
    File file = open();
    SetStdHandle(stream, before);
    return file;
  }
};

TEST_F(WindowsPipe, SilenceAndAnEmptyWriteAreNotItsEnd) {
  File input = as_input();
  EXPECT_EQ(input.read_some(buffer), std::nullopt);
  DWORD count = 0;
  WriteFile(writing_end, "", 0, &count, nullptr);
  EXPECT_EQ(input.read_some(buffer), std::nullopt);

  constexpr std::array sent = {std::byte{'\r'}, std::byte{'\n'}, std::byte{0x1A}};
  as_output().write(sent);
  EXPECT_EQ(input.read_some(buffer), 3U);
  EXPECT_EQ(buffer, sent);
  CloseHandle(std::exchange(writing_end, nullptr));
  EXPECT_EQ(input.read_some(buffer), 0U);
}

TEST_F(WindowsPipe, AWaitForRoomCanBeEnded) {
  File output = as_output([] { throw std::logic_error("enough"); });
  EXPECT_THROW(output.write(std::vector<std::byte>(1U << 20U)), std::logic_error);
}

TEST_F(WindowsPipe, AReaderThatHasLeftIsABrokenPipe) {
  CloseHandle(std::exchange(reading_end, nullptr));
  try {
    as_output().write(buffer);
    FAIL();
  } catch (const FileError& error) {
    EXPECT_EQ(error.cause(), std::errc::broken_pipe);
  }
}

TEST(WindowsNames, ALookAtANamedPipeLeavesItsConnection) {
  const std::wstring name = LR"(\\.\pipe\firth-test-)" + std::to_wstring(GetCurrentProcessId());
  HANDLE server = CreateNamedPipeW(name.c_str(), PIPE_ACCESS_OUTBOUND, 0, 1, 0, 0, 0, nullptr);
  EXPECT_EQ(status_of(name).kind, FileKind::stream);
  EXPECT_EQ(full_path(name).native(), name);
  EXPECT_EQ(File::open_to_read(name).status().kind, FileKind::stream);
  CloseHandle(server);
}

TEST(WindowsNames, EverySpellingHasItsLongForm) {
  EXPECT_EQ(long_name("C:/a/../b.edf"), LR"(\\?\C:\b.edf)");
  EXPECT_EQ(long_name(R"(\\host\share\a/b.edf)"), LR"(\\?\UNC\host\share\a\b.edf)");
  EXPECT_EQ(long_name(R"(\\?\C:\b.edf)"), LR"(\\?\C:\b.edf)");
  EXPECT_EQ(absolute_path(R"(\\host\share\a\..\b)").native(), LR"(\\host\share\b)");
  EXPECT_EQ(status_of("NUL").kind, FileKind::stream);
}

}  // namespace
}  // namespace firth::os
