#include "opencl/folder.hpp"

#include <fmt/core.h>

#include <fstream>
#include <random>
#include <sstream>

#include "base/os/folder.hpp"
#include "base/os/process.hpp"

namespace firth::opencl {

std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths = os::names_in(folder);
  for (std::filesystem::path& path : paths) path = folder / path;
  return paths;
}

std::optional<std::string> read_whole(const std::filesystem::path& path) {
  std::error_code error;
  if (!is_regular_file(path, error)) return std::nullopt;
  // The size comes from the open file, since another may be renamed into its place at any time.
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  if (size < 0) return std::nullopt;
  std::string bytes(static_cast<std::size_t>(size), '\0');
  file.seekg(0);
  if (!file.read(bytes.data(), std::ssize(bytes))) return std::nullopt;
  return bytes;
}

void replace_whole(const std::filesystem::path& path, std::string_view bytes) {
  std::random_device random;  // Process ids repeat between hosts and containers.
  std::filesystem::path unfinished = path.parent_path() / path.stem();
  unfinished += fmt::format("-{:x}-{:x}{}", random(), random(), unfinished_suffix);

  std::error_code error;
  create_directories(path.parent_path(), error);
  std::ofstream file(unfinished, std::ios::binary);
  file << bytes;
  file.close();
  if (!file.fail()) rename(unfinished, path, error);
  remove(unfinished, error);
}

std::optional<std::filesystem::path> cache_folder() {
  if (auto named = os::environment_path("FIRTH_CACHE_DIR")) return named;
  // Never a shared temporary folder: whoever can write a program can run code as its reader.
  if (const auto usual = os::user_cache_folder()) return *usual / "firth";
  return std::nullopt;
}

std::vector<std::filesystem::path> folders_in(const char* variable) {
  using Text = std::filesystem::path::string_type;
  std::basic_istringstream<Text::value_type> list(
      os::environment_path(variable).value_or("").native());
  std::vector<std::filesystem::path> folders;
  for (Text folder; std::getline(list, folder, list.widen(os::is_windows ? ';' : ':'));) {
    folders.emplace_back(folder);
  }
  return folders;
}

std::string shown(const std::filesystem::path& path) {
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

}  // namespace firth::opencl
