#include "formats/fif/tags.hpp"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/reading/cursor.hpp"
#include "formats/side_files.hpp"

namespace firth::formats::fif {
namespace {

// Text is Latin-1. MNE writes any other character by its number, as in "&#000956;", and a colon
// within a list of names as this.
constexpr std::string_view colon_in_name = "{COLON}";

// Such characters go through UTF-16, where those from `first_pair` on take two units.
constexpr std::string_view wide_encoding = "UTF-16LE";
constexpr std::uint32_t first_pair = 0x10000;
constexpr std::uint32_t high_half = 0xD800;
constexpr std::uint32_t low_half = 0xDC00;

void append_wide(std::string& wide, std::uint32_t code) {
  if (code >= first_pair) {
    append_wide(wide, high_half + ((code - first_pair) >> 10U));
    code = low_half + (code & 0x3FFU);
  }
  wide.push_back(static_cast<char>(code));
  wide.push_back(static_cast<char>(code >> 8U));
}

// Takes a character from the start of `bytes`.
std::uint32_t take_character(std::string_view& bytes) {
  constexpr std::size_t longest_number = 10;
  const std::size_t end = bytes.substr(0, longest_number).find(';');
  const std::int64_t code = bytes.starts_with("&#") && end != std::string_view::npos
                                ? to_integer(bytes.substr(2, end - 2)).value_or(0)
                                : 0;
  const bool is_number = code > 0xFF && code <= 0x10FFFF;
  const auto first = static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(is_number ? end + 1 : 1);
  return is_number ? static_cast<std::uint32_t>(code) : first;
}

// The shifts are what a compiler can do for many samples at once.
template <class Word>
void swap_words(std::span<const std::byte> from, std::byte* to) {
  constexpr auto even_bytes = static_cast<Word>(0x00FF00FF00FF00FFU);
  constexpr auto even_pairs = static_cast<Word>(0x0000FFFF0000FFFFU);
  for (std::size_t at = 0; at < from.size(); at += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, from.data() + at, sizeof(Word));
    word = static_cast<Word>(((word & even_bytes) << 8U) | ((word >> 8U) & even_bytes));
    if constexpr (sizeof(Word) >= 4)
      word = ((word & even_pairs) << 16U) | ((word >> 16U) & even_pairs);
    if constexpr (sizeof(Word) == 8) word = std::rotl(word, 32);
    std::memcpy(to + at, &word, sizeof(Word));
  }
}

template <class T>
std::vector<double> numbers_in(std::string_view bytes) {
  std::vector<double> numbers;
  for (; bytes.size() >= sizeof(T); bytes.remove_prefix(sizeof(T))) {
    numbers.push_back(load_number<T>(bytes.data(), std::endian::big));
  }
  return numbers;
}

}  // namespace

void swap_samples(std::span<const std::byte> from, std::byte* to, SampleType samples) {
  if (size_of(samples) == 2) return swap_words<std::uint16_t>(from, to);
  if (size_of(samples) == 4) return swap_words<std::uint32_t>(from, to);
  swap_words<std::uint64_t>(from, to);
}

const Node& Node::tag_of(int wanted) const {
  static const Node none;
  const auto found = std::ranges::find_if(
      members, [&](const Node& each) { return !each.is_block && each.kind == wanted; });
  return found == members.end() ? none : *found;
}

std::vector<const Node*> Node::blocks_of(int wanted) const {
  if (is_block && kind == wanted) return {this};
  std::vector<const Node*> found;
  for (const Node& member : members) {
    const std::vector<const Node*> below = member.blocks_of(wanted);
    found.insert(found.end(), below.begin(), below.end());
  }
  return found;
}

std::vector<double> Node::numbers() const {
  if (type == fif::type::int32) return numbers_in<std::int32_t>(data);
  if (type == fif::type::float32) return numbers_in<float>(data);
  return type == fif::type::float64 ? numbers_in<double>(data) : std::vector<double>();
}

double Node::number_or(double otherwise) const {
  const std::vector<double> first = Node{kind, type, data.substr(0, sizeof(double))}.numbers();
  return first.empty() ? otherwise : first.front();
}

std::string Node::text() const {
  if (is_ascii(data) && data.find("&#") == std::string::npos) return data;
  std::string wide;
  for (std::string_view left = data; !left.empty();) append_wide(wide, take_character(left));
  return decode_line(wide, wide_encoding);
}

std::vector<std::string> Node::names() const {
  const std::string all = text();
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(all, ':')) {
    replace_all(pieces.emplace_back(piece), colon_in_name, ":");
  }
  return pieces;
}

void Node::set(Node member) {
  const auto found = std::ranges::find_if(members, [&](const Node& each) {
    return each.is_block == member.is_block && each.kind == member.kind;
  });
  (found == members.end() ? members.emplace_back() : *found) = std::move(member);
}

void Node::append_to(std::string& bytes) const {
  if (!is_block) {
    bytes.append(big_endian(kind, type, static_cast<std::int32_t>(data.size()), 0)).append(data);
    return;
  }
  integer_tag(tag::block_start, kind).append_to(bytes);
  for (const Node& member : members) member.append_to(bytes);
  integer_tag(tag::block_end, kind).append_to(bytes);
}

Node new_block(int kind, std::vector<Node> members) {
  return {.kind = kind, .is_block = true, .members = std::move(members)};
}

Node integer_tag(int kind, std::int64_t value) {
  return {kind, type::int32, big_endian(static_cast<std::int32_t>(value))};
}

Node float_tag(int kind, double value) {
  return {kind, type::float32, big_endian(static_cast<float>(value))};
}

Node doubles_tag(int kind, std::span<const double> values) {
  Node node{kind, type::float64};
  for (const double value : values) node.data += big_endian(value);
  return node;
}

Node text_tag(int kind, std::string_view text) {
  if (is_ascii(text)) return {kind, type::text, std::string(text)};
  Node node{kind, type::text};
  const std::string wide = encode_text(text, wide_encoding);
  for (std::size_t at = 0; at + 1 < wide.size(); at += 2) {
    std::uint32_t code = load_number<std::uint16_t>(&wide[at]);
    if (code >= high_half && code < low_half && at + 3 < wide.size()) {
      at += 2;
      code = first_pair + ((code - high_half) << 10U) +
             (load_number<std::uint16_t>(&wide[at]) - low_half);
    }
    node.data +=
        code <= 0xFF ? std::string(1, static_cast<char>(code)) : fmt::format("&#{:06};", code);
  }
  return node;
}

Node names_tag(int kind, std::span<const std::string> names) {
  std::vector<std::string> pieces(names.begin(), names.end());
  for (std::string& piece : pieces) replace_all(piece, ":", colon_in_name);
  return text_tag(kind, join(pieces, ':'));
}

}  // namespace firth::formats::fif
