// How the C++ arguments of a kernel call are described, so that they can be checked.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "firth/opencl/buffer.hpp"

namespace firth {

/// The argument for a `local T*` parameter: room for `count` elements in each work-group.
template <DeviceValue T>
struct Local {
  std::size_t count = 0;
};

namespace detail {

/// The number types of OpenCL C. `other` is any type that only its size can be checked for.
enum class Number : std::uint8_t { i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, other };

template <class T>
constexpr Number number_of() noexcept {
  if constexpr (std::is_enum_v<T> && !std::is_same_v<T, std::byte>) {
    // The compiler chooses the sign of a plain enum, so only a scoped one has a certain type.
    using Stored = std::underlying_type_t<T>;
    if constexpr (!std::is_convertible_v<T, Stored>) return number_of<Stored>();
  }
  if constexpr (std::is_same_v<T, float>) return Number::f32;
  if constexpr (std::is_same_v<T, double>) return Number::f64;
  if constexpr (std::is_same_v<T, char>) return Number::i8;  // OpenCL's char is always signed.
  if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    constexpr Number narrowest = std::is_signed_v<T> ? Number::i8 : Number::u8;
    return static_cast<Number>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
  return Number::other;
}

struct Argument {
  enum class Kind : std::uint8_t { value, buffer, local };

  Kind kind;
  Number number;      ///< Of the value, or of the elements.
  std::size_t size;   ///< In bytes, of the value or of one element.
  std::size_t count;  ///< Of local elements.
  const void* data;   ///< The value, or the buffer's Memory.
};

template <class T>
Argument describe(const T& value) noexcept {
  static_assert(DeviceValue<T>,
                "a kernel takes Buffers, Local<T>, numbers and plain structs: upload host arrays "
                "with Context::upload(), and pass a bool as an int");
  return {Argument::Kind::value, number_of<T>(), sizeof(T), 1, &value};
}

template <class T>
Argument describe(const Buffer<T>& buffer) noexcept {
  return {Argument::Kind::buffer, number_of<T>(), sizeof(T), 0, &buffer.memory()};
}

template <class T>
Argument describe(const Local<T>& local) noexcept {
  return {Argument::Kind::local, number_of<T>(), sizeof(T), local.count, nullptr};
}

}  // namespace detail
}  // namespace firth
