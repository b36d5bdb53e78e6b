// Programs: their sources, their errors, and the cache of their binaries.
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "answer.cl.hpp"
#include "firth/opencl.hpp"
#include "opencl/binary_cache.hpp"
#include "opencl/folder.hpp"
#include "sandbox.hpp"
#include "support/errors.hpp"
#include "support/test_device.hpp"

namespace firth::test {
namespace {

const std::string answer_source = "kernel void answer(global int* out) {\n  *out = VALUE;\n}\n";
const std::string answer_42 = "#define VALUE 42\n" + answer_source;

std::string with_line_ends(std::string_view text, std::string_view end) {
  std::string result;
  for (const char c : text) c == '\n' ? result += end : result += c;
  return result;
}

std::string as_utf16(std::string_view ascii) {
  std::string result = "\xFF\xFE";
  for (const char c : ascii) result += {c, '\0'};
  return result;
}

class Building : public Sandbox {
 protected:
  Context context{test_device()};

  [[nodiscard]] int answer_of(const Program& program) const {
    const auto out = context.allocate<int>(1);
    program.kernel("answer")(Range{1}, out);
    return out.download().at(0);
  }

  [[nodiscard]] std::vector<Path> entries() const {
    return opencl::list_folder(folder / "cache/programs");
  }
};

TEST_F(Building, ReadsFilesAsEditorsSaveThem) {
  const std::string commented =
      "// Gr\xF6\xDF"
      "e\n/* \xB5V\n*/ // \x95\x5C\n" +
      answer_42;
  const std::vector<std::string> files = {
      "\xEF\xBB\xBF" + commented, with_line_ends(commented, "\r\n"),
      with_line_ends(commented, "\r"), as_utf16(with_line_ends(answer_42, "\r\n"))};
  for (const std::string& bytes : files) {
    EXPECT_EQ(answer_of(context.build_file(write("d\xC3\xA9j\xC3\xA0/answer.cl", bytes))), 42);
  }
}

TEST_F(Building, FollowsIncludesAsAPreprocessorWould) {
  write("parts/a.h", "#ifndef A\n#define A 1\n#include \"../parts/b.h\"\n#endif");
  write("parts/b.h", "\xEF\xBB\xBF#pragma once\r\n#include \"a.h\"\r\nconstant int b = 10;");
  write("library/c.h", "#define C 100 /* a comment\n within a macro */ + 1000\n");
  write("never.h", "#error this is named only in comments\n");
  const Path main = write("main.cl", R"(
    #  include "parts/a.h"
    #include "parts/b.h"  // Again.
    #include <c.h>
    /*
    #include "never.h"
    */
    // A comment that goes on \
    #include "never.h"
    #ifdef HOST
    #include <stdio.h>
    #endif
    #define VALUE A + b + C + D * (sizeof("//") - 2)
  )" + answer_source);
  EXPECT_EQ(answer_of(context.build_file(
                main, {.flags = "-D D=10000", .include_folders = {folder / "library"}})),
            11'111);
}

TEST_F(Building, RefusesIncludesThatMultiplyWithoutEnd) {
  for (int level = 0; level < 40; ++level) {
    const std::string include = "#include \"" + std::to_string(level + 1) + ".h\"\n";
    write(std::to_string(level) + ".h", include + include);
  }
  EXPECT_TRUE(throws<FileError>([&] { return context.build_file(folder / "0.h"); },
                                {"0.h", "10,000 files"}));
}

TEST_F(Building, EmbeddedFilesBringTheirIncludes) {
  const Program program = context.build(kernels::answer);
  EXPECT_EQ(answer_of(program), 42);
  EXPECT_EQ(program.kernel_names(), std::vector<std::string>{"answer"});
  EXPECT_TRUE(throws<InvalidArgument>([&] { return program.kernel("anser"); },
                                      {"no kernel \"anser\"", "it has answer"}));
}

TEST_F(Building, ErrorsPointAtTheFileAndLineAsWritten) {
  write("skipped.h", "\n\n\n\n\n\n");
  write("part.h", "\r\n\r\nconstant int x = first_mistake;\r\n");
  const Path main = write("main.cl",
                          "#include \"part.h\"\n#if 0\n#include \"skipped.h\"\n#endif\n"
                          "/* two\n lines */ constant int y = second_mistake;\n");
  EXPECT_TRUE(
      throws<BuildError>([&] { return context.build_file(main); },
                         {"clBuildProgram", "CL_BUILD_PROGRAM_FAILURE", context.device().name(),
                          "part.h:3:", "first_mistake", "main.cl:6:", "second_mistake"}));
  try {
    static_cast<void>(context.build("\n#include \"absent.h\"\n"));
    ADD_FAILURE() << "nothing was thrown";
  } catch (const BuildError& error) {
    EXPECT_NE(error.log().find("<source>:2:"), std::string::npos) << error.log();
    EXPECT_EQ(error.log().find("clBuildProgram"), std::string::npos);
  }
  EXPECT_TRUE(entries().empty());
}

TEST_F(Building, AMissingFileNamesWhereItWasSought) {
  EXPECT_TRUE(
      throws<FileError>([&] { return context.build_file("absent.cl"); },
                        {"absent.cl", "working directory", os::executable_folder()->string()}));
  EXPECT_THROW(static_cast<void>(context.build_file(folder)), FileError);
}

TEST_F(Building, ACachedProgramRunsAndStillKnowsItsParameters) {
  EXPECT_FALSE(context.build(answer_42).from_cache());
  const Program again = context.build(answer_42);
  EXPECT_TRUE(again.from_cache());
  EXPECT_EQ(answer_of(again), 42);
  EXPECT_TRUE(
      throws<InvalidArgument>([&] { again.kernel("answer")(Range{1}, context.allocate<float>(1)); },
                              {"`global int* out`"}));
  EXPECT_FALSE(context.build(answer_42, {.cache = false}).from_cache());
}

TEST_F(Building, PoclKeepsProgramsOfSeveralKernelsInItsOwnCacheIfThatIsOn) {
  const std::string two_kernels = answer_42 + "kernel void other(global int* out) { *out = 0; }";
  set_variable("POCL_KERNEL_CACHE", "1");
  static_cast<void>(context.build(two_kernels));
  EXPECT_EQ(entries().empty(), context.device().id().starts_with("pocl"));

  set_variable("POCL_KERNEL_CACHE", "0");
  static_cast<void>(context.build(two_kernels));
  const Program again = context.build(two_kernels);
  EXPECT_TRUE(again.from_cache());
  EXPECT_EQ(again.kernel_names(), (std::vector<std::string>{"answer", "other"}));
  EXPECT_EQ(answer_of(again), 42);
}

TEST_F(Building, AChangedIncludeOrFlagIsNotServedFromTheCache) {
  const Path main = write("main.cl", "#include \"value.h\"\n" + answer_source);
  write("value.h", "#define VALUE 1 + MORE");
  EXPECT_EQ(answer_of(context.build_file(main, {.flags = "-D MORE=10"})), 11);
  write("value.h", "#define VALUE 2 + MORE");
  EXPECT_EQ(answer_of(context.build_file(main, {.flags = "-D MORE=10"})), 12);
  EXPECT_EQ(answer_of(context.build_file(main, {.flags = "-D MORE=20"})), 22);
  EXPECT_EQ(entries().size(), 3U);
}

TEST_F(Building, AnIncludeThatOnlyTheCompilerCanFollowIsNeverCached) {
  const std::string source =
      "#define PART \"" + write("value.h", "#define VALUE 5").string() + "\"\n#include PART\n";
  EXPECT_EQ(answer_of(context.build(source + answer_source)), 5);
  const std::string commented = "/* Why. */ #include \"" + (folder / "value.h").string() + "\"\n";
  EXPECT_EQ(answer_of(context.build(commented + answer_source)), 5);
  EXPECT_TRUE(entries().empty());
}

TEST_F(Building, ADamagedEntryIsRebuilt) {
  static_cast<void>(context.build(answer_42));
  const Path entry = entries().at(0);
  const std::string whole = opencl::read_whole(entry).value();
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {whole.substr(0, whole.size() / 2), flipped, std::string()}) {
    write(entry, damaged);
    const Program program = context.build(answer_42);
    EXPECT_FALSE(program.from_cache());
    EXPECT_EQ(answer_of(program), 42);
    EXPECT_TRUE(context.build(answer_42).from_cache());
  }
}

TEST_F(Building, ABinaryThatTheDriverRejectsIsRebuilt) {
  static_cast<void>(context.build(answer_42));
  const opencl::BinaryCache cache(folder / "cache/programs");
  cache.store(entries().at(0).stem(), {.binaries = {std::string(1000, 'x')}});
  EXPECT_EQ(answer_of(context.build(answer_42)), 42);
  EXPECT_EQ(answer_of(context.build(answer_42)), 42);
  EXPECT_TRUE(context.build(answer_42).from_cache());
}

TEST_F(Building, ACacheFolderThatCannotBeMadeIsNoError) {
  set_variable("FIRTH_CACHE_DIR", write("a file", "") / "cache");
  EXPECT_EQ(answer_of(context.build(answer_42)), 42);
}

class Caching : public Sandbox {
 protected:
  static opencl::CompiledProgram program_of(std::size_t bytes, char fill = 'b') {
    return {.binaries = {std::string(bytes, fill)},
            .signatures = {{"k", {{"x", "float*", opencl::AddressSpace::global}}}},
            .log = "a warning"};
  }
};

TEST_F(Caching, EveryTruncationAndBitFlipIsAMiss) {
  const opencl::BinaryCache cache(folder);
  cache.store("key", program_of(20));
  ASSERT_EQ(cache.load("key").value().log, "a warning");
  const std::string whole = opencl::read_whole(folder / "key.program").value();
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    std::string flipped = whole;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << (bit % 8)));
    write("key.program", flipped);
    ASSERT_FALSE(cache.load("key")) << "bit " << bit;
  }
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const Path entry = write("key.program", whole.substr(0, size));
    ASSERT_FALSE(cache.load("key") || exists(entry)) << "size " << size;
  }
  write("other.program", whole);
  EXPECT_FALSE(cache.load("other"));
}

