#include "base/pattern.h"

#include <re2/re2.h>

namespace shunter {

Result<bool> Search(std::string_view pattern, std::string_view text) {
  const RE2 expression({pattern.data(), pattern.size()}, RE2::Quiet);
  if (!expression.ok()) return Error(expression.error());
  return RE2::PartialMatch({text.data(), text.size()}, expression);
}

}  // namespace shunter
