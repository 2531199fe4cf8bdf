#pragma once

#include <functional>
#include <source_location>
#include <string>

#include "base/time.h"

namespace shunter::test {

// Generous, since a passing test never waits this long.
inline constexpr Seconds kPatience(60);

// Ends the test as failed, by throwing, so that a helper's callers need no checks.
[[noreturn]] void Fail(const std::string& message, std::source_location where = std::source_location::current());

// False if the condition has not held within `limit`.
bool WaitFor(const std::function<bool()>& condition, Duration limit = kPatience);

// Fails the test unless the condition comes to hold.
void Eventually(const std::function<bool()>& condition, Duration limit = kPatience,
                std::source_location where = std::source_location::current());

// Fails the test unless the condition holds all through `period`. Only for showing that something does not happen.
void Consistently(const std::function<bool()>& condition, Duration period = Seconds(1),
                  std::source_location where = std::source_location::current());

}  // namespace shunter::test
