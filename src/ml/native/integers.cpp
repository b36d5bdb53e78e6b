// The primitives that have integers among their operands. opencl/integers.cl gives the same bits.
#include <algorithm>
#include <cmath>
#include <limits>

#include "ml/native/cpu_context.hpp"

namespace firth::ml::native {
namespace {

using Limits = std::numeric_limits<std::int64_t>;

// What a value of these loops costs, in the units of CpuContext::threads_for().
constexpr std::size_t cost_of_a_value = 8;

std::int64_t integer_at(const Storage& storage, std::ptrdiff_t offset) {
  if (storage.precision == Precision::int64)
    return storage.allocation.host.as<std::int64_t>()[offset];
  const float value = storage.values()[offset];
  if (std::abs(value) < 0x1p63F) return static_cast<std::int64_t>(value);
  if (std::isnan(value)) return 0;
  return value < 0 ? Limits::min() : Limits::max();
}

// A negative power is a fraction, and so 0, unless the base is 1 or −1.
std::uint64_t integer_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  std::uint64_t result = 1;
  auto square = static_cast<std::uint64_t>(base);
  for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1U, square *= square) {
    if ((bits & 1U) != 0) result *= square;
  }
  return result;
}

// Unsigned arithmetic wraps around, where signed would be undefined.
std::uint64_t combine_integers(Combination combination, std::int64_t a, std::int64_t b,
                               std::int64_t c) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  const bool divides = combination == Combination::divide || combination == Combination::remainder;
  if ((divides && b == 0) || (combination == Combination::index && (a < -b || a >= b))) {
    throw_integer_fault(combination, a, b);
  }
  switch (combination) {
      // clang-format off
    case Combination::add:       return x + y;
    case Combination::subtract:  return x - y;
    case Combination::multiply:  return x * y;
    case Combination::divide:    return b == -1 ? 0 - x : static_cast<std::uint64_t>(a / b);
    case Combination::remainder: return b == -1 ? 0 : static_cast<std::uint64_t>(a % b);
    case Combination::power:     return integer_power(a, b);
    case Combination::minimum:   return a < b ? x : y;
    case Combination::maximum:   return a > b ? x : y;
    case Combination::index:     return a < 0 ? x + y : x;
    case Combination::greater:   return a > b ? 1 : 0;
    case Combination::equal:     return a == b ? 1 : 0;
    case Combination::choose:    return a != 0 ? y : static_cast<std::uint64_t>(c);
    default:                     return x;
      // clang-format on
  }
}

template <class Value>
void gather_values(CpuContext& context, const Indexing& indexing, const Operands& in, Value* out) {
  const AxisSplit& shape = indexing.shape;
  const auto* const indices = in[1]->allocation.host.as<std::int64_t>();
  const Value filler = in[2] == nullptr ? 0 : *in[2]->allocation.host.as<Value>();
  const std::size_t row_size = indexing.count * shape.inner;
  context.for_each(shape.outer, indexing.picked(), 0, [&](std::size_t row, float* /*scratch*/) {
    const Value* const from =
        in[0]->allocation.host.as<Value>() + (row * shape.length * shape.inner);
    Value* to = out + (row * row_size);
    if (indexing.has_index_per_value) {
      for (std::size_t i = 0; i < row_size; ++i) {
        const std::int64_t index = indices[(row * row_size) + i];
        to[i] = index < 0 ? filler : from[(index * shape.inner) + (i % shape.inner)];
      }
      return;
    }
    for (std::size_t i = 0; i < indexing.count; ++i, to += shape.inner) {
      if (indices[i] < 0) {
        std::fill_n(to, shape.inner, filler);
      } else if (shape.inner == 1) {
        *to = from[indices[i]];
      } else {
        std::copy_n(from + (indices[i] * shape.inner), shape.inner, to);
      }
    }
  });
}

