#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string_view>

namespace firth::test {

/// Succeeds if `action` throws an `Exception` whose message holds every one of `parts`.
template <class Exception, class Action>
testing::AssertionResult throws(const Action& action,
                                std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const Exception& error) {
    const std::string_view message = error.what();
    for (const std::string_view part : parts) {
      if (message.find(part) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << part << "' is not in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace firth::test
