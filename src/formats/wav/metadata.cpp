#include "formats/wav/metadata.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

class ChunkDecimator {
 public:
  ChunkDecimator(std::uint64_t frames, std::size_t factor) : frames_(frames), factor_(factor) {}

  void apply(WavChunk& chunk) const {
    if (chunk.id == "fmt ") {
      // Frames and bytes per second.
      for (const std::size_t at : {4, 8}) chunk.set_number(at, chunk.number(at) / factor_);
    } else if (chunk.id == "cue ") {
      move_entries(chunk, 4, chunk.number(0), {4, 20});  // In the play order, and in the data.
    } else if (chunk.id == "smpl") {
      chunk.set_number(8, chunk.number(8) * factor_);      // Nanoseconds per frame.
      move_entries(chunk, 36, chunk.number(28), {8, 12});  // Each loop's start and end.
    } else if (chunk.id == "bext") {
      constexpr std::size_t frames_since_midnight = 338;
      chunk.set_number(frames_since_midnight, chunk.number(frames_since_midnight, 8) / factor_, 8);
    } else if (chunk.id == "LIST" && chunk.body.starts_with("adtl")) {
      shorten_regions(chunk);
    }
  }

 private:
  void move_entries(WavChunk& chunk, std::size_t first, std::uint64_t count,
                    std::initializer_list<std::size_t> fields) const {
    constexpr std::size_t entry_bytes = 24;
    const std::size_t end =
        std::min<std::uint64_t>(first + (count * entry_bytes), chunk.body.size());
    for (std::size_t entry = first; entry < end; entry += entry_bytes) {
      for (const std::size_t field : fields) {
        const auto frame = static_cast<std::int64_t>(chunk.number(entry + field));
        chunk.set_number(entry + field, nearest_kept_frame(frame, factor_, frames_));
      }
    }
  }

  void shorten_regions(WavChunk& list) const {
    std::vector<WavChunk> members = list.members();
    for (WavChunk& member : members) {
      if (member.id == "ltxt") member.set_number(4, divide_up(member.number(4), factor_));
    }
    if (!members.empty()) list.set_members(members);
  }

  std::uint64_t frames_;
  std::size_t factor_;
};

}  // namespace

void decimate_chunks(WavContainer& wav, std::uint64_t frames, std::size_t factor) {
  const ChunkDecimator decimator(frames, factor);
  for (WavChunk& chunk : wav.chunks) decimator.apply(chunk);
}

void set_frame_count(WavContainer& wav, std::uint64_t frames) {
  if (WavChunk* fact = wav.find("fact")) {
    fact->set_number(0, std::min<std::uint64_t>(frames, UINT32_MAX));
  }
  if (WavChunk* sizes = wav.find("ds64")) sizes->set_number(16, frames, 8);
}

void add_wav_comment(WavContainer& wav, std::string_view text) {
  auto list = std::find_if(wav.chunks.begin(), wav.chunks.end(), [](const WavChunk& chunk) {
    return chunk.id == "LIST" && chunk.body.starts_with("INFO") && !chunk.members().empty();
  });
  if (list == wav.chunks.end()) list = wav.chunks.insert(list, {"LIST", "INFO", wav.order});
  std::vector<WavChunk> tags = list->members();
  auto comment =
      std::find_if(tags.begin(), tags.end(), [](const WavChunk& tag) { return tag.id == "ICMT"; });
  if (comment == tags.end()) comment = tags.insert(comment, {"ICMT", "", wav.order});
  std::string& body = comment->body;
  body.erase(body.find_last_not_of('\0') + 1);
  body.append(body.empty() ? "" : "; ").append(text).push_back('\0');
  list->set_members(tags);
}

void widen_valid_bits(WavContainer& wav, std::uint64_t bits_set, std::size_t bits) {
  constexpr std::uint64_t extensible = 0xFFFE;
  WavChunk& format = *wav.find("fmt ");
  const std::size_t at = format.number(0, 2) == extensible ? 18 : 14;
  const std::uint64_t valid = format.number(at, 2);
  if (valid > 0 && std::countr_zero(bits_set) + valid < bits) format.set_number(at, bits, 2);
}

void set_peak(WavContainer& wav, std::size_t channel, float height, std::uint64_t frame) {
  const std::size_t entry = 8 + (8 * channel);  // After a version and a date.
  WavChunk& peaks = *wav.find("PEAK");
  peaks.set_number(entry, std::bit_cast<std::uint32_t>(height));
  peaks.set_number(entry + 4, frame);
}

}  // namespace firth::formats
