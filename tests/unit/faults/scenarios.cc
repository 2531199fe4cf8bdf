#include "scenarios.h"

#include <fmt/core.h>

#include "outputs.h"

namespace shunter::faults {
namespace {

constexpr const char* kH100 = "{type: h100, count: 8}";
constexpr const char* kH100OrA100 = "{type: h100, count: 8}, {type: a100-80gb, count: 8}";

// Two workers, each of which fills a node.
std::string Gang(const std::string& more = "", const std::string& accelerators = kH100, const std::string& terms = "") {
  return fmt::format("trainer: {{command: [train], numNodes: 2}}, placement: {{accelerators: [{}], {}}}, {}",
                     accelerators, terms, more);
}

// Faults begin with the last writes of the start, so that they can outlast it and meet what the scenario does next.
std::vector<sim::Pod> StartJob(Cluster& cluster, const std::string& spec = Gang(), const std::string& job = kJob) {
  cluster.Submit(job, spec);
  std::vector<sim::Pod> pods = cluster.AwaitPods(job, 2);
  cluster.BeginFaults();
  cluster.Await(job, "phase", "Running");
  cluster.Wait(Duration(100));
  return pods;
}

void Start(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  cluster.BeginFaults();
  cluster.Submit(kJob, Gang());
}

void StartWithInitializers(Cluster& cluster) {
  cluster.AddNodes("h100", 1);
  cluster.AddRuntime("torchtune-llama3.2-1b");
  cluster.BeginFaults();
  cluster.Submit(kJob, "runtimeRef: {name: torchtune-llama3.2-1b}");
  for (const sim::Pod& initializer : cluster.AwaitPods(kJob, 2)) cluster.Exit(initializer, 0);
}

void StartWithMpi(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.AddRuntime("mpi-distributed");
  cluster.BeginFaults();
  cluster.Submit(kJob, Gang("runtimeRef: {name: mpi-distributed}"));
}

void FallBackFromAFullPool(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  cluster.AddNodes("a100-80gb", 2);
  StartJob(cluster, Gang(), "vision/earlier");
  cluster.Submit(kJob, Gang("", kH100OrA100));
}

void FallBackAfterATimeout(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.AddNodes("a100-80gb", 2);
  cluster.nodes().unschedulable = {"h100-1"};
  cluster.BeginFaults();
  cluster.Submit(kJob, Gang("", kH100OrA100));
}

void FallBackAfterAStockOut(Cluster& cluster) {
  cluster.AddNodes("a100-80gb", 2);
  cluster.Create(R"({kind: AcceleratorPool, metadata: {name: cloud}, spec: {nodeSelector: {pool: cloud},
                     autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 4}}})");
  cluster.BeginFaults();
  cluster.Submit(kJob, Gang("", kH100OrA100));
  const sim::Pod pod = cluster.AwaitPods(kJob, 2, "Pending").front();
  cluster.Create(fmt::format(R"({{kind: Event, metadata: {{namespace: nlp, name: no-stock}}, reason: FailedScaleUp,
                                 involvedObject: {{kind: Pod, namespace: nlp, name: {}}}}})",
                             pod.name));
}

void RecreateAfterACrash(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  cluster.Exit(StartJob(cluster, Gang("recovery: {maxRestarts: 3}"))[1], 1);
}

void RecreateAfterAnEviction(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  const std::vector<sim::Pod> pods = StartJob(cluster);
  // The peer's crash shows first, and must still cost nothing.
  cluster.Exit(pods[0], 1);
  cluster.Evict(pods[1]);
}

void RecreateAfterALostNode(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  cluster.LoseNode(StartJob(cluster)[1].node);
}

void RecreateAfterAHardwareError(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  const std::vector<sim::Pod> pods = StartJob(cluster, Gang("recovery: {maxRestarts: 0}"));
  for (int rank = 0; const char* exception : {kPeerGone, kEccError}) {
    const sim::Pod& pod = pods[static_cast<size_t>(rank)];
    cluster.Exit(pod, ExitAfter(cluster.server().logs[pod.name] = TorchrunLog(rank, 1, Traceback(rank, exception))));
    cluster.Wait(Seconds(2));
    ++rank;
  }
}

