#include "engine/pacing.h"

#include <gtest/gtest.h>

namespace shunter::engine {
namespace {

using namespace std::chrono_literals;

TEST(Pacing, OnlyALargeGangPausesAndLessUnderAgents) {
  EXPECT_EQ(PauseBetweenPasses(31, false), 0ms);
  EXPECT_EQ(PauseBetweenPasses(1000, false), 400ms);
  EXPECT_EQ(PauseBetweenPasses(1000, true), 100ms);
}

TEST(Pacing, AJobAloneUpdatesItsWordsOnceASecond) {
  for (const Crowd alone : {Crowd{.workers = 4}, Crowd{.waiting_jobs = 1}, Crowd{.workers = 256, .starting_jobs = 1}}) {
    EXPECT_EQ(CosmeticDelay(alone, 300ms), 700ms);
    EXPECT_EQ(CosmeticDelay(alone, 1s), 0ms);
    EXPECT_EQ(CosmeticDelay(alone, 1h), 0ms);
  }
}

TEST(Pacing, WordsWaitLongerInALongQueueOrALargeGang) {
  EXPECT_EQ(CosmeticDelay({.waiting_jobs = 1000}, 0s), 50s);
  EXPECT_EQ(CosmeticDelay({.workers = 2500, .starting_jobs = 1}, 0s), 5s);
}

TEST(Pacing, AJobInAWaveOfStartsAsksAgainAndWritesOnceTheWaveHasPassed) {
  EXPECT_EQ(CosmeticDelay({.workers = 4, .starting_jobs = 2000}, 60s), 10s);
  EXPECT_EQ(CosmeticDelay({.workers = 4, .starting_jobs = 2000}, 500s), 0s);
  EXPECT_EQ(CosmeticDelay({.workers = 4, .starting_jobs = 1}, 70s), 0s);
}

}  // namespace
}  // namespace shunter::engine
