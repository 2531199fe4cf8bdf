#pragma once

#include <string_view>

namespace shunter {

extern const std::string_view kVersion;

}  // namespace shunter
