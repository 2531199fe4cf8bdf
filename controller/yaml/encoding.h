#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace shunter::yaml {

// The input as valid UTF-8 with "\n" line ends, and with no byte order mark at the start of any line.
Result<std::string> Normalize(std::string_view input);

// yaml-cpp writes the escapes \_ and \N as single Latin-1 bytes. Makes each byte that is not UTF-8 a character.
std::string RepairEscapes(std::string_view scalar);

// An error in the form that ReadDocuments promises.
std::unexpected<std::string> ErrorAt(int line, std::string_view message);

}  // namespace shunter::yaml
