// The parsers that are fuzzed. libFuzzer and the seeded mutation test drive the same targets.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace firth::fuzz {

/// An input is the bytes of a target's files, in order, with this between them.
inline constexpr std::string_view next_file = "\n<next file>\n";

enum class Verdict : std::uint8_t { accepted, refused };

/// Uses the file as a job would, and may write under `output`, an empty folder. Throws firth::Error
/// to refuse it; any other exception is a finding.
using Exercise = void(const std::filesystem::path& file, const std::filesystem::path& output);

struct Target {
  std::string_view name;
  std::vector<std::string_view> files;  ///< The first is the one that is opened.
  Exercise* exercise;
  std::vector<std::string> (*seeds)();  ///< Inputs that are accepted.
};

[[nodiscard]] std::span<const Target> targets();

/// Throws std::invalid_argument if there is none of that name.
[[nodiscard]] const Target& target_named(std::string_view name);

/// A temporary folder in which a target is given one input after another.
class Rig {
 public:
  explicit Rig(const Target& target);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  /// Throws on a finding.
  [[nodiscard]] Verdict run(std::string_view input) const;

 private:
  const Target& target_;
  std::filesystem::path folder_;
};

}  // namespace firth::fuzz
