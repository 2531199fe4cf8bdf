#pragma once

#include <optional>
#include <string_view>

#include "yaml/builder.h"

// What editors, web pages and chats do to YAML. Most of it is invisible, and the parser's own words do not name it.
namespace shunter::yaml {

// The likely cause of a syntax error that the parser met on `line`.
std::optional<Refusal> FindSlip(std::string_view text, int line);

// The same for an unquoted scalar that parses, but only because a slip hid the structure around it.
std::optional<Refusal> FindSlipInScalar(std::string_view scalar, int line);

}  // namespace shunter::yaml
