// A seeded sample of the faults, on the real control plane: each run must end as the clean one did.
#include <cstdlib>
#include <iostream>
#include <random>

#include "faults/outcome.h"
#include "gang_fixture.h"
#include "proxy/injector.h"
#include "proxy/invariant_watch.h"
#include "support/agent_host.h"
#include "support/setting.h"

namespace shunter::test {
namespace {

using testing::IsEmpty;

// LetOperatorCatchUp() gives each of them an event.
constexpr auto kWatches = std::to_array<const char*>({"pods", "trainjobs", "services", "nodes"});

// Each scenario takes the kinds in turn from a place of its own, so that a small sample has them all.
std::vector<faults::Fault> Sample(int scenario, int writes) {
  if (const char* text = std::getenv("SHUNTER_FAULT")) {
    const auto fault = faults::ParseFault(text);
    if (!fault) Fail("SHUNTER_FAULT is not like lost-reply@3 or watch-lags@3:pods");
    return {*fault};
  }
  const int64_t size = Setting("SHUNTER_FAULT_SAMPLE", 2);
  const int64_t seed = Setting("SHUNTER_FAULT_SEED", 1);
  std::seed_seq seeds = {seed, int64_t{scenario}};
  std::mt19937 random(seeds);
  std::vector<faults::Fault> sample;
  for (int64_t index = 0; index < size; ++index) {
    const auto kind = static_cast<faults::Kind>((seed + scenario * size + index) % std::ssize(faults::kKindNames));
    const auto write = static_cast<int>(random() % writes);
    sample.push_back({kind, write, HitsAWatch(kind) ? kWatches.at(random() % kWatches.size()) : ""});
  }
  return sample;
}

class FaultSampleTest : public GangFixture {
 protected:
  // Faults strike only in `act`. It must wait until every status has its last value.
  struct Scenario {
    int number = 0;
    std::function<void()> prepare = [] {};
    std::function<void()> act;
  };

  void Try(const Scenario& scenario) {
    const Run clean = Play(scenario, std::nullopt);
    ASSERT_GT(clean.writes, 0);
    for (faults::Fault fault : Sample(scenario.number, clean.writes)) {
      Run faulty = Play(scenario, fault);
      // Statuses are coalesced, so a run may have fewer writes than the clean one.
      while (!faulty.struck && !HasFailure()) {
        fault.write = faulty.writes - 1;
        faulty = Play(scenario, fault);
      }
      EXPECT_THAT(faults::Differences(clean.outcome, faulty.outcome), IsEmpty()) << Replay(fault) << faulty.log;
      if (HasFailure()) return;
      std::cout << "survived " << faults::Format(fault) << '\n';
    }
  }

  Gang AwaitSettled(int attempt, const std::string& job = "train") {
    const Gang gang = AwaitAttempt(attempt, job);
    AwaitField(job, "ready", fmt::format("{0}/{0}", gang.size()));
    return gang;
  }

  void StartTrain(const std::string& more = "") {
    Submit("train", 3, more);
    first_ = AwaitSettled(1);
  }

  void AwaitNoPods(const std::string& job) {
    Eventually([&] { return Pods(job).empty(); });
  }

  Gang first_;

 private:
  struct Run {
    faults::Outcome outcome;
    int writes = 0;
    bool struck = false;
    std::string log;
  };

  static std::string Replay(const std::optional<faults::Fault>& fault) {
    if (!fault) return "In the clean run.\n";
    return fmt::format(
        "To replay: SHUNTER_FAULT={} build/tests/cluster/cluster_test --gtest_filter=FaultSampleTest.{}\n",
        faults::Format(*fault), testing::UnitTest::GetInstance()->current_test_info()->name());
  }

  Run Play(const Scenario& scenario, const std::optional<faults::Fault>& fault) {
    EmptyTheCluster();
    AddGpuNodes("h100", 4);
    const size_t earlier_events = pod_record().Events().size();
    InvariantWatch invariants(api());
    Injector injector({});
    Run run;
    try {
      scenario.prepare();
      injector.Arm(fault);
      scenario.act();
      run = {.writes = injector.writes(), .struck = !injector.armed()};
      injector.Arm(std::nullopt);
      LetOperatorCatchUp();
    } catch (const std::exception& error) {
      Fail(fmt::format("{}\n{}{}", error.what(), Replay(fault), injector.supervisor().Log()));
    }
    run.outcome = Observe(earlier_events);
    run.log = injector.supervisor().Log();
    EXPECT_THAT(invariants.Breaches(), IsEmpty()) << Replay(fault) << run.log;
    return run;
  }

  faults::Outcome Observe(size_t earlier_events) {
    const auto is_marker = [](const Value& object) { return object["metadata.name"].text().starts_with("marker-"); };
    faults::Outcome outcome;
    for (const char* kind : {"TrainJob", "Pod", "Service", "AcceleratorReservation"}) {
      for (const Value& object : List(kind)) {
        if (!is_marker(object)) faults::AddToEndState(outcome, kind, object);
      }
    }
    const std::vector<PodEvent> events = pod_record().Events();
    for (const auto& [created, pod] : std::span(events).subspan(earlier_events)) {
      if (!is_marker(pod.object)) ++(created ? outcome.created : outcome.deleted)[faults::PodKey(pod.object)];
    }
    return outcome;
  }