void RecreateAfterAReboot(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.Exit(StartJob(cluster, Gang("recovery: {maxRestarts: 0}"))[1], {.code = 255, .reason = "Unknown"});
}

void RecreateThroughABlip(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  const std::vector<sim::Pod> pods = StartJob(cluster);
  cluster.Submit("vision/small", "placement: {accelerators: [{type: h100, count: 8}]}");
  cluster.nodes().time_to_stop[pods[0].uid] = Seconds(5);
  cluster.Exit(pods[1], 1);
  cluster.Await(kJob, "phase", "Restarting");
  cluster.LoseNode(pods[1].node);
  cluster.Wait(Seconds(15));
  cluster.SetReady(pods[1].node, "True");
}

void RideOutAnOutage(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  StartJob(cluster);
  for (const char* ready : {"Unknown", "True"}) {
    for (const char* node : {"h100-0", "h100-1", "h100-2"}) cluster.SetReady(node, ready);
    cluster.Wait(Seconds(600));
  }
}

void LeaveANodeThatIsNotReady(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  cluster.nodes().silent.insert("h100-1");
  cluster.Submit(kJob, Gang());
  cluster.AwaitPods(kJob, 1);
  cluster.Wait(Seconds(1));
  cluster.BeginFaults();
  cluster.SetReady("h100-1", "False");
}

void GiveWayAfterAStartTimeout(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.Submit(kJob, "trainer: {image: missing}, placement: {accelerators: [{type: h100, count: 8}]}");
  cluster.Await(kJob, "reason", "ImagePullFailed");
  cluster.BeginFaults();
  cluster.Submit("vision/next", Gang());
}

void FailAfterASilentEviction(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  const std::vector<sim::Pod> pods =
      StartJob(cluster,
               "trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 8, ephemeral-storage: 1Mi}}}, "
               "recovery: {maxRestarts: 0}");
  cluster.Tell(pods[1], "Evicted", "Container node exceeded its local ephemeral storage limit \"1Mi\". ");
  for (const sim::Pod& pod : pods) cluster.Exit(pod, 0);
}

void AdoptARestoredService(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.Create(R"({kind: Service, spec: {clusterIP: None, selector: {jobset.sigs.k8s.io/jobset-name: llama}},
      metadata: {namespace: nlp, name: llama,
                 labels: {jobset.sigs.k8s.io/jobset-name: llama, app.kubernetes.io/managed-by: shunter}}})");
  cluster.Wait(Seconds(1));
  cluster.BeginFaults();
  cluster.Submit(kJob, Gang());
}

void LeaveToTrainer(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.Create(R"({kind: CustomResourceDefinition, metadata: {name: jobsets.jobset.x-k8s.io},
      status: {storedVersions: [v1alpha2], conditions: [{type: Established, status: 'True'}]}})");
  const sim::Value owners = StartJob(cluster)[0].object["metadata.ownerReferences"];
  cluster.Create("{kind: JobSet, metadata: {namespace: nlp, name: llama, ownerReferences: " + owners.text() + "}}");
}

void ReplaceWorker(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  cluster.Exit(StartJob(cluster, Gang("recovery: {strategy: ReplaceWorker, maxRestarts: 3}"))[1], 1);
}

std::vector<sim::Pod> StartUnderAgents(Cluster& cluster, const std::string& recovery = "maxRestarts: 3") {
  cluster.AddNodes("h100", 3);
  return StartJob(cluster, Gang("recovery: {strategy: InPlace, " + recovery + "}"));
}

void RunToTheEndUnderAgents(Cluster& cluster) {
  cluster.BeginFaults();
  for (const sim::Pod& pod : StartUnderAgents(cluster)) cluster.agents().ExitTrainer(pod, 0);
}

