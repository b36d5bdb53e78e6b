// The exceptions that firth throws. A message says what happened, to what, and what to do.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace firth {

/// Gives an option's name, as in "out-dtype", and perhaps a value for it, in a front end's own
/// spelling.
using OptionSpelling = std::function<std::string(std::string_view name, std::string_view value)>;

/// The base of every exception that firth throws; the class is the kind of error. Where even a
/// small allocation fails, the standard library's std::bad_alloc passes through.
class Error : public std::runtime_error {
 public:
  /// what() spells the options in `message` as the command does, as in "--out-dtype float32".
  explicit Error(const std::string& message, std::errc cause = {});

  /// The system's error number behind it, or 0.
  [[nodiscard]] std::errc cause() const noexcept { return cause_; }

  /// The option at fault, or the one that would settle the matter: the first that the message
  /// names. Empty if it names none.
  [[nodiscard]] std::string option() const;

  /// what(), with the options spelt another way.
  [[nodiscard]] std::string message(const OptionSpelling& spell) const;

 private:
  std::shared_ptr<const std::string> message_;  // Shared, so that copying cannot throw.
  std::errc cause_;
};

/// The caller asked for something that cannot be done: bad options, taps or shapes.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A file is missing, unreadable, unwritable, or not what it claims to be.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A device is missing, lacks something that the job needs, or failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The job needs more host or device memory than there is.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace firth
