// `shunter teams`, and what `explain`, kubectl and the metrics tell of teams.

#include "../command_fixture.h"

namespace shunter::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class TeamsCommandTest : public CommandFixture {
 protected:
  void ApplyTeam(int hours) {
    Apply(
        fmt::format("{{apiVersion: shunter.dev/v1alpha1, kind: Team, metadata: {{name: nlp}}, "
                    "spec: {{namespaces: [{}], weight: 3, budget: {{deviceHours: {}}}}}}}",
                    ns(), hours));
  }
};

TEST_F(TeamsCommandTest, EveryViewTellsOfTheBudgetAndUseOutlivesTheJobAndTheLeader) {
  AddGpuNodes("h100", 2);
  ApplyTeam(0);
  Operator& first = StartOperator();
  Submit("job", Gang(1, kEightH100));
  AwaitReason("job", "BudgetExhausted");
  EXPECT_THAT(Shunter({"explain", "job"}).out, HasSubstr("the team nlp has used its 0 device-hours for the month"));
  Occupy("notebook", "h100-1", "nvidia.com/gpu: 1");
  Eventually([&] { return first.Metric("shunter_team_devices", {{"team", "nlp"}}) == 1; });
  EXPECT_THAT(Shunter({"teams"}).out,
              AllOf(ContainsRegex("\nnlp +3 +1 [^\n]+ 0/month "), HasSubstr("Team nlp (BudgetExhausted)")));

  ApplyTeam(100);
  AwaitPhase("job", "Running");
  EXPECT_EQ(first.Metric("shunter_team_budget_device_seconds", {{"team", "nlp"}}), 100 * 3600);
  Eventually(
      [&] { return testing::Value(Kubectl({"get", "teams"}).out, ContainsRegex("\nnlp +3 [^\n]+ 100 +Ready ")); });
  Complete("job");
  Kubectl({"delete", "trainjob", "job"});
  const auto stored = [&] {
    return std::stod("0" + Kubectl({"get", "deviceusage", "shunter", "-o",
                                    "jsonpath={.status.namespaces." + ns() + ".month.deviceHours}"})
                               .out);
  };
  Eventually([&] { return stored() > 0; });
  first.Kill();
  const double before = stored();
  Operator& second = StartOperator();
  Eventually([&] { return second.Metric("shunter_team_period_device_seconds", {{"team", "nlp"}}) >= 3600 * before; });
  EXPECT_GE(std::stod(Json({"teams"})["teams.0.deviceHours"].text()), before);
}

}  // namespace
}  // namespace shunter::test
