// The pure parts: frames, messages, the rules for calls, and the settings.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "agent/rules.h"
#include "agent/settings.h"
#include "wire.h"

namespace shunter::agent {
namespace {

using channel::Session;
using channel::Side;
using channel::Verb;
using testing::ElementsAre;
using testing::Optional;

struct Pair {
  explicit Pair(channel::Versions of_operator = {}, channel::Versions of_agent = {})
      : caller(Side::kOperator, kKey, kPod, {'o'}, of_operator), agent(Side::kAgent, kKey, kPod, {'a'}, of_agent) {
    agent.Receive(caller.greeting());
    caller.Receive(agent.greeting());
  }
  Session caller;
  Session agent;
};

std::string Hex(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

// Running agents outlive an upgrade, so these bytes must never change. `openssl dgst -hmac` gave the signature.
TEST(SessionTest, VersionOneHasTheseBytes) {
  Pair pair;
  EXPECT_EQ(Hex(pair.caller.greeting()), "53484e54000100016f000000000000000000000000000000");
  const std::string call = channel::Encode(channel::Call{Verb::kKill, 2});
  EXPECT_EQ(call, "verb kill\nattempt 2\noutput 0\n\n");
  EXPECT_EQ(Hex(pair.caller.Seal(call)),
            "001e" + Hex(call) + "d01d7db235a51eed600bb4c5b88c7bff782f346dd72733c3d294df13e7087e13");
  EXPECT_EQ(channel::DecodeReport("attempt 2\nfence 3\nalive 0\nquiet 7\ncode 1\nended 5\n\nbye"),
            (channel::Report{2, 3, false, 1, std::chrono::milliseconds(5), std::chrono::milliseconds(7), "bye"}));
}

TEST(SessionTest, TakesFramesThatAreCutAnywhere) {
  Pair pair;
  std::string bytes = pair.caller.Seal("one");
  bytes += pair.caller.Seal("");
  bytes += pair.caller.Seal(std::string(channel::kMaxMessage, 'x'));
  std::vector<std::string> messages;
  for (const char byte : bytes) {
    const std::vector<std::string> more = pair.agent.Receive({&byte, 1}).value();
    messages.insert(messages.end(), more.begin(), more.end());
  }
  EXPECT_THAT(messages, ElementsAre("one", "", std::string(channel::kMaxMessage, 'x')));
}

TEST(SessionTest, NoBitOfAFrameCanBeChanged) {
  const std::string frame = Pair().caller.Seal("verb kill\nattempt 2\n\n");
  for (size_t bit = 0; bit < frame.size() * 8; ++bit) {
    std::string forged = frame;
    forged[bit / 8] = static_cast<char>(forged[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_THAT(Pair().agent.Receive(forged).value_or(std::vector<std::string>()), testing::IsEmpty()) << bit;
  }
}

TEST(SessionTest, FrameCannotBeRepeatedSkippedOrReflected) {
  Pair pair;
  const std::string first = pair.caller.Seal("one");
  const std::string second = pair.caller.Seal("two");
  EXPECT_THAT(pair.agent.Receive(first), Optional(ElementsAre("one")));
  EXPECT_FALSE(pair.agent.Receive(first));
  EXPECT_FALSE(pair.agent.Receive(second)) << "a broken session stays so";
  EXPECT_FALSE(Pair().agent.Receive(second));
  EXPECT_FALSE(Pair().caller.Receive(first));
}

TEST(SessionTest, NewerOperatorSpeaksTheAgentsVersion) {
  Pair pair({1, 7});
  EXPECT_EQ(pair.caller.version(), 1);
  EXPECT_THAT(pair.agent.Receive(pair.caller.Seal("one")), Optional(ElementsAre("one")));
  EXPECT_FALSE(Pair({2, 7}).agent.greeted());
}

TEST(MessagesTest, UnknownNamesAreSkipped) {
  EXPECT_EQ(channel::DecodeCall("command rm\nverb start\nattempt 3\n\n"), (channel::Call{Verb::kStart, 3}));
}

TEST(MessagesTest, ReportOutOfBoundsIsRefused) {
  for (const std::string& report : std::vector<std::string>{
           "", "attempt 1\n", "alive 0\n\n", "attempt -1\n\n", "attempt 2147483648\n\n", "attempt 1\ncode 256\n\n",
           "attempt 1\nquiet 9223372036854775807\n\n", "attempt 1\n\n" + std::string(channel::kMaxOutput + 1, 'x')}) {
    EXPECT_FALSE(channel::DecodeReport(report)) << report;
  }
  EXPECT_TRUE(channel::DecodeReport("attempt 1\n\n").value().alive) << "silence confirms no death";
}

TEST(RulesTest, AnyOrderOfCallsStartsEachAttemptOnceAndNeverBesideAnother) {
  std::mt19937 random(1);
  int starts = 0;
  for (int run = 0; run < 2000; ++run) {
    State state;
    int fence = 0;
    for (int step = 0; step < 20; ++step) {
      if (state.alive && random() % 3 == 0) {
        state.NoteExit(1);
        state.alive = false;
      }
      const State before = state;
      const channel::Call call{static_cast<Verb>(random() % 4), static_cast<int>(random() % 6)};
      const Order order = Obey(call, state);
      if (order == Order::kKill) fence = call.attempt;
      if (order == Order::kStart) ++starts;
      ASSERT_TRUE(order != Order::kNothing || state == before);
      ASSERT_TRUE(order != Order::kKill || call.attempt > before.attempt) << "a stale kill";
      ASSERT_TRUE(order != Order::kExit || (before.code && call.attempt == before.attempt));
      ASSERT_TRUE(order != Order::kStart || (!before.alive && call.attempt > before.attempt && call.attempt >= fence));
      State again = state;
      ASSERT_EQ(Obey(call, again), order == Order::kExit ? order : Order::kNothing);
      ASSERT_EQ(again, state);
    }
  }
  EXPECT_GT(starts, 1000);
}

TEST(SettingsTest, TrainerSeesItsAttemptAndNoKey) {
  const auto settings = ReadSettings({"A=b", "SHUNTER_AGENT_KEY=" + kKey, "SHUNTER_AGENT_POD=p", "SHUNTER_ATTEMPT=2",
                                      "SHUNTER_AGENT_RENUMBER=ID", "ID=my-job-1"});
  EXPECT_THAT(settings.value().EnvironmentOf(2), ElementsAre("A=b", "ID=my-job-1", "SHUNTER_ATTEMPT=2"));
  EXPECT_THAT(settings.value().EnvironmentOf(12), ElementsAre("A=b", "ID=my-job-12", "SHUNTER_ATTEMPT=12"));
}

TEST(SettingsTest, WrongOneIsNamed) {
  EXPECT_THAT(ReadSettings({"SHUNTER_AGENT_KEY=short"}).error(), testing::HasSubstr("SHUNTER_AGENT_KEY"));
  EXPECT_THAT(ReadSettings({"SHUNTER_AGENT_KEY=" + kKey}).error(), testing::HasSubstr("SHUNTER_AGENT_POD"));
  EXPECT_THAT(ReadSettings({"SHUNTER_AGENT_KEY=" + kKey, "SHUNTER_AGENT_POD=p", "SHUNTER_ATTEMPT=0"}).error(),
              testing::HasSubstr("SHUNTER_ATTEMPT"));
}

}  // namespace
}  // namespace shunter::agent
