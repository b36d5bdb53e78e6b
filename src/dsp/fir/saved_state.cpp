#include "dsp/fir/saved_state.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstring>
#include <string_view>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"

namespace firth::dsp {
namespace {

static_assert(std::endian::native == std::endian::little, "the stored form is little-endian");
static_assert(sizeof(ChannelCounts) == 16);

constexpr std::array<char, 8> magic = {'F', 'I', 'R', 'T', 'H', 'F', 'I', 'R'};
constexpr std::uint32_t format_version = 1;
constexpr std::uint8_t no_type = 255;

// Followed by the counts, the history, and a checksum of everything before it.
struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint8_t phase;
  std::uint8_t pad;
  std::uint8_t in_type;
  std::uint8_t out_type;
  std::uint64_t channels;
  std::uint64_t taps;
  std::uint64_t decimate;
  std::uint64_t taps_fingerprint;
  std::uint64_t baseline_fingerprint;
  std::uint64_t position;
};
static_assert(sizeof(Header) == 64);

template <class T>
void append(std::vector<std::byte>& bytes, std::span<T> values) {
  const std::size_t end = bytes.size();
  bytes.resize(end + values.size_bytes());
  if (!values.empty()) std::memcpy(&bytes[end], values.data(), values.size_bytes());
}

[[noreturn]] void damaged(std::string_view how) {
  throw InvalidArgument(fmt::format("the saved state is damaged: {}", how));
}

// Fills `values` from the front of `bytes`, and drops what it has read.
template <class T>
void take(std::span<const std::byte>& bytes, std::span<T> values) {
  if (bytes.size() < values.size_bytes()) damaged("it is cut short");
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size_bytes());
  bytes = bytes.subspan(values.size_bytes());
}

// Checks the envelope, and leaves in `bytes` what lies between the header and the checksum.
Header unwrap(std::span<const std::byte>& bytes) {
  const std::span<const std::byte> whole = bytes;
  Header header{};
  take(bytes, std::span(&header, 1));
  if (header.magic != magic) throw InvalidArgument("these bytes are not a saved filter state");
  if (header.version != format_version) {
    throw InvalidArgument(fmt::format(
        "the saved state has format version {}, and this firth reads version {}; it is damaged, "
        "or from a later release",
        header.version, format_version));
  }
  std::uint64_t checksum = 0;
  if (bytes.size() < sizeof checksum) damaged("it is cut short");
  std::memcpy(&checksum, bytes.last(sizeof checksum).data(), sizeof checksum);
  if (checksum != hash_bytes(whole.first(whole.size() - sizeof checksum))) {
    damaged("its checksum does not match");
  }
  bytes = bytes.first(bytes.size() - sizeof checksum);
  return header;
}

void require_count(std::string_view what, std::uint64_t saved, std::uint64_t own) {
  if (saved == own) return;
  throw InvalidArgument(fmt::format("the state was saved with {0} {2}, but this filter has {1} {2}",
                                    with_commas(saved), with_commas(own), what));
}

void require_same(std::string_view other, bool same) {
  if (!same) throw InvalidArgument(fmt::format("the state was saved by a filter with {}", other));
}

// Release 0.1.0 stored a padding for causal filters too, and ignored it. So a causal filter that
// does pad has a phase code of its own.
constexpr std::uint8_t padded_causal = 2;

std::uint8_t phase_code(const StreamIdentity& identity) {
  const bool pads = identity.phase == Phase::causal && identity.pad != Pad::zero;
  return pads ? padded_causal : static_cast<std::uint8_t>(identity.phase);
}

void require_identity(const Header& saved, const StreamIdentity& own) {
  require_count("channels", saved.channels, own.channels);
  require_count("taps", saved.taps, own.taps);
  require_same("other taps", saved.taps_fingerprint == own.taps_fingerprint);
  require_same(fmt::format("a decimation of {}, not {}", saved.decimate, own.decimate),
               saved.decimate == own.decimate);
  const bool saved_zero_phase = saved.phase == static_cast<std::uint8_t>(Phase::zero);
  require_same("another phase", saved_zero_phase == (own.phase == Phase::zero));
  const bool saved_pads = saved_zero_phase || saved.phase == padded_causal;
  require_same("other padding", (saved_pads ? static_cast<Pad>(saved.pad) : Pad::zero) == own.pad);
  require_same("other baselines", saved.baseline_fingerprint == own.baseline_fingerprint);
}

SampleType sample_type(std::uint8_t code) {
  if (code > static_cast<std::uint8_t>(SampleType::float64)) damaged("a sample type is unknown");
  return static_cast<SampleType>(code);
}

}  // namespace

std::vector<std::byte> encode(const StreamIdentity& identity, const SavedState& state) {
  const Header header{
      .magic = magic,
      .version = format_version,
      .phase = phase_code(identity),
      .pad = static_cast<std::uint8_t>(identity.pad),
      .in_type = state.types ? static_cast<std::uint8_t>(state.types->in) : no_type,
      .out_type = state.types ? static_cast<std::uint8_t>(state.types->out) : no_type,
      .channels = identity.channels,
      .taps = identity.taps,
      .decimate = identity.decimate,
      .taps_fingerprint = identity.taps_fingerprint,
      .baseline_fingerprint = identity.baseline_fingerprint,
      .position = state.position};
  std::vector<std::byte> bytes;
  bytes.reserve(sizeof header + std::span(state.counts).size_bytes() +
                std::span(state.history).size_bytes() + sizeof(std::uint64_t));
  append(bytes, std::span(&header, 1));
  append(bytes, std::span(state.counts));
  append(bytes, std::span(state.history));
  const std::uint64_t checksum = hash_bytes(bytes);
  append(bytes, std::span(&checksum, 1));
  return bytes;
}

SavedState decode(const StreamIdentity& identity, std::span<const std::byte> bytes) {
  const Header header = unwrap(bytes);
  require_identity(header, identity);

  SavedState state{.position = header.position};
  state.counts.resize(identity.channels);
  if (header.in_type != no_type) {
    state.types = {sample_type(header.in_type), sample_type(header.out_type)};
    state.history.resize(identity.channels * identity.history);
  }
  take(bytes, std::span(state.counts));
  take(bytes, std::span(state.history));
  if (!bytes.empty()) damaged("it is too long");
  return state;
}

}  // namespace firth::dsp
