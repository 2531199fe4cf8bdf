#include "kube/election/election.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <atomic>

#include "kube/election/leader_elector.h"
#include "support.h"

namespace shunter::kube {
namespace {

constexpr Instant kStart{Seconds(1000)};
constexpr Time kWall{Duration(1250)};

LeaseRecord HeldBy(const std::string& holder, const std::string& renewed = "1999-01-01T00:00:00.000000Z") {
  return {.holder = holder, .duration = Seconds(40), .acquire_time = "then", .renew_time = renewed, .transitions = 3};
}

TEST(Election, ClaimsAMissingLeaseWithSixFractionalDigits) {
  const std::string time = "1970-01-01T00:00:01.250000Z";
  EXPECT_EQ(Election("me", Seconds(15)).Claim(kStart, kWall), (LeaseRecord{"me", Seconds(15), time, time, 0}));
}

TEST(Election, ANewcomerWaitsTheRecordsWholeDurationWhateverItsTimesSay) {
  Election election("me", Seconds(15));
  election.Observe(HeldBy("other"), kStart);
  election.Observe(HeldBy("other"), kStart + Seconds(30));
  EXPECT_FALSE(election.Claim(kStart + Seconds(39), kWall));
  EXPECT_EQ(election.Claim(kStart + Seconds(40), kWall).value().transitions, 4);
}

TEST(Election, EachChangeStartsTheWaitAgain) {
  Election election("me", Seconds(15));
  election.Observe(HeldBy("other"), kStart);
  election.Observe(HeldBy("other", "later"), kStart + Seconds(30));
  EXPECT_FALSE(election.Claim(kStart + Seconds(69), kWall));
  EXPECT_TRUE(election.Claim(kStart + Seconds(70), kWall));
}

TEST(Election, ARenewalIsNoTransition) {
  Election election("me", Seconds(15));
  election.Observe(HeldBy("me"), kStart);
  const LeaseRecord claim = election.Claim(kStart, kWall).value();
  EXPECT_EQ(claim.acquire_time, "then");
  EXPECT_EQ(claim.transitions, 3);
}

TEST(Election, OnlyTheHolderResignsAndThenAnyoneMayClaimAtOnce) {
  Election holder("me", Seconds(15));
  Election candidate("other", Seconds(15));
  holder.Observe(HeldBy("me"), kStart);
  candidate.Observe(HeldBy("me"), kStart);
  EXPECT_FALSE(candidate.Resignation(kWall));
  const LeaseRecord freed = holder.Resignation(kWall).value();
  EXPECT_EQ(freed.holder, "");
  EXPECT_EQ(freed.duration, Seconds(1));
  candidate.Observe(freed, kStart);
  EXPECT_TRUE(candidate.Claim(kStart, kWall));
}

// One Lease, with the API server's optimistic concurrency.
class LeaseStore {
 public:
  Response Handle(const Request& request) {
    const std::lock_guard lock(mutex_);
    if (silent_) return FakeServer::Silence();
    if (request.method == "POST") return object_.empty() ? Store(request.body) : Refusal(409, "AlreadyExists");
    if (object_.empty()) return Refusal(404, "NotFound");
    if (request.method == "GET") return {.code = 200, .body = object_};
    if (std::exchange(conflict_, false) || !request.body.contains(Version())) return Refusal(409, "Conflict");
    return Store(request.body);
  }

  // Changes the object as another client would.
  void Edit(const std::string& from, const std::string& to) {
    const std::lock_guard lock(mutex_);
    Store(object_.replace(object_.find(from), from.size(), to));
  }
  void SetSilent(bool silent) {
    const std::lock_guard lock(mutex_);
    silent_ = silent;
  }
  void ConflictOnce() {
    const std::lock_guard lock(mutex_);
    conflict_ = true;
  }
  std::string object() const {
    const std::lock_guard lock(mutex_);
    return object_;
  }

 private:
  std::string Version() const { return fmt::format(R"("resourceVersion":"{}")", version_); }

  Response Store(std::string object) {
    const std::string ns = R"("namespace":"n")";
    if (const size_t old = object.find("," + Version()); old != std::string::npos)
      object.erase(old, Version().size() + 1);
    ++version_;
    object_ = object.insert(object.find(ns) + ns.size(), "," + Version());
    return {.code = 200, .body = object_};
  }

  mutable std::mutex mutex_;
  std::string object_;
  int version_ = 0;
  bool silent_ = false;
  bool conflict_ = false;
};

struct Candidate {
  Candidate(LeaseStore& store, const std::string& identity, Duration renew_deadline = Seconds(40),
            Duration retry_period = Duration(5))
      : server([&store](const Request& request) { return store.Handle(request); }),
        elector(std::make_unique<Client>(server.NewTransport(), ClientOptions{.log_outages = false}),
                {.ns = "n",
                 .name = "lock",
                 .identity = identity,
                 .lease_duration = Seconds(60),
                 .renew_deadline = renew_deadline,
                 .retry_period = retry_period,
                 .on_started = [this] { started = true; },
                 .on_lost = [this] { lost = true; }}) {
    elector.Start();
  }

