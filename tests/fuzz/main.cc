// libFuzzer's entry point. One program holds every target, and SHUNTER_FUZZ_TARGET names the one to run.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using shunter::fuzz::kTargets;
  static const char* const name = std::getenv("SHUNTER_FUZZ_TARGET");
  static const auto* const target =
      std::ranges::find(kTargets, name != nullptr ? name : "", &shunter::fuzz::Target::name);
  shunter::fuzz::Expect(target != kTargets.end(), "SHUNTER_FUZZ_TARGET names a folder of tests/fuzz/seeds");
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