  // Far cheaper for the control plane than a new namespace.
  void EmptyTheCluster() {
    for (const char* kind :
         {"TrainJob", "AcceleratorReservation", "AcceleratorPool", "Pod", "Service", "ConfigMap", "Node"}) {
      for (const Value& object : List(kind)) {
        const std::string name = object["metadata.name"].text();
        if (name != "kube-root-ca.crt") api().Delete(kind, ns(), name, {{"gracePeriodSeconds", "0"}});
      }
    }
  }
};

TEST_F(FaultSampleTest, Start) {
  Try({.number = 0, .act = [&] { StartTrain(); }});
}

// The first choice has one worker and a timeout of its own, so that a slow machine changes no count.
TEST_F(FaultSampleTest, Fallback) {
  const auto prepare = [&] {
    Apply(R"(
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: cloud}
spec: {nodeSelector: {site: cloud}, autoscaling: {accelerator: b200, devicesPerNode: 8, maxNodes: 1, timeoutSeconds: 1}}
)");
    Eventually([&] { return Get("AcceleratorPool", "cloud")["status"].exists(); });
  };
  const auto act = [&] {
    Submit("train", 3, "", "{type: b200, count: 8, numNodes: 1}, {type: h100, count: 8}");
    AwaitSettled(2);
  };
  Try({1, prepare, act});
}

TEST_F(FaultSampleTest, CrashUnderRecreate) {
  const auto act = [&] {
    EndContainer(first_[1], {.code = 1});
    AwaitSettled(2);
  };
  Try({2, [&] { StartTrain(); }, act});
}

TEST_F(FaultSampleTest, CrashUnderReplaceWorker) {
  const auto act = [&] {
    EndContainer(first_[1], {.code = 1});
    AwaitSettled(2);
  };
  Try({3, [&] { StartTrain("recovery: {strategy: ReplaceWorker}"); }, act});
}

// The pod stays until the cause is stored. An operator that never sees it can only say that it was deleted.
TEST_F(FaultSampleTest, Drain) {
  const auto act = [&] {
    kubelet().HoldDeletion({.name = first_[1].name});
    Evict(first_[1]);
    AwaitField("train", "attempt", "2");
    kubelet().ReleaseDeletion();
    AwaitSettled(2);
  };
  Try({4, [&] { StartTrain(); }, act});
}

TEST_F(FaultSampleTest, NodeLoss) {
  const auto act = [&] {
    DeleteNode(first_[1].node);
    AwaitSettled(2);
  };
  Try({5, [&] { StartTrain(); }, act});
}

TEST_F(FaultSampleTest, EvictionForAReservation) {
  const auto await_used = [&](int64_t devices) {
    Eventually([&] {
      const Value status = Get("AcceleratorReservation", "launch")["status"];
      return status["phase"].text() == "Active" && status["used"].number() == devices;
    });
  };
  const auto prepare = [&] {
    Submit("borrower", 3, "", "{type: h100, count: 8, tier: Spot}");
    AwaitSettled(1, "borrower");
  };
  const auto act = [&] {
    Apply(fmt::format(R"(
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorReservation
metadata: {{name: launch}}
spec: {{pool: h100, count: 16, namespaces: [{}]}}
)",
                      ns()));
    await_used(0);
    Submit("train", 2);
    const Gang owner = AwaitSettled(1);
    await_used(16);
    for (const Pod& pod : owner) EndContainer(pod, {});
    AwaitPhase("train", "Complete");
    AwaitSettled(2, "borrower");
    await_used(0);
  };
  Try({6, prepare, act});
}

TEST_F(FaultSampleTest, SuspendAndResume) {
  const auto act = [&] {
    Patch("TrainJob", "train", "spec: {suspend: true}");
    AwaitNoPods("train");
    Patch("TrainJob", "train", "spec: {suspend: false}");
    AwaitSettled(2);
  };
  Try({7, [&] { StartTrain(); }, act});
}

TEST_F(FaultSampleTest, Delete) {
  const auto prepare = [&] {
    StartTrain();
    Submit("next", 2);
    AwaitPhase("next", "Queued");
  };
  const auto act = [&] {
    Delete("TrainJob", "train");
    AwaitSettled(1, "next");
    AwaitNoPods("train");
    Eventually([&] { return !Get("Service", "train").exists(); });
  };
  Try({8, prepare, act});
}

TEST_F(FaultSampleTest, CrashInPlace) {
  std::optional<AgentHost> agents;
  int runs = 0;
  const auto prepare = [&] {
    agents.emplace(control_plane().Connect(), kubelet(), control_plane().dir() / ns() / std::to_string(++runs));
    SubmitWithCommand("train", 3, agents->TrainerCommand(), "recovery: {strategy: InPlace}");
    AwaitSettled(1);
  };
  const auto act = [&] {
    agents->AwaitTrainers(1, 3)[1].Exit(1);
    AwaitSettled(2);
    for (const Trainer& trainer : agents->AwaitTrainers(2, 3)) EXPECT_FALSE(trainer.overlapped);
  };
  Try({9, prepare, act});
}

}  // namespace
}  // namespace shunter::test
