#include "base/os/file.hpp"

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "base/os/folder.hpp"
#include "base/os/renaming.hpp"
#include "firth/error.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"

namespace firth::os {
namespace {

std::span<const std::byte> bytes_in(std::string_view text) {
  return std::as_bytes(std::span(text));
}

void save(const Path& path, std::string_view text) {
  File file = File::create_draft(path, path.string(), {});
  file.write(bytes_in(text));
  file.close_draft(path);
}

std::string load(const Path& path) {
  const File file = File::open_to_read(path);
  std::string text(file.status().size, '\0');
  file.read_at(0, std::as_writable_bytes(std::span(text)));
  return text;
}

class Files : public testing::Test {
 protected:
  test::ScratchFolder folder;
};

TEST_F(Files, APathMayBeLongAndInAnyScript) {
  std::vector<Path> levels = {folder / "脑电 🧠"};
  while (levels.size() < 5) levels.push_back(levels.back() / std::string(100, 'a'));
  for (const Path& level : levels) ASSERT_TRUE(create_folder(level, {}));
  const Path& deep = levels.back();
  EXPECT_FALSE(create_folder(deep, {}));

  save(deep / "черновик", "a\r\n\x1A\n");
  rename_file(deep / "черновик", deep / "記録.edf", IfExists::fail);
  EXPECT_EQ(names_in(deep), std::vector<Path>{"記録.edf"});
  EXPECT_EQ(load(deep / ".." / deep.filename() / "記録.edf"), "a\r\n\x1A\n");
  EXPECT_EQ(full_path(deep / "." / "new" / "file"), full_path(deep) / "new" / "file");

  remove_file(deep / "記録.edf");
  for (; !levels.empty(); levels.pop_back()) remove_folder(levels.back());
  EXPECT_EQ(folder.file_count(), 0);
}

TEST_F(Files, CallsWithAnOffsetDoNotMoveThoseWithout) {
  File draft = File::create_draft(folder / "a", "a", {});
  draft.write(bytes_in("1234"));
  draft.write_at(0, bytes_in("x"));
  draft.write(bytes_in("56"));
  draft.close_draft(folder / "a");

  File file = File::open_to_read(folder / "a");
  std::string text(6, '\0');
  const auto buffer = std::as_writable_bytes(std::span(text));
  file.read_at(4, buffer.first(1));
  EXPECT_EQ(file.read_some(buffer), 6U);
  EXPECT_EQ(text, "x23456");
  EXPECT_EQ(file.read_some(buffer), 0U);
  EXPECT_TRUE(test::throws<FileError>([&] { file.read_at(4, buffer); }, {"became shorter"}));
}

TEST_F(Files, OffsetsPassFourGibibytes) {
  constexpr std::uint64_t far = (std::uint64_t{1} << 32U) + 1;
  File draft = File::create_draft(folder / "a", "a", {});
  draft.write_at(far, bytes_in("z"));
  EXPECT_EQ(draft.status().size, far + 1);
  std::byte last{};
  draft.read_at(far, {&last, 1});
  EXPECT_EQ(last, std::byte{'z'});
}

TEST_F(Files, RenamingsAreAllMadeOrAllUndone) {
  for (const char* name : {"a", "b", "taken"}) save(folder / name, name);
  const std::vector<Renaming> renamings = {{folder / "a", folder / "free"},
                                           {folder / "b", folder / "taken"}};
  EXPECT_TRUE(test::throws<FileError>([&] { rename_together(renamings, {}); }, {"taken"}));
  EXPECT_EQ(names_in(folder / ""), (std::vector<Path>{"a", "b", "taken"}));

  rename_file(folder / "b", folder / "taken", IfExists::replace);
  EXPECT_EQ(load(folder / "taken"), "b");
}

TEST_F(Files, AMissingFileIsAnErrorWithThatCause) {
  try {
    static_cast<void>(File::open_to_read(folder / "无"));
    FAIL();
  } catch (const FileError& error) {
    EXPECT_EQ(error.cause(), std::errc::no_such_file_or_directory);
    EXPECT_NE(std::string(error.what()).find("无: cannot open"), std::string::npos);
  }
}

}  // namespace
}  // namespace firth::os
