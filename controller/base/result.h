#pragma once

#include <expected>
#include <string>
#include <utility>

namespace shunter {

// A value, or one line for a person that says what is wrong and how to fix it.
template <typename T>
using Result = std::expected<T, std::string>;

inline std::unexpected<std::string> Error(std::string message) { return std::unexpected(std::move(message)); }

}  // namespace shunter
