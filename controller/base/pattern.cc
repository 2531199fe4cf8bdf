#include "base/pattern.h"

#include <re2/re2.h>

namespace shunter {

Result<bool> Search(std::string_view pattern, std::string_view text) {
  RE2::Options options(RE2::Quiet);
  // This bounds the time to compile too.
  options.set_max_mem(int64_t{256} << 10);
  const RE2 expression({pattern.data(), pattern.size()}, options);
  if (!expression.ok()) return Error(expression.error());
  return RE2::PartialMatch({text.data(), text.size()}, expression);
}

}  // namespace shunter
