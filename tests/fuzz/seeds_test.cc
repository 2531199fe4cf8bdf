// Runs each target on its seeds, among which are the inputs that once broke it.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "targets.h"

namespace shunter::fuzz {
namespace {

TEST(SeedsTest, BreakNoRule) {
  for (const auto& [name, run] : kTargets) {
    int seeds = 0;
    for (const auto& seed :
         std::filesystem::directory_iterator(std::filesystem::path(SHUNTER_SOURCE_DIR) / "tests/fuzz/seeds" / name)) {
      std::ostringstream bytes;
      bytes << std::ifstream(seed.path(), std::ios::binary).rdbuf();
      std::cout << name << ' ' << seed.path().filename() << '\n' << std::flush;
      run(bytes.view());
      ++seeds;
    }
    EXPECT_GT(seeds, 0) << name;
  }
}

}  // namespace
}  // namespace shunter::fuzz
