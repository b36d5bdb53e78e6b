#include "dsp/chain/saved_state.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::dsp {
namespace {

static_assert(std::endian::native == std::endian::little, "the stored form is little-endian");
static_assert(sizeof(ChannelCounts) == 16 && sizeof(StatePrefix) == 16);

constexpr std::uint8_t no_type = 255;

template <class T>
void append_bytes(std::vector<std::byte>& bytes, std::span<T> values) {
  const std::size_t end = bytes.size();
  bytes.resize(end + values.size_bytes());
  if (!values.empty()) std::memcpy(&bytes[end], values.data(), values.size_bytes());
}

[[noreturn]] void damaged(std::string_view how) {
  throw InvalidArgument(fmt::format("the saved state is damaged: {}", how));
}

SampleType sample_type(std::uint8_t code) {
  if (code > static_cast<std::uint8_t>(SampleType::float64)) damaged("a sample type is unknown");
  return static_cast<SampleType>(code);
}

}  // namespace

std::vector<std::byte> encode_state(StatePrefix prefix, std::span<const std::uint64_t> numbers,
                                    const SavedState& state) {
  prefix.in_type = state.types ? static_cast<std::uint8_t>(state.types->in) : no_type;
  prefix.out_type = state.types ? static_cast<std::uint8_t>(state.types->out) : no_type;
  std::vector<std::byte> bytes;
  bytes.reserve(sizeof prefix + numbers.size_bytes() + std::span(state.counts).size_bytes() +
                std::span(state.values).size_bytes() + sizeof(std::uint64_t));
  append_bytes(bytes, std::span(&prefix, 1));
  append_bytes(bytes, numbers);
  append_bytes(bytes, std::span(state.counts));
  append_bytes(bytes, std::span(state.values));
  const std::uint64_t checksum = hash_bytes(bytes);
  append_bytes(bytes, std::span(&checksum, 1));
  return bytes;
}

template <class T>
void StateReader::take(std::span<T> values) {
  if (bytes_.size() < values.size_bytes()) damaged("it is cut short");
  if (!values.empty())
    std::memcpy(static_cast<void*>(values.data()), bytes_.data(), values.size_bytes());
  bytes_ = bytes_.subspan(values.size_bytes());
}

StateReader::StateReader(std::span<const std::byte> bytes, const StatePrefix::Magic& magic,
                         std::string_view what, std::span<std::uint64_t> numbers)
    : bytes_(bytes) {
  take(std::span(&prefix_, 1));
  if (prefix_.magic != magic) {
    throw InvalidArgument(fmt::format("these bytes are not a saved {} state", what));
  }
  if (prefix_.version != StatePrefix{}.version) {
    throw InvalidArgument(fmt::format(
        "the saved state has format version {}, and this firth reads version {}; it is damaged, "
        "or from a later release",
        prefix_.version, StatePrefix{}.version));
  }
  take(numbers);
  std::uint64_t checksum = 0;
  if (bytes_.size() < sizeof checksum) damaged("it is cut short");
  std::memcpy(&checksum, bytes.last(sizeof checksum).data(), sizeof checksum);
  if (checksum != hash_bytes(bytes.first(bytes.size() - sizeof checksum))) {
    damaged("its checksum does not match");
  }
  bytes_ = bytes_.first(bytes_.size() - sizeof checksum);
}

SavedState StateReader::rest(std::size_t channels) {
  SavedState state;
  if (prefix_.in_type != no_type) {
    state.types = {sample_type(prefix_.in_type), sample_type(prefix_.out_type)};
  }
  state.counts.resize(channels);
  take(std::span(state.counts));
  state.values.resize(state.types ? bytes_.size() / sizeof(double) : 0);
  take(std::span(state.values));
  if (!bytes_.empty()) damaged("it is too long");
  return state;
}

void require_saved_count(std::string_view what, std::uint64_t saved, std::uint64_t own) {
  if (saved == own) return;
  throw InvalidArgument(fmt::format("the state was saved with {0} {2}, but this stream has {1} {2}",
                                    with_commas(saved), with_commas(own), what));
}

}  // namespace firth::dsp
