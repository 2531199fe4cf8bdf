#pragma once

#include <string_view>

namespace shunter {

inline constexpr std::string_view kVersion = SHUNTER_VERSION;

}  // namespace shunter
