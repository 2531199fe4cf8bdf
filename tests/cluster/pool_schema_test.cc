// What the CRDs refuse of pools, reservations, and a job's fields for them.
#include "submission.h"

namespace shunter::test {
namespace {

using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

class PoolSchemaTest : public SubmissionTest {
 protected:
  // What the server says against the object. Nothing is stored.
  std::string Objection(const std::string& kind, const std::string& spec) {
    return Kubectl({"create", "--dry-run=server", "-f", "-"},
                   "apiVersion: shunter.dev/v1alpha1\nkind: " + kind + "\nmetadata: {name: a}\nspec: {" + spec + "}")
        .err;
  }
};

TEST_F(PoolSchemaTest, BadPoolsAreRefused) {
  const std::string pool = "nodeSelector: {example.com/room: lab}, ";
  const std::string scaled = pool + "autoscaling: {accelerator: tpu-v6e, ";
  const Cases cases = {
      {"", "spec.nodeSelector: Required value"},
      {"nodeSelector: {}", "at least 1 properties"},
      {"nodeSelector: {'a room': lab}", "has a malformed key"},
      {"nodeSelector: {room: 'a lab'}", "spec.nodeSelector.room"},
      {pool + "podAnnotations: {'a/b/c': d}", "has a malformed key"},
      {pool + "tolerations: [{key: a, operator: Exists, value: b}]", "operator Exists with no value"},
      {pool + "tolerations: [{value: b}]", "write a key"},
      {pool + "tolerations: [{key: a, tolerationSeconds: 5}]", "needs the effect NoExecute"},
      {pool + "tiers: []", "at least 1 items"},
      {pool + "tiers: [spot]", "supported values"},
      {pool + "limits: [{namespaces: [], maxDevices: 1}]", "at least 1 items"},
      {pool + "limits: [{namespaces: [a], maxDevices: -1}]", "greater than or equal to 0"},
      {pool + "costPerDeviceHour: '$2.10'", "must be a decimal number"},
      {pool + "costPerDeviceHour: '-1'", "must be a decimal number"},
      {pool + "costPerDeviceHour: '2,10'", "must be a decimal number"},
      {pool + "costPerDeviceHour: 2.10", "must be of type string"},
      {scaled + "devicesPerNode: 4}", "maxNodes: Required value"},
      {scaled + "devicesPerNode: 0, maxNodes: 1}", "greater than or equal to 1"},
      {scaled + "devicesPerNode: 4, maxNodes: 4, topology: 4by4}", "is not a TPU topology"},
  };
  for (const auto& [spec, message] : cases) EXPECT_THAT(Objection("AcceleratorPool", spec), HasSubstr(message)) << spec;
  EXPECT_EQ(Objection("AcceleratorPool", scaled + R"(devicesPerNode: 4, maxNodes: 4, topology: 4x4},
    costPerDeviceHour: '0', tolerations: [{operator: Exists}], limits: [{namespaces: [a], maxDevices: 0}])"),
            "");
}

TEST_F(PoolSchemaTest, BadReservationsAreRefused) {
  const std::string eight = "pool: h100, namespaces: [nlp], count: 8, ";
  const std::string from_noon = eight + "start: '2027-01-04T12:00:00Z', ";
  const Cases cases = {
      {"namespaces: [nlp], count: 8", "needs pool, count and namespaces, or else maintenance"},
      {eight + "maintenance: {nodeSelector: {rack: r7}}", "reserves whole nodes for nobody"},
      {"maintenance: {nodeSelector: {}}", "at least 1 properties"},
      {"pool: h100, namespaces: [nlp], count: 0", "greater than or equal to 1"},
      {"pool: h100, namespaces: [], count: 8", "at least 1 items"},
      {"pool: h100, namespaces: ['*'], count: 8", "spec.namespaces[0]"},
      {eight + "mig: 3g", "is not a MIG profile"},
      {eight + "start: '2027-01-04'", "must be of type date-time"},
      {from_noon + "end: '2027-01-04T12:00:00Z'", "must be after start"},
      {from_noon + "end: '2027-01-04T13:00:00+02:00'", "must be after start"},
  };
  for (const auto& [spec, message] : cases)
    EXPECT_THAT(Objection("AcceleratorReservation", spec), HasSubstr(message)) << spec;
  EXPECT_EQ(Objection("AcceleratorReservation", from_noon + "end: '2027-01-04T11:00:00-02:00'"), "");
}

TEST_F(PoolSchemaTest, BadTeamsAreRefused) {
  const Cases cases = {{"weight: 2", "spec.namespaces: Required value"},
                       {"namespaces: [NLP]", "spec.namespaces[0]"},
                       {"namespaces: [a], weight: 0", "spec.weight"},
                       {"namespaces: [a], weight: 1.5", "spec.weight"},
                       {"namespaces: [a], budget: {period: Week}", "spec.budget.deviceHours: Required value"},
                       {"namespaces: [a], budget: {deviceHours: 5, period: Year}", "supported values"},
                       {"namespaces: [a], maxTimeLimitSeconds: 0", "spec.maxTimeLimitSeconds"},
                       {"namespaces: [a], defaultTier: auto", "supported values"}};
  for (const auto& [spec, message] : cases) EXPECT_THAT(Objection("Team", spec), HasSubstr(message)) << spec;
}

TEST_F(PoolSchemaTest, BadTiersShapesAndOrdersAreRefused) {
  const Cases cases = {
      {Gang(1, "{type: tpu-v6e, topology: '16'}"), "is not a TPU topology"},
      {Gang(1, "{type: tpu-v6e, topology: 4x0}"), "is not a TPU topology"},
      {Gang(1, "{type: tpu-v6e, topology: 2x2x2x2}"), "is not a TPU topology"},
      {Gang(1, "{mig: 1g.10gb, topology: 2x2}"), "keep one"},
      {Gang(1, "{type: h100, tier: Cheap}"), "supported values"},
      {Gang(1, "{type: h100, pools: []}"), "at least 1 items"},
      {Gang(1, "{type: h100, tier: Spot, pools: [a]}, {type: h100, tier: Spot, pools: [a]}"), "repeats an earlier one"},
      {Gang(1, "{type: tpu-v6e, topology: 4x4}, {type: tpu-v6e, topology: 4x4}"), "repeats an earlier one"},
      {"placement: {timeLimitSeconds: 0}", "greater than or equal to 1"},
      {"placement: {afterTimeLimit: Kill}", "supported values"},
      {"placement: {sameTopology: 'a zone'}", "spec.placement.sameTopology"},
      {"after: [{name: a}, {name: a, when: Finished}]", "Duplicate value"},
      {"after: [{name: a, when: Failed}]", "supported values"},
      {"concurrency: {limit: 1}", "group: Required value"},
      {"concurrency: {group: a, limit: 0}", "greater than or equal to 1"},
  };
  for (const auto& [spec, message] : cases) EXPECT_THAT(TryApply(Job("bad", spec)), HasSubstr(message)) << spec;
}

TEST_F(PoolSchemaTest, ChoicesThatDifferInTierPoolsOrShapeAreNoRepeat) {
  EXPECT_EQ(TryApply(Job("varied", Gang(1, R"({type: h100}, {type: h100, tier: Spot}, {type: h100, tier: Guaranteed},
    {type: h100, pools: [a]}, {type: h100, pools: [b]}, {type: tpu-v6e, topology: 4x4},
    {type: tpu-v6e, topology: 2x4})"))),
            "");
}

}  // namespace
}  // namespace shunter::test
