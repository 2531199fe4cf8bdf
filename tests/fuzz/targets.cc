#include "targets.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace shunter::fuzz {

void Expect(bool holds, std::string_view rule, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: a rule is broken: {}\n", where.file_name(), where.line(), rule);
  std::abort();
}

}  // namespace shunter::fuzz
