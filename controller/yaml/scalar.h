#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace shunter::yaml {

// What unquoted text means in YAML 1.1: null, a boolean, a number (perhaps not finite) or else a string.
nlohmann::json ResolvePlain(std::string_view text);

}  // namespace shunter::yaml