TEST_F(Caching, TheKeyCoversTheDeviceAndItsDriver) {
  const auto key_on = [&](const std::string& words) {
    set_variable("OCL_ICD_VENDORS", copy_driver(words));
    return opencl::cache_key("source", "flags", devices());
  };
  const std::string key = key_on("gpu");
  EXPECT_EQ(key_on("gpu-again"), key);
  EXPECT_NE(key_on("gpu-updated"), key);
  EXPECT_NE(key_on("integrated"), key);
}

TEST_F(Caching, TheLeastRecentlyUsedEntriesGoAndOtherFilesStay) {
  const opencl::BinaryCache cache(folder, 3500);
  const Path stranger = write("notes.txt", std::string(5000, 'n'));
  auto time = std::filesystem::file_time_type::clock::now() - std::chrono::hours(9);
  for (const std::string key : {"a", "b", "c"}) {
    cache.store(key, program_of(1000));
    last_write_time(folder / (key + ".program"), time += std::chrono::hours(1));
  }
  EXPECT_TRUE(cache.load("a"));
  cache.store("d", program_of(1000));
  cache.store("too large", program_of(4000));
  EXPECT_EQ(opencl::list_folder(folder), (std::vector{folder / "a.program", folder / "c.program",
                                                      folder / "d.program", stranger}));
}

TEST_F(Caching, AnUnwritableFolderIsStillRead) {
  const opencl::BinaryCache cache(folder / "locked");
  cache.store("old", program_of(10));
  permissions(folder / "locked", std::filesystem::perms(0555));
  EXPECT_EQ(as_ordinary_user([&] {
              cache.store("new", program_of(10));
              return cache.load("old") && !cache.load("new") ? "read only" : "wrong";
            }),
            "read only");
  permissions(folder / "locked", std::filesystem::perms(0755));
}

TEST_F(Caching, AReaderNeverMeetsHalfOfAWrite) {
  const opencl::BinaryCache cache(folder);
  cache.store("key", program_of(100'000));
  std::atomic<int> misses = 0;
  {
    std::vector<std::jthread> writers;
    for (int writer = 0; writer < 8; ++writer) {
      writers.emplace_back([&, writer] {
        for (int round = 0; round < 30; ++round) {
          cache.store("key", program_of(100'000 + (1000 * writer), static_cast<char>(round)));
          if (!cache.load("key")) ++misses;
        }
      });
    }
  }
  EXPECT_EQ(misses, 0);
  EXPECT_EQ(opencl::list_folder(folder).size(), 1U);
}

}  // namespace
}  // namespace firth::test