void RestartInPlace(Cluster& cluster) { cluster.agents().ExitTrainer(StartUnderAgents(cluster)[1], 1); }

void RestartInPlaceAfterAStall(Cluster& cluster) {
  StartUnderAgents(cluster, "maxRestarts: 3, stallSeconds: 120");
  cluster.agents().Stall();
}

void RestartInPlacePastAFrozenAgent(Cluster& cluster) {
  const std::vector<sim::Pod> pods = StartUnderAgents(cluster);
  cluster.agents().Freeze(pods[0]);
  cluster.agents().ExitTrainer(pods[1], 1);
}

void RestartInPlaceForAFrozenAgent(Cluster& cluster) { cluster.agents().Freeze(StartUnderAgents(cluster)[0]); }

// The peer's crash shows first, and must still cost nothing.
void RestartInPlaceAfterALostNode(Cluster& cluster) {
  const std::vector<sim::Pod> pods = StartUnderAgents(cluster);
  cluster.agents().ExitTrainer(pods[0], 1);
  cluster.LoseNode(pods[1].node);
}

void RestartInPlaceAfterAGpuFault(Cluster& cluster) { cluster.Label(StartUnderAgents(cluster)[1].node, "gpu-fault"); }

void RecreateWithABlockedChannel(Cluster& cluster) {
  cluster.agents().blocked = true;
  // The one that started last is the last to be given up, so no pod is still thought fit to stay when its end shows.
  const auto start = [](const sim::Pod& pod) { return std::stoi(pod.object["metadata.resourceVersion"].text()); };
  cluster.agents().ExitTrainer(std::ranges::max(StartUnderAgents(cluster), {}, start), 1);
}

void FailUnderAgents(Cluster& cluster) {
  cluster.agents().ExitTrainer(StartUnderAgents(cluster, "maxRestarts: 0")[1], 1);
}

void FailUnderAnAgentThatDoesNotEnd(Cluster& cluster) {
  const std::vector<sim::Pod> pods = StartUnderAgents(cluster, "maxRestarts: 0");
  cluster.agents().Defy(pods[1]);
  cluster.agents().ExitTrainer(pods[1], 1);
}

void FailWithNoRestartsLeft(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.Exit(StartJob(cluster, Gang("recovery: {maxRestarts: 0}"))[1], 1);
}

void EvictForAReservation(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.Create(
      "{kind: AcceleratorReservation, metadata: {name: nlp}, spec: {pool: h100, count: 16, namespaces: [nlp]}}");
  StartJob(cluster, Gang("", kH100, "tier: Spot"), "vision/sweep");
  cluster.Submit(kJob, Gang());
}

void CompleteAndMakeRoom(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  const std::vector<sim::Pod> pods = StartJob(cluster, Gang("ttlSecondsAfterFinished: 60"), "vision/earlier");
  cluster.Submit(kJob, Gang());
  cluster.Await(kJob, "phase", "Queued");
  for (const sim::Pod& pod : pods) cluster.Exit(pod, 0);
}

void FailAtATimeLimit(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  StartJob(cluster, Gang("", kH100, "timeLimitSeconds: 300, afterTimeLimit: Fail"));
  cluster.Wait(Seconds(300));
}

void GiveWayPastATimeLimit(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  StartJob(cluster, Gang("", kH100, "timeLimitSeconds: 300"));
  cluster.Submit("vision/next", Gang());
  cluster.Wait(Seconds(300));
}

// Only the planned start keeps "endless" off the idle node, and "rival" has the better place in the queue.
void BackfillBeforeAPlannedStart(Cluster& cluster) {
  const auto one_node = [](const std::string& terms) {
    return fmt::format("placement: {{accelerators: [{}], {}}}", kH100, terms);
  };
  cluster.AddNodes("h100", 2);
  cluster.Submit("nlp/earlier", one_node("timeLimitSeconds: 1800, afterTimeLimit: Fail"));
  cluster.Await("nlp/earlier", "phase", "Running");
  cluster.Submit(kJob, Gang());
  cluster.Await(kJob, "phase", "Queued");
  cluster.BeginFaults();
  cluster.Wait(Seconds(600));
  cluster.Await(kJob, "internal.holdsNodes", "true");
  cluster.Submit("vision/rival", Gang());
  cluster.Submit("vision/endless", one_node(""));
  cluster.Submit("vision/short", one_node("timeLimitSeconds: 600"));
  cluster.Exit(cluster.AwaitPods("vision/short", 1)[0], 0);
  cluster.Wait(Seconds(1200));
}

