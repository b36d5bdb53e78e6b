// A folder, environment variables and fake drivers that last for one test.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "base/os/library.hpp"
#include "base/os/process.hpp"
#include "base/os/system.hpp"

namespace firth::test {

class Sandbox : public testing::Test {
 protected:
  using Path = std::filesystem::path;

  void SetUp() override {
    std::string name = testing::TempDir() + "firth test XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
    permissions(folder, std::filesystem::perms(0755));
    set_variable("FIRTH_CACHE_DIR", folder / "cache");
    set_variable("OCL_ICD_FILENAMES", "");
  }

  void TearDown() override {
    for (const auto& [name, value] : saved_) {
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
    remove_all(folder);
  }

  void set_variable(const char* name, const std::string& value) {
    saved_.try_emplace(name, os::environment(name));
    setenv(name, value.c_str(), 1);
  }

  Path write(const Path& name, std::string_view bytes) const {
    const Path path = folder / name;
    create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }

  /// A copy of fake_driver.cpp's library that behaves as `words` say.
  [[nodiscard]] Path copy_driver(const std::string& words) const {
    const Path library = folder / (words + ".so");
    copy_file(os::executable_folder().value() / "libfake_driver.so", library);
    return library;
  }

  /// Registers such a copy in a vendor folder, which is then the only one.
  os::Library install_driver(const std::string& words) {
    const Path library = copy_driver(words);
    write(Path("vendors") / (words + ".icd"), library.string() + '\n');
    set_variable("OCL_ICD_VENDORS", folder / "vendors");
    return os::Library::load(library);
  }

  /// What `work` returns in a child process that is not root, for whom permissions mean nothing.
  static std::string as_ordinary_user(const std::function<std::string()>& work) {
    constexpr uid_t nobody = 65534;
    const auto drop_and_work = [&] {
      return getuid() != 0 || setuid(nobody) == 0 ? work() : "cannot give up root";
    };
    return os::run_in_child(drop_and_work, std::chrono::seconds(60)).text;
  }

  Path folder;

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

}  // namespace firth::test
