// The harness's own judges must be able to fail.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "faults/fault.h"
#include "faults/invariants.h"
#include "faults/outcome.h"
#include "sim/node.h"
#include "yaml/yaml.h"

namespace shunter::faults {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

sim::Value Parsed(const std::string& text) { return sim::Value(yaml::ReadDocuments(text).value().front().value()); }

sim::Value WorkerPod(const std::string& name, int rank, const std::string& node, const std::string& phase = "Running") {
  return Parsed(fmt::format(R"(
metadata:
  name: {0}
  uid: {0}
  labels: {{batch.kubernetes.io/job-name: llama-node-0, batch.kubernetes.io/job-completion-index: "{1}"}}
  annotations: {{shunter.dev/pod-generation: "1"}}
  ownerReferences: [{{kind: TrainJob}}]
spec: {{nodeName: {2}, containers: [{{resources: {{limits: {{nvidia.com/gpu: "8"}}}}}}]}}
status: {{phase: {3}}}
)",
                            name, rank, node, phase));
}

TEST(Oracle, ListsEachKindAtEachWriteUnderANameThatReadsBack) {
  const std::vector<Fault> faults = EveryFault(3, {"pods", "nodes"});
  EXPECT_EQ(faults.size(), 3 * (6 + 3 * 2));
  for (const Fault& fault : faults) EXPECT_EQ(ParseFault(Format(fault)), fault) << Format(fault);
  for (const char* text : {"", "409", "410@1", "409@-1", "409@1:pods", "watch-cut@1", "500@x"}) {
    EXPECT_EQ(ParseFault(text), std::nullopt) << text;
  }
}

TEST(Oracle, NamesEachDifferenceFromTheCleanRun) {
  const std::string key = PodKey(WorkerPod("a", 0, "n1"));
  Outcome clean{.created = {{key, 1}}};
  AddToEndState(clean, "TrainJob", Parsed("{metadata: {name: llama, uid: a}, status: {restarts: 1, message: one}}"));
  Outcome faulty{.created = {{key, 2}}, .deleted = {{key, 1}}};
  AddToEndState(faulty, "TrainJob", Parsed("{metadata: {name: llama, uid: b}, status: {restarts: 2, message: two}}"));
  AddToEndState(faulty, "Service", Parsed("{metadata: {name: llama}}"));

  EXPECT_THAT(Differences(clean, clean), IsEmpty());
  EXPECT_THAT(Differences(clean, faulty),
              ElementsAre(R"(Service llama is "present", not absent)", R"(TrainJob llama: restarts is "2", not "1")",
                          "the number of creates of llama-node-0 rank 0 generation 1 is 2, not 1",
                          "the number of deletes of llama-node-0 rank 0 generation 1 is 1, not 0"));
}

TEST(Oracle, SeesASharedRankAndADeviceCommittedTwice) {
  Invariants invariants;
  invariants.SeeNode(sim::Node("n1").Gpus("h100").Manifest());
  invariants.SeePod(WorkerPod("old", 0, "n1"), /*gone=*/false);
  invariants.SeePod(WorkerPod("old", 0, "n1", "Failed"), /*gone=*/false);
  invariants.SeePod(WorkerPod("new", 0, "n1"), /*gone=*/false);
  EXPECT_THAT(invariants.breaches(), IsEmpty());

  invariants.SeePod(WorkerPod("twin", 0, "n2"), /*gone=*/false);
  invariants.SeePod(WorkerPod("lodger", 1, "n1"), /*gone=*/false);
  EXPECT_THAT(invariants.breaches(),
              ElementsAre("twin was created while new was live", "with lodger, 16 GPUs of n1 were committed"));
}

}  // namespace
}  // namespace shunter::faults