void LeaveForMaintenance(Cluster& cluster) {
  cluster.AddNodes("h100", 3);
  const std::string node = StartJob(cluster, Gang("", kH100, "tier: Spot"))[0].node;
  cluster.Create(fmt::format(R"({{kind: AcceleratorReservation, metadata: {{name: repair}},
      spec: {{maintenance: {{nodeSelector: {{kubernetes.io/hostname: {}}}}}}}}})",
                             node));
}

void GiveWayWithinATeam(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.Create("{kind: PriorityClass, metadata: {name: urgent}, value: 10}");
  cluster.Create("{kind: Team, metadata: {name: nlp}, spec: {namespaces: [nlp], preemptLowerPriority: true}}");
  StartJob(cluster);
  cluster.Submit("nlp/urgent", Gang("", kH100, "priorityClassName: urgent"));
}

// It is demoted when the budget runs out, and promoted when that is raised.
void RunOutOfBudget(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.Create("{kind: Team, metadata: {name: nlp}, spec: {namespaces: [nlp], budget: {deviceHours: 1}}}");
  StartJob(cluster, Gang("", kH100, "tier: Auto"));
  cluster.Await(kJob, "placement.tier", "Spot");
  cluster.server().Patch({"teams", "", "nlp"}, R"({"spec":{"budget":{"deviceHours":1000}}})");
  cluster.Await(kJob, "placement.tier", "Guaranteed");
}

constexpr const char* kOneOrTwo =
    "trainer: {command: [train], elasticPolicy: {minNodes: 1, maxNodes: 2}}, placement: {accelerators: [{type: h100, "
    "count: 8}]}";
constexpr const char* kOneNode = "placement: {accelerators: [{type: h100, count: 8}]}";

void ShrinkForAGuaranteedJob(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  StartJob(cluster, kOneOrTwo);
  cluster.Submit("vision/next", kOneNode);
}

void ShrinkForALostNode(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.LoseNode(StartJob(cluster, kOneOrTwo)[0].node);
}

// Once the job has run long enough, the earlier one ends.
void RunAfter(Cluster& cluster, size_t workers, const std::string& earlier, const std::string& spec) {
  cluster.Submit("vision/earlier", earlier);
  const std::vector<sim::Pod> pods = cluster.AwaitPods("vision/earlier", workers);
  cluster.Submit(kJob, spec);
  cluster.Await(kJob, "phase", "Running");
  cluster.Wait(Seconds(700));
  cluster.BeginFaults();
  for (const sim::Pod& pod : pods) cluster.Exit(pod, 0);
}

void GrowOntoIdleDevices(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  RunAfter(cluster, 1, kOneNode, kOneOrTwo);
}

void MoveUp(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.AddNodes("a100-80gb", 2);
  RunAfter(cluster, 2, Gang(), Gang("", kH100OrA100, "moveUp: true"));
}

void Suspend(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  StartJob(cluster);
  cluster.Edit(kJob, "suspend: true");
}

void SuspendAndResume(Cluster& cluster) {
  Suspend(cluster);
  cluster.Await(kJob, "phase", "Suspended");
  cluster.Edit(kJob, "suspend: false");
}

// A watch that lags from the start shows the job's objects only after the job has gone.
void Delete(Cluster& cluster) {
  cluster.AddNodes("h100", 2);
  cluster.BeginFaults();
  StartJob(cluster);
  cluster.Delete(kJob);
}