template <class Value>
void scatter_values(CpuContext& context, const Scatter& scatter, const Operands& in, Value* out) {
  const Indexing& indexing = scatter.indexing;
  const AxisSplit& shape = indexing.shape;
  const auto* const indices = in[1]->allocation.host.as<std::int64_t>();
  const auto* const updates = in[2]->allocation.host.as<Value>();
  const std::size_t row_size = shape.length * shape.inner;
  const auto work = [&](std::size_t row, float* /*scratch*/) {
    Value* const to = out + (row * row_size);
    std::copy_n(in[0]->allocation.host.as<Value>() + (row * row_size), row_size, to);
    std::size_t picked = row * indexing.count * shape.inner;
    for (std::size_t i = 0; i < indexing.count; ++i) {
      for (std::size_t n = 0; n < shape.inner; ++n, ++picked) {
        const std::int64_t index = indices[indexing.has_index_per_value ? picked : i];
        if (index < 0) continue;
        Value& value = to[(index * shape.inner) + n];
        value = scatter.adds ? value + updates[picked] : updates[picked];
      }
    }
  };
  context.for_each(shape.outer, (shape.outer * row_size) + indexing.picked(), 0, work);
}

// Output number `index` of SplitMix64 (Steele, Lea and Flood, 2014) from the state `seed`.
std::uint64_t split_mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + ((index + 1) * 0x9E3779B97F4A7C15U);
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

}  // namespace

void perform(CpuContext& context, const IntegerMap& map, const Operands& in, Storage& out) {
  const std::size_t last = map.rank - 1;
  const std::size_t width = map.sizes[last];
  const std::size_t slices_in_row = divide_up(width, slice_length);
  const auto work = [&](std::size_t slice, float* /*scratch*/) {
    const std::size_t first = slice % slices_in_row * slice_length;
    Offsets offsets = offsets_at(map, (slice / slices_in_row * width) + first);
    for (std::size_t left = std::min(slice_length, width - first); left > 0; --left) {
      std::array<std::int64_t, 3> values{};
      for (std::size_t i = 0; i < operand_count(map.combination); ++i) {
        values[i] = integer_at(*in[i], offsets[i]);
        offsets[i] += map.in[i].strides[last];
      }
      const std::uint64_t bits = combine_integers(map.combination, values[0], values[1], values[2]);
      const std::int64_t result = wrapped(static_cast<std::int64_t>(bits), map.type);
      if (out.precision == Precision::int64) {
        out.allocation.host.as<std::int64_t>()[offsets.back()] = result;
      } else {
        out.values()[offsets.back()] = static_cast<float>(result);
      }
      offsets.back() += map.out.strides[last];
    }
  };
  context.for_each(map.positions() / width * slices_in_row, cost_of_a_value * map.positions(), 0,
                   work);
}

void perform(CpuContext& context, const Gather& gather, const Operands& in, Storage& out) {
  if (out.precision == Precision::int64) {
    gather_values(context, gather.indexing, in, out.allocation.host.as<std::int64_t>());
  } else {
    gather_values(context, gather.indexing, in, out.values());
  }
}

void perform(CpuContext& context, const Scatter& scatter, const Operands& in, Storage& out) {
  if (out.precision == Precision::int64) {
    scatter_values(context, scatter, in, out.allocation.host.as<std::int64_t>());
  } else {
    scatter_values(context, scatter, in, out.values());
  }
}

void perform(CpuContext& context, const Random& random, const Operands& in, Storage& out) {
  const std::uint64_t seed =
      split_mix(static_cast<std::uint64_t>(integer_at(*in[0], 0)), random.stream);
  float* const values = out.values();
  const auto work = [&](std::size_t slice, float* /*scratch*/) {
    const std::size_t end = std::min((slice + 1) * slice_length, random.count);
    for (std::size_t i = slice * slice_length; i < end; ++i) {
      values[i] =
          static_cast<float>(static_cast<std::int32_t>(split_mix(seed, i) >> 40U)) * 0x1p-24F;
    }
  };
  context.for_each(divide_up(random.count, slice_length), cost_of_a_value * random.count, 0, work);
}

}  // namespace firth::ml::native
