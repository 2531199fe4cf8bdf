#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "submission.h"

namespace shunter::test {

// For tests of pools and reservations, and of the jobs that use them.
class PoolFixture : public SubmissionTest {
 protected:
  static constexpr const char* kPool = "AcceleratorPool";
  static constexpr const char* kReservation = "AcceleratorReservation";
  static constexpr const char* kSpot = "tier: Spot";

  static std::string Manifest(const char* kind, const std::string& name, const std::string& spec) {
    return fmt::format("{{apiVersion: shunter.dev/v1alpha1, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}", kind,
                       name, spec);
  }

  // The pool of the nodes with the label site=NAME. Returns once the operator knows it.
  void AddPool(const std::string& name, const std::string& more = "", Where where = Where::current()) {
    Apply(Manifest(kPool, name, fmt::format("nodeSelector: {{site: {}}}, {}", name, more)), where);
    AwaitStatusOf(kPool, name, "observedGeneration", "1", where);
  }

  // Adds H100 nodes SITE-0, SITE-1 and so on.
  void AddSiteNodes(const std::string& site, int count) {
    for (int index = 0; index < count; ++index) {
      AddNode(Node(fmt::format("{}-{}", site, index)).Gpus("h100").Label("site", site));
    }
  }

  // Reserves for the current namespace.
  void Reserve(const std::string& name, const std::string& spec, Where where = Where::current()) {
    Apply(Manifest(kReservation, name, fmt::format("namespaces: [{}], {}", ns(), spec)), where);
  }

  // Returns the status that had the text at the path.
  Value AwaitStatusOf(const char* kind, const std::string& name, const std::string& path, const std::string& text,
                      Where where = Where::current()) {
    Value status;
    const auto reached = [&] {
      status = Get(kind, name)["status"];
      return status[path].text() == text;
    };
    if (!WaitFor(reached)) Fail(fmt::format("{} of {} did not become {}: {}", path, name, text, status.text()), where);
    return status;
  }

  Value AwaitReservation(const std::string& name, const std::string& phase, Where where = Where::current()) {
    return AwaitStatusOf(kReservation, name, "phase", phase, where);
  }

  // Submits a job and waits until it runs.
  void Start(const std::string& job, const std::string& spec, Where where = Where::current()) {
    Submit(job, spec, where);
    AwaitPhase(job, "Running", where);
  }

  // Waits until the job runs, and returns where.
  std::string AwaitPool(const std::string& job, Where where = Where::current()) {
    return AwaitPhase(job, "Running", where)["placement.pool"].text();
  }

  // Returns the record of the job's ended attempt, counted from 0.
  Value AwaitHistory(const std::string& job, int index, Where where = Where::current()) {
    Value record;
    const auto ended = [&] {
      record = Status(job)[fmt::format("history.{}", index)];
      return record.exists();
    };
    if (!WaitFor(ended)) Fail(fmt::format("{} has not ended {} attempts", job, index + 1), where);
    return record;
  }

  // The job runs its first attempt, and nothing has touched its pods.
  void ExpectUndisturbed(const std::string& job) {
    const Value status = Status(job);
    EXPECT_EQ(status["phase"].text(), "Running") << job;
    EXPECT_EQ(status["attempt"].number(), 1) << job;
    const std::vector<Pod> pods = Pods(job);
    EXPECT_EQ(std::ssize(pods), status["placement.numNodes"].number()) << job;
    for (const Pod& pod : pods) EXPECT_FALSE(pod.deleting) << pod;
  }

  static Time TimeOf(const Value& value) { return ParseTime(value.text()).value(); }
  static std::string FromNow(Duration wait) { return FormatTime(WholeSeconds(kube::WallTime() + wait)); }
  static std::string Selected(const Pod& pod, const std::string& label) {
    return pod.object["spec.nodeSelector"].Key(label).text();
  }
};

}  // namespace shunter::test
