#include "formats/fif/part.hpp"
#include "firth/error.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/os/waiting.hpp"
#include "base/text.hpp"
#include "formats/limits.hpp"
#include "formats/named_format.hpp"
#include "formats/parsing.hpp"
#include "formats/reading/cursor.hpp"

namespace firth::formats::fif {
namespace {

constexpr std::size_t most_tags = 1'000'000;
constexpr std::size_t most_kept_bytes = 64U << 20U;
constexpr std::size_t most_levels = 32;

struct TagHead {
  int kind = 0;
  int type = 0;
  int size = 0;
  int next = 0;  // 0 if the next tag follows this one, and -1 if there is none.
};

bool holds_samples(int kind) {
  return kind == block::raw || kind == block::continuous || kind == block::shielded;
}

class PartScanner {
 public:
  explicit PartScanner(const os::Path& path) : bytes_(path), name_(path.string()), part_{path} {}

  Part scan(const os::WhileWaiting& while_waiting) {
    os::Waiting waiting(while_waiting);
    std::uint64_t visited = 0;
    for (std::size_t tags = 1; at_ + head_bytes <= bytes_.size(); ++tags) {
      waiting.tell_if_due();
      check_count(name_, tags, "tags", most_tags);
      const TagHead head = read_head();
      const std::uint64_t held =
          std::min<std::uint64_t>(head.size, bytes_.size() - at_ - head_bytes);
      visited += head_bytes + held;
      if (visited > bytes_.size()) refuse("its tags lead in a circle");
      if (head.kind == tag::buffer) add_buffer(head, held);
      if (std::cmp_less(held, head.size)) break;
      if (head.kind != tag::buffer) add_tag(head);
      if (head.next < 0) break;
      at_ = head.next == 0 ? at_ + head_bytes + held : head.next;
    }
    if (open_.size() > 1 || part_.root.members.empty()) part_.cut_off_at = bytes_.size();
    return std::move(part_);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    reject(name_, fmt::format("is damaged at byte {}: {}", with_commas(at_), problem));
  }

  std::string read_bytes(std::uint64_t offset, std::size_t count) {
    std::string text(count, '\0');
    bytes_.read(offset, std::as_writable_bytes(std::span(text)));
    return text;
  }

  TagHead read_head() {
    std::array<int, 4> fields{};
    const std::span raw = std::as_writable_bytes(std::span(fields));
    bytes_.read(at_, raw);
    swap_samples(raw, raw.data(), SampleType::int32);
    const TagHead head{fields[0], fields[1], fields[2], fields[3]};
    if (at_ == 0 && (head.kind != tag::file_id || head.type != type::id)) {
      reject(name_, "is not a FIF file: it does not start with a file's identifier");
    }
    if (head.size < 0) refuse("a tag's size is negative");
    return head;
  }

  int read_integer(const TagHead& head) {
    if (head.size != 4) refuse("a tag that should hold one number does not");
    return load_number<std::int32_t>(read_bytes(at_ + head_bytes, 4).data(), std::endian::big);
  }

  void add_buffer(const TagHead& head, std::uint64_t held) {
    if (!holds_samples(open_.back()->kind)) return;
    const std::optional<SampleType> samples = sample_type_of(head.type);
    if (!samples) {
      reject(name_, fmt::format("its samples are of FIF type {}; firth reads real numbers, and no "
                                "complex ones",
                                head.type));
    }
    if (part_.type.value_or(*samples) != samples) refuse("the type of its samples changes");
    part_.type = samples;
    next_.offset = at_ + head_bytes;
    next_.stated_bytes = head.size;
    next_.bytes = static_cast<std::uint32_t>(held);
    part_.buffers.push_back(std::exchange(next_, {}));
  }

  static std::optional<SampleType> sample_type_of(int code) {
    if (code == type::int16 || code == type::packed16) return SampleType::int16;
    if (code == type::int32) return SampleType::int32;
    if (code == type::float32) return SampleType::float32;
    if (code == type::float64) return SampleType::float64;
    return std::nullopt;
  }

