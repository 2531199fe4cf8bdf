#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "yaml/builder.h"
#include "yaml/yaml.h"

// The steps of reading that a parser does not take. Only this folder uses them.
namespace shunter::yaml {

// yaml-cpp writes the escapes \_ and \N as single Latin-1 bytes. Makes each byte that is not UTF-8 a character.
std::string RepairEscapes(std::string_view scalar);

// An error in the form that ReadDocuments promises.
std::unexpected<std::string> ErrorAt(int line, std::string_view message);

// What unquoted text means in YAML 1.1: null, a boolean, a number (perhaps not finite) or else a string.
nlohmann::json ResolvePlain(std::string_view text);

// The likely cause of a syntax error that the parser met on `line`: what editors, web pages and chats do to YAML.
// Most of it is invisible, and the parser's own words do not name it.
std::optional<Refusal> FindTypo(std::string_view text, int line);

// The same for an unquoted scalar that parses, but only because a typo hid the structure around it.
std::optional<Refusal> FindTypoInScalar(std::string_view scalar, int line);

}  // namespace shunter::yaml
