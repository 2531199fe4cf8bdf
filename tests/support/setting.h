#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/text.h"
#include "support/wait.h"

namespace shunter::test {

// A whole number from an environment variable. Fails the test if it holds anything else.
inline int64_t Setting(const char* variable, int64_t otherwise) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return otherwise;
  const auto value = ParseInteger(text);
  if (!value || *value < 0) Fail(std::string(variable) + " is not a whole number");
  return *value;
}

}  // namespace shunter::test