  void open_block(int kind) {
    if (holds_samples(kind) && std::exchange(part_.data_block, kind) != 0) {
      refuse("a second block of samples starts");
    }
    if (holds_samples(kind) && std::ranges::count(open_, block::info, &Node::kind) > 0) {
      refuse("samples start within the measurement info");
    }
    open_.push_back(&open_.back()->members.emplace_back(new_block(kind)));
    check_count(name_, open_.size(), "levels of blocks", most_levels);
  }

  void add_timing(const TagHead& head) {
    if (head.kind == tag::first_sample) part_.first_sample = read_integer(head);
    if (head.kind != tag::skipped_buffers && head.kind != tag::skipped_frames) return;
    const int count = read_integer(head);
    if (count < 0) refuse("a skip is negative");
    (head.kind == tag::skipped_buffers ? next_.skipped_buffers : next_.skipped_frames) += count;
  }

  void add_tag(const TagHead& head) {
    if (head.kind == tag::block_start) return open_block(read_integer(head));
    if (head.kind == tag::block_end) {
      if (open_.size() > 1) open_.pop_back();
      return;
    }
    if (holds_samples(open_.back()->kind)) return add_timing(head);
    const auto is_kept = [](const Node* each) {
      return each->kind == block::info || each->kind == block::annotations ||
             each->kind == block::link;
    };
    if (head.type != type::id && std::ranges::none_of(open_, is_kept)) return;
    kept_bytes_ += head.size;
    check_count(name_, kept_bytes_, "bytes of measurement info and annotations", most_kept_bytes);
    open_.back()->members.push_back(
        {head.kind, head.type, read_bytes(at_ + head_bytes, head.size)});
  }

  PartBytes bytes_;
  std::string name_;
  Part part_;
  std::vector<Node*> open_ = {&part_.root};  // Only the last gets members, so none of them moves.
  std::uint64_t at_ = 0;
  std::uint64_t kept_bytes_ = 0;
  Buffer next_;
};

}  // namespace

PartBytes::PartBytes(const os::Path& path) : file_(open_regular(path)), size_(file_.status().size) {
  if (extension_of(path) != ".gz") return;
  require_zlib(file_.name(), ".fif.gz");
  // gzip ends in the lower 32 bits of the length, which is all that a FIF file needs.
  const std::uint64_t packed = size_;
  size_ = Cursor(file_).read_at<std::uint32_t>(std::max<std::uint64_t>(packed, 4) - 4);
  const CompressedRange range{0, packed, size_};
  if (!range.is_possible() || size_ < packed / 2) {
    reject(file_.name(), fmt::format("is damaged, or cut off at byte {}", with_commas(packed)));
  }
  inflater_ = make_inflater(file_, range);
}

void PartBytes::read(std::uint64_t offset, std::span<std::byte> bytes) {
  if (inflater_) return inflater_->read(offset, bytes);
  file_.read_at(offset, bytes);
}

const Node& Part::info() const {
  const std::vector<const Node*> found = root.blocks_of(block::info);
  if (!found.empty() && !buffers.empty()) return *found.front();
  if (cut_off_at) {
    reject(path.string(),
           fmt::format("is cut off at byte {}, before any samples", with_commas(*cut_off_at)));
  }
  throw FileError(
      path.string() +
          ": holds no raw recording; firth does not read epochs, averages or other FIF files",
      holds_no_recording);
}

const Node* Part::link(int role) const {
  for (const Node* each : root.blocks_of(block::link)) {
    if (each->tag_of(tag::link_role).number_or(0) == role) return each;
  }
  return nullptr;
}

Part read_part(const os::Path& path, const os::WhileWaiting& while_waiting) {
  return PartScanner(path).scan(while_waiting);
}

os::Path part_path(const os::Path& first, std::size_t number) {
  constexpr std::string_view bids_first = "_split-01";
  if (number == 0) return first;
  std::string name = first.filename().string();
  if (const std::size_t at = name.find(bids_first); at != std::string::npos) {
    name.replace(at, bids_first.size(), fmt::format("_split-{:02}", number + 1));
  } else {
    name.insert(std::min(lower_case(name).rfind(".fif"), name.size()), fmt::format("-{}", number));
  }
  return first.parent_path() / name;
}

}  // namespace firth::formats::fif