void DeleteAndSubmitAgain(Cluster& cluster) {
  Delete(cluster);
  cluster.Submit(kJob, Gang());
}

std::map<std::string, std::string> Llama(const std::string& phase, const std::string& history = "",
                                         std::map<std::string, std::string> more = {}) {
  more.insert({{"TrainJob llama: phase", phase}, {"TrainJob llama: history", history}});
  return more;
}

}  // namespace

const std::vector<Scenario>& Scenarios() {
  const std::pair<std::string, std::string> on_a100("TrainJob llama: placement.accelerator", "a100-80gb");
  const std::map<std::string, std::string> started_again = {{"the trainer of rank 0 in attempt 2", "1 start"},
                                                            {"the trainer of rank 1 in attempt 2", "1 start"}};
  static const std::vector<Scenario> scenarios = {
      {"Start", Start, 2, 0, Llama("Running")},
      {"StartWithInitializers", StartWithInitializers, 3, 0, Llama("Running")},
      {"StartWithMpi", StartWithMpi, 2, 0, Llama("Running")},
      {"FallBackFromAFullPool", FallBackFromAFullPool, 4, 0, Llama("Running", "", {on_a100})},
      {"FallBackAfterATimeout", FallBackAfterATimeout, 4, 2, Llama("Running", "1 ScheduleTimeout false", {on_a100})},
      {"FallBackAfterAStockOut", FallBackAfterAStockOut, 4, 2, Llama("Running", "1 ScheduleTimeout false", {on_a100})},
      {"RecreateAfterACrash", RecreateAfterACrash, 4, 2, Llama("Running", "1 WorkerFailed true")},
      {"RecreateAfterAnEviction", RecreateAfterAnEviction, 4, 2, Llama("Running", "1 Evicted false")},
      {"RecreateAfterALostNode", RecreateAfterALostNode, 4, 2, Llama("Running", "1 NodeLost false")},
      {"RecreateAfterAHardwareError", RecreateAfterAHardwareError, 4, 2, Llama("Running", "1 GpuFault false")},
      {"RecreateAfterAReboot", RecreateAfterAReboot, 4, 2, Llama("Running", "1 NodeLost false")},
      {"RecreateThroughABlip", RecreateThroughABlip, 4, 2,
       Llama("Running", "1 WorkerFailed true", {{"TrainJob small: attempt", "0"}})},
      {"RideOutAnOutage", RideOutAnOutage, 2, 0, Llama("Running")},
      {"LeaveANodeThatIsNotReady", LeaveANodeThatIsNotReady, 4, 2, Llama("Running", "1 NodeLost false")},
      {"GiveWayAfterAStartTimeout", GiveWayAfterAStartTimeout, 3, 1,
       Llama("Queued", "1 StartTimeout false", {{"TrainJob next: phase", "Running"}})},
      {"FailAfterASilentEviction", FailAfterASilentEviction, 2, 0, Llama("Failed", "1 WorkerFailed true")},
      {"AdoptARestoredService", AdoptARestoredService, 2, 0, Llama("Running")},
      {"LeaveToTrainer", LeaveToTrainer, 2, 2, Llama("", "1 LeftToTrainer false")},
      {"ReplaceWorker", ReplaceWorker, 3, 1, Llama("Running", "1 WorkerFailed true")},
      {"RunToTheEndUnderAgents", RunToTheEndUnderAgents, 2, 0, Llama("Complete", "1 Completed false")},
      {"RestartInPlace", RestartInPlace, 2, 0, Llama("Running", "1 WorkerFailed true", started_again)},
      {"RestartInPlaceAfterAStall", RestartInPlaceAfterAStall, 2, 0, Llama("Running", "1 Stalled true", started_again)},
      {"RestartInPlacePastAFrozenAgent", RestartInPlacePastAFrozenAgent, 3, 1,
       Llama("Running", "1 WorkerFailed true", started_again)},
      {"RestartInPlaceForAFrozenAgent", RestartInPlaceForAFrozenAgent, 3, 1,
       Llama("Running", "1 AgentLost false", started_again)},
      {"RestartInPlaceAfterALostNode", RestartInPlaceAfterALostNode, 3, 1,
       Llama("Running", "1 NodeLost false", started_again)},
      {"RestartInPlaceAfterAGpuFault", RestartInPlaceAfterAGpuFault, 3, 1,
       Llama("Running", "1 GpuFault false", started_again)},
      {"RecreateWithABlockedChannel", RecreateWithABlockedChannel, 4, 2,
       Llama("Running", "1 WorkerFailed true", started_again)},
      {"FailUnderAgents", FailUnderAgents, 2, 1,
       Llama("Failed", "1 WorkerFailed true", {{"Pod llama-node-0 rank 1 generation 1: phase", "Failed"}})},
      {"FailUnderAnAgentThatDoesNotEnd", FailUnderAnAgentThatDoesNotEnd, 2, 2, Llama("Failed", "1 WorkerFailed true")},
      {"FailWithNoRestartsLeft", FailWithNoRestartsLeft, 2, 1, Llama("Failed", "1 WorkerFailed true")},
      {"EvictForAReservation", EvictForAReservation, 4, 2,
       Llama("Running", "",
             {{"TrainJob sweep: history", "1 Evicted false"}, {"AcceleratorReservation nlp: used", "16"}})},
      {"CompleteAndMakeRoom", CompleteAndMakeRoom, 4, 2, Llama("Running", "", {{"TrainJob earlier", ""}})},
      {"FailAtATimeLimit", FailAtATimeLimit, 2, 2, Llama("Failed", "1 TimeLimitExceeded false")},
      {"GiveWayPastATimeLimit", GiveWayPastATimeLimit, 4, 2,
       Llama("Queued", "1 Evicted false",
             {{"TrainJob next: phase", "Running"}, {"TrainJob llama: internal.clock.renewals", "1"}})},
      {"BackfillBeforeAPlannedStart", BackfillBeforeAPlannedStart, 4, 1,
       Llama("Running", "",
             {{"TrainJob short: phase", "Complete"},
              {"TrainJob endless: attempt", "0"},
              {"TrainJob rival: attempt", "0"}})},
      {"LeaveForMaintenance", LeaveForMaintenance, 4, 2,
       Llama("Running", "1 Evicted false", {{"AcceleratorReservation repair: phase", "Active"}})},
      {"GiveWayWithinATeam", GiveWayWithinATeam, 4, 2,
       Llama("Queued", "1 Evicted false", {{"TrainJob urgent: phase", "Running"}})},
      {"RunOutOfBudget", RunOutOfBudget, 2, 0, Llama("Running")},
      {"ShrinkForAGuaranteedJob", ShrinkForAGuaranteedJob, 4, 2,
       Llama("Running", "1 Resized false", {{"TrainJob llama: ready", "1/1"}, {"TrainJob next: phase", "Running"}})},
      {"ShrinkForALostNode", ShrinkForALostNode, 3, 2,
       Llama("Running", "1 NodeLost false", {{"TrainJob llama: ready", "1/1"}, {"NodeFault h100-0", "present"}})},
      {"GrowOntoIdleDevices", GrowOntoIdleDevices, 4, 1,
       Llama("Running", "1 Resized false", {{"TrainJob llama: ready", "2/2"}})},
      {"MoveUp", MoveUp, 6, 2,
       Llama("Running", "1 MovedUp false", {{"TrainJob llama: placement.accelerator", "h100"}})},
      {"Suspend", Suspend, 2, 2, Llama("Suspended", "1 Suspended false")},
      {"SuspendAndResume", SuspendAndResume, 4, 2, Llama("Running", "1 Suspended false")},
      {"Delete", Delete, 2, 2, {{"TrainJob llama", ""}, {"Service llama", ""}}},
      {"DeleteAndSubmitAgain", DeleteAndSubmitAgain, 4, 2, Llama("Running")},
  };
  return scenarios;
}

}  // namespace shunter::faults