  bool Starts() const {
    return Eventually([this] { return started.load(); });
  }
  bool Loses() const {
    return Eventually([this] { return lost.load(); });
  }
  bool MakesMoreCalls() const {
    return Eventually([this, before = server.requests().size()] { return server.requests().size() > before + 4; });
  }

  std::atomic<bool> started = false;
  std::atomic<bool> lost = false;
  FakeServer server;
  LeaderElector elector;
};

TEST(LeaderElector, OneLeadsAndAReleaseHandsOverAtOnce) {
  LeaseStore store;
  Candidate first(store, "first");
  ASSERT_TRUE(first.Starts());
  const Candidate second(store, "second");
  ASSERT_TRUE(second.MakesMoreCalls());
  EXPECT_TRUE(first.elector.MayWrite());
  EXPECT_FALSE(second.elector.MayWrite());

  first.elector.Release();
  EXPECT_FALSE(first.elector.MayWrite());
  EXPECT_FALSE(first.lost);
  ASSERT_TRUE(second.Starts());
  EXPECT_CONTAINS(store.object(), R"("leaseTransitions":1)");
}

TEST(LeaderElector, RenewsWithinHalfTheDeadlineAndKeepsOthersEdits) {
  LeaseStore store;
  const Candidate candidate(store, "me");
  ASSERT_TRUE(candidate.Starts());
  store.Edit(R"("name":)", R"("labels":{"a":"b"},"name":)");
  ASSERT_TRUE(candidate.MakesMoreCalls());
  EXPECT_FALSE(candidate.lost);
  EXPECT_CONTAINS(store.object(), R"("labels":{"a":"b"})");
  for (const Request& request : candidate.server.requests()) EXPECT_LE(request.timeout, Seconds(20));
}

TEST(LeaderElector, StopsWritingWhileTheServerIsSilentAndGoesOnIfNobodyElseHasLed) {
  LeaseStore store;
  const Candidate candidate(store, "me", Duration(300));
  ASSERT_TRUE(candidate.Starts());
  store.SetSilent(true);
  ASSERT_TRUE(Eventually([&] { return !candidate.elector.MayWrite(); }));
  store.SetSilent(false);
  EXPECT_TRUE(Eventually([&] { return candidate.elector.MayWrite(); }));
}

TEST(LeaderElector, LosesIfAnotherLedAndLeftWhileTheServerWasSilent) {
  LeaseStore store;
  const Candidate candidate(store, "me", Duration(300));
  ASSERT_TRUE(candidate.Starts());
  store.SetSilent(true);
  ASSERT_TRUE(Eventually([&] { return !candidate.elector.MayWrite(); }));
  store.Edit(R"("me")", R"("")");
  store.SetSilent(false);
  ASSERT_TRUE(candidate.Loses());
  EXPECT_FALSE(candidate.elector.MayWrite());
}

TEST(LeaderElector, LosesAtOnceToAnotherHolderAndLeavesItsLeaseAlone) {
  LeaseStore store;
  Candidate candidate(store, "me");
  ASSERT_TRUE(candidate.Starts());
  store.Edit(R"("me")", R"("other")");
  ASSERT_TRUE(candidate.Loses());
  EXPECT_FALSE(candidate.elector.MayWrite());
  candidate.elector.Release();
  EXPECT_CONTAINS(store.object(), R"("holderIdentity":"other")");
}

TEST(LeaderElector, AReleaseReadsAgainAfterAConflict) {
  LeaseStore store;
  Candidate candidate(store, "me", Seconds(40), Seconds(30));
  ASSERT_TRUE(candidate.Starts());
  store.ConflictOnce();
  candidate.elector.Release();
  EXPECT_CONTAINS(store.object(), R"("holderIdentity":"","leaseDurationSeconds":1,)");
}

TEST(LeaderElector, ReportsAMissingPermission) {
  FakeServer server(std::vector{Refusal(403, "Forbidden")});
  std::atomic<int> code = 0;
  LeaderElector elector(std::make_unique<Client>(server.NewTransport()),
                        {.ns = "n", .name = "lock", .on_failure = [&](const Response& failed) { code = failed.code; }});
  elector.Start();
  EXPECT_TRUE(Eventually([&] { return code == 403; }));
}

TEST(LeaderElector, EachIdentityIsUnique) { EXPECT_NE(UniqueIdentity(), UniqueIdentity()); }

}  // namespace
}  // namespace shunter::kube
