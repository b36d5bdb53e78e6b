// How a command declares its arguments. This is plain data, so that only parser.cpp compiles CLI11.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace firth::cli {

/// The command line itself is wrong, whatever the files hold: exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One argument or option.
struct Option {
  std::string name;    ///< "FILE" for a required argument; "--band" or "-o,--output" for an option.
  std::string values;  ///< A word for each value that an option takes, as in "LO HI".
  std::string help;
  std::string heading;
  /// Called only if the option is given. A UsageError from it gets the option's name in front.
  std::function<void(std::span<const std::string> values)> store;
  bool takes_the_rest = false;  ///< An argument of any number of values.
};

/// A command's arguments and options, in the order of its help.
///
/// Each declaration keeps a reference to `target`, and leaves it alone unless the option is given.
class Options {
 public:
  /// Puts the options that follow under a heading of the help.
  void heading(std::string title);

  void argument(std::string name, std::string& target, std::string help);

  /// The last argument, which takes all the values that are left, if any.
  void rest(std::string name, std::vector<std::string>& target, std::string help);

  void flag(std::string name, bool& target, std::string help);
  void text(std::string name, std::string value, std::string& target, std::string help);

  /// A finite number.
  void number(std::string name, std::string value, std::optional<double>& target, std::string help);

  /// A whole number of at least 1.
  void count(std::string name, std::string value, std::size_t& target, std::string help);

  /// One of `words`; `store` gets its index.
  void choice(std::string name, std::vector<std::string> words,
              std::function<void(std::size_t index)> store, std::string help);

  /// Anything else: `store` gets one value for each word of `values`.
  void custom(std::string name, std::string values,
              std::function<void(std::span<const std::string> values)> store, std::string help);

  [[nodiscard]] std::span<const Option> all() const noexcept { return options_; }

 private:
  std::vector<Option> options_;
  std::string heading_ = "Options";
};

/// A finite number. Throws UsageError.
[[nodiscard]] double parse_number(std::string_view text);

/// Finite numbers with commas between, as in "50,100,150". Throws UsageError.
[[nodiscard]] std::vector<double> parse_numbers(std::string_view text);

/// A whole number of at least 1. Throws UsageError.
[[nodiscard]] std::size_t parse_count(std::string_view text);

}  // namespace firth::cli
