// One file of a raw FIF recording, which may be split over several.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "formats/fif/tags.hpp"
#include "formats/reading/inflater.hpp"

namespace firth::formats::fif {

/// The bytes of a file, inflated if its name ends in .gz.
class PartBytes {
 public:
  explicit PartBytes(const os::Path& path);
  PartBytes(const PartBytes&) = delete;
  PartBytes& operator=(const PartBytes&) = delete;
  ~PartBytes() = default;

  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> bytes);

 private:
  os::File file_;
  std::uint64_t size_;
  std::unique_ptr<Inflater> inflater_;
};

/// A tag of whole frames, and what was skipped before it.
struct Buffer {
  std::uint64_t offset = 0;
  std::uint32_t stated_bytes = 0;
  std::uint32_t bytes = 0;  ///< Fewer if the file is cut off.
  std::uint32_t skipped_buffers = 0;
  std::uint32_t skipped_frames = 0;
};

struct Part {
  os::Path path;
  Node root{};  ///< Only the info, annotations and links have their tags.
  int data_block = 0;
  std::optional<SampleType> type{};
  std::int64_t first_sample = 0;
  std::vector<Buffer> buffers{};
  std::optional<std::uint64_t> cut_off_at{};

  /// Throws FileError if there is none.
  [[nodiscard]] const Node& info() const;

  /// The block that names the part in this role, or null.
  [[nodiscard]] const Node* link(int role) const;
};

/// Throws FileError if the file is damaged or past a limit.
[[nodiscard]] Part read_part(const os::Path& path, const os::WhileWaiting& while_waiting = {});

/// The name of a part, counted from 0, as MNE or BIDS would derive it from that of the first.
[[nodiscard]] os::Path part_path(const os::Path& first, std::size_t number);

}  // namespace firth::formats::fif
