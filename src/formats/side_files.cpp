#include "formats/side_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/os/folder.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

thread_local FolderCache* current_folder_cache = nullptr;

}  // namespace

FolderCache::FolderCache() : outer_(std::exchange(current_folder_cache, this)) {}

FolderCache::~FolderCache() {
  current_folder_cache = outer_;
}

std::vector<os::Path> FolderCache::names_starting_with(const os::Path& folder,
                                                       std::string_view start) {
  const os::FileStatus status = os::status_of(folder.empty() ? "." : folder);
  if (status.kind != os::FileKind::folder) return {};
  const auto [place, is_new] = folders_.try_emplace(status.id);
  Names& names = place->second;
  if (is_new) {
    for (const os::Path& name : os::names_in(folder)) {
      names.emplace(lower_case(name.string()), name.string());
    }
  }
  const std::string lower = lower_case(start);
  std::vector<os::Path> found;
  for (auto name = names.lower_bound({lower, ""});
       name != names.end() && name->first.starts_with(lower); ++name) {
    found.emplace_back(name->second);
  }
  return found;
}

std::vector<os::Path> names_starting_with(const os::Path& folder, std::string_view start) {
  return current_folder_cache != nullptr ? current_folder_cache->names_starting_with(folder, start)
                                         : FolderCache().names_starting_with(folder, start);
}

std::optional<os::Path> find_file(const os::Path& folder, std::string_view name) {
  const auto is_file = [](const os::Path& path) {
    return os::status_of(path).kind == os::FileKind::regular;
  };
  if (is_file(folder / name)) return folder / name;
  for (const os::Path& other : names_starting_with(folder, name)) {
    if (other.string().size() == name.size() && is_file(folder / other)) return folder / other;
  }
  return std::nullopt;
}

std::optional<os::Path> find_sibling(const os::Path& path, std::string_view extension) {
  return find_file(path.parent_path(), path.stem().string().append(extension));
}

bool is_among(const os::Path& path, const std::vector<os::Path>& files) {
  const os::FileId id = os::status_of(path).id;
  return std::any_of(files.begin(), files.end(),
                     [&](const os::Path& file) { return os::status_of(file).id == id; });
}

std::string_view without_folders(std::string_view name) {
  return name.substr(name.find_last_of("/\\") + 1);
}

os::Path with_extension(os::Path path, std::string_view extension) {
  if (extension_of(path) != lower_case(extension)) path.replace_extension(extension);
  return path;
}

void require_file_output(const RecordingInfo& info, const OutputRequest& request) {
  if (!is_stream(request.path)) return;
  throw InvalidArgument(fmt::format("{}: {} cannot be written to a pipe or device; name a file",
                                    request.path.string(), info.format));
}

std::uint64_t whole_frames(std::string_view file, std::uint64_t bytes, std::size_t frame_bytes,
                           std::vector<std::string>& warnings) {
  if (bytes < frame_bytes) {
    reject(file, fmt::format("has {} bytes of samples, and one frame takes {}", with_commas(bytes),
                             with_commas(frame_bytes)));
  }
  if (bytes % frame_bytes != 0) {
    warnings.push_back(fmt::format("{}: the {} bytes of its last, broken frame are dropped", file,
                                   bytes % frame_bytes));
  }
  return bytes / frame_bytes;
}

void copy_bytes(const os::File& from, os::File& to, std::uint64_t first, std::uint64_t count) {
  constexpr std::uint64_t piece = 1U << 20U;
  for (std::uint64_t done = 0; done < count; done += piece) {
    to.write_at(first + done,
                bytes_of(read_text(from, first + done, std::min(piece, count - done))));
  }
}

std::string join(const std::vector<std::string>& pieces, char separator) {
  std::string text;
  for (const std::string& piece : pieces) text.append(piece).push_back(separator);
  if (!text.empty()) text.pop_back();
  return text;
}

std::string plain_decimal(double number) {
  std::array<char, 400> digits{};  // Enough for the largest and the smallest double.
  char* const start = digits.data();
  return {start, std::to_chars(start, start + digits.size(), number, std::chars_format::fixed).ptr};
}

}  // namespace firth::formats
