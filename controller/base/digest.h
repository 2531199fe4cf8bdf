#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shunter {

// Lower-case hexadecimal digests.
std::string Sha256(std::string_view text);
// Only for labels whose value JobSet defines as a SHA-1.
std::string Sha1(std::string_view text);

std::string EncodeBase64(std::string_view bytes);
// Line breaks and spaces are skipped.
std::optional<std::string> DecodeBase64(std::string text);

}  // namespace shunter
