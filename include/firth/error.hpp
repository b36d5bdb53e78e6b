// The exceptions that firth throws. A message says what happened, to what, and what to do.
#pragma once

#include <stdexcept>

namespace firth {

/// The base of every exception that firth throws. Where even a small allocation fails, the standard
/// library's std::bad_alloc passes through.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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
