#pragma once

#include <string_view>

#include "base/result.h"

namespace shunter {

// Whether a user's RE2 expression matches anywhere in `text`. Time and memory are bounded, whatever the expression.
Result<bool> Search(std::string_view pattern, std::string_view text);

}  // namespace shunter
