#pragma once

#include <string>
#include <string_view>

namespace shunter {

// Lower-case hexadecimal digests.
std::string Sha256(std::string_view text);
// Only for labels whose value JobSet defines as a SHA-1.
std::string Sha1(std::string_view text);

}  // namespace shunter
