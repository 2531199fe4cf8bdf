// The operator's end of the channel, against an agent that the test plays.
#include <gtest/gtest.h>

#include "manager/agents/agent_channel.h"
#include "sim/kubelet.h"
#include "support/wait.h"
#include "wire.h"

namespace shunter::agent {
namespace {

using api::Contact;
using channel::Side;
using manager::AgentChannel;

class DiallerTest : public testing::Test {
 protected:
  void Open(Duration timeout = test::kPatience) {
    channel_ = manager::DialAgents(loop_, timeout)([this](const AgentChannel::News& news) { news_.push_back(news); });
    channel_->Open({"lab/train", kPod, address_, kKey});
  }
  // Takes the next connection, and gives its first call.
  channel::Call Answer() {
    wire_ = Wire::Accept(listener_);
    wire_->Greet(Side::kAgent);
    return channel::DecodeCall(wire_->Receive().value()).value();
  }
  AgentChannel::News AwaitNews(Contact contact) {
    test::Eventually([&] {
      loop_.Post([this] { loop_.Stop(); });
      loop_.Run();
      return !news_.empty() && news_.back().contact == contact;
    });
    return news_.back();
  }

  const std::string address_ = sim::NewLoopbackAddress();
  Descriptor listener_ = Wire::Listen(address_);
  std::optional<Wire> wire_;
  std::vector<AgentChannel::News> news_;
  kube::EventLoop loop_;
  std::unique_ptr<AgentChannel> channel_;
};

TEST_F(DiallerTest, RepeatsItsCallOnEachNewConnection) {
  Open();
  EXPECT_EQ(Answer(), channel::Call());
  const channel::Call kill{channel::Verb::kKill, 2};
  channel_->Send(kPod, kill);
  EXPECT_EQ(channel::DecodeCall(wire_->Receive().value()), kill);
  wire_.reset();
  EXPECT_EQ(Answer(), kill);
  wire_->Send(Encode(channel::Report{.attempt = 1, .fence = 2}));
  EXPECT_EQ(AwaitNews(Contact::kAnswers).report.value().fence, 2);
  channel_->Close(kPod);
  wire_->AwaitClose();
}

TEST_F(DiallerTest, BelievesNoReportThatIsOutOfBounds) {
  Open();
  for (const std::string& report :
       {std::string("nonsense"), "attempt 1\n\n" + std::string(channel::kMaxOutput + 1, 'x'),
        std::string(channel::kMaxMessage + 1, '\n')}) {
    Answer();
    wire_->Send(report);
    wire_->AwaitClose();
    EXPECT_FALSE(AwaitNews(Contact::kUnreachable).report);
  }
}

TEST_F(DiallerTest, BelievesNoReportWithAnotherKey) {
  Open();
  channel::Session impostor(Side::kAgent, std::string(64, 'x'), kPod, {});
  impostor.Receive(channel::Session(Side::kOperator, kKey, kPod, {}).greeting());
  wire_ = Wire::Accept(listener_);
  wire_->Write(impostor.greeting() + impostor.Seal(Encode(channel::Report{.attempt = 1, .exit_code = 1})));
  wire_->AwaitClose();
  EXPECT_FALSE(AwaitNews(Contact::kUnreachable).report);
}

TEST_F(DiallerTest, HangsUpOnAFloodOfReports) {
  Open();
  Answer();
  for (int attempt = 1; attempt < 100; ++attempt) wire_->Send(Encode(channel::Report{.attempt = attempt}));
  wire_->AwaitClose();
  EXPECT_LT(AwaitNews(Contact::kUnreachable).report.value().attempt, 20);
}

TEST_F(DiallerTest, GivesUpOnHalfAnAnswer) {
  Open(Seconds(1));
  Answer();
  wire_->Write(std::string("\0\100attempt", 9));
  wire_->AwaitClose();
}

TEST_F(DiallerTest, TellsAFrozenAgentFromAClosedPort) {
  Open(Duration(200));
  AwaitNews(Contact::kMute);
  listener_ = Descriptor();
  AwaitNews(Contact::kUnreachable);
}

}  // namespace
}  // namespace shunter::agent
