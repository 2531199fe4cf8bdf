// What InPlace adds to a pod.
#include "runtime_support.h"

namespace shunter::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(AgentTest, WrapsTheCommandAndLeavesItsArgumentsAlone) {
  const Pod pod =
      Objects(Job("trainer: {command: [torchrun, 'a b'], args: [$(X)]}, recovery: {strategy: InPlace}")).Leader();
  EXPECT_EQ(pod.trainer()["command"].text(), R"x(["/.shunter/work/shunter-agent","run","--","torchrun","a b"])x");
  EXPECT_EQ(pod.trainer()["args"].text(), R"x(["$(X)"])x");
  EXPECT_EQ(pod.Env("SHUNTER_ATTEMPT"), "1");
  EXPECT_THAT(Column(pod.object["spec.initContainers"]), ElementsAre("shunter-agent"));
  const Objects mpi(Mpi() + Job("trainer: {command: [mpirun], numNodes: 2}, recovery: {strategy: InPlace}"));
  EXPECT_EQ(mpi.Leader().agent_mode(), "attached");
}

TEST(AgentTest, IsLeftOutWithAWarningWhereOnlyANewContainerWouldDo) {
  const auto main = [](const std::string& more) { return "containers: [{name: node, image: base, " + more + "}]"; };
  const std::string awaited =
      JobSet("", {{"node", "trainer", main("command: [a], readinessProbe: {tcpSocket: {port: 1}}")},
                  {"client", "", main("command: [b]"), "dependsOn: [{name: node, status: Ready}]"}});
  for (const auto& [runtime, fix] :
       Cases{{Single("torch: {}"), "repeat it in spec.trainer.command"},
             {Single("torch: {}", main("command: [a], livenessProbe: {tcpSocket: {port: 1}}")), "use stallSeconds"},
             {Single("torch: {}", main("command: [a], lifecycle: {postStart: {sleep: {seconds: 1}}}")),
              "into the command"},
             {Single("torch: {}", main("command: [a, '--id=$(PET_RDZV_ID)']")), "read the variable"},
             {Single("torch: {}", main("command: [a], args: ['$(SHUNTER_ATTEMPT)']")), "read the variable"},
             {awaited, "would not start anew"}}) {
    const std::string text = runtime + Job("recovery: {strategy: InPlace}");
    EXPECT_EQ(Objects(text).Leader().agent_mode(), "") << fix;
    EXPECT_THAT(TryRender(text).value().warnings, testing::Contains(HasSubstr(fix)));
  }
}

}  // namespace
}  // namespace shunter::test
