#include <list>
#include <random>

#include "placement/cache/totals.h"
#include "placement/place.h"
#include "placement/queue/queue.h"
#include "support.h"

namespace shunter::placement {
namespace {

using test::Node;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kGpu = "nvidia.com/gpu";
constexpr Time kNow{Seconds(1'800'000'000)};
constexpr Seconds kHoldAfter(600);

api::Resources Amounts(int64_t gpus, int64_t cpus = 0) {
  return api::Resources({{kGpu, api::Quantity(gpus)}, {"cpu", api::Quantity(cpus)}, {"pods", api::Quantity(1)}});
}

Demand Wanting(const std::vector<std::string>& types, int count, int workers = 1, int cpus = 0) {
  Demand demand;
  for (const std::string& type : types) {
    demand.options.push_back({.choice = static_cast<int>(demand.options.size()),
                              .devices = devices::RequestForChoice({.type = type}, count, test::BuiltIn()).value(),
                              .workers = workers,
                              .requests = Amounts(0, cpus)});
  }
  return demand;
}

class PlacementTest : public testing::Test {
 protected:
  void Add(const Node& node, int taken_gpus = 0) {
    cache.SetNode(test::Decode(node));
    if (taken_gpus > 0) cache.AddForeignPod(node.name(), Amounts(taken_gpus));
  }

  void AddWithJob(const Node& node, int gpus) {
    Add(node);
    cache.SetAllocation("running/" + node.name(), {{{node.name(), Amounts(gpus)}}});
  }

  Verdict Try(const Demand& demand, Time now = kNow) const { return Place({.cache = cache, .now = now}, demand); }
  api::NodePlan Seats(const Demand& demand) const { return Try(demand).plan.value().nodes; }

  QueuedJob& Enqueue(const std::string& ns, const std::string& name, int age_seconds, Demand demand) {
    const Time created = kNow - Seconds(age_seconds);
    return queued_jobs.emplace_back(QueuedJob{ns + "/" + name, created, created, 0, {ns}, std::move(demand)});
  }

  // Serves a new queue, and takes its grants out of the cache again.
  std::vector<Grant> Walk() {
    queue.emplace(cache, QueueSettings{kHoldAfter});
    for (const QueuedJob& queued : queued_jobs) queue->Set(queued);
    std::vector<Grant> grants = queue->Serve(kNow).grants;
    for (const Grant& grant : grants) cache.SetAllocation(grant.queued.job, {});
    return grants;
  }

  std::vector<std::string> Started() {
    std::vector<std::string> names;
    for (const Grant& grant : Walk()) names.push_back(grant.queued.job.substr(grant.queued.requester.ns.size() + 1));
    return names;
  }

  ClusterCache cache{test::BuiltIn()};
  std::list<QueuedJob> queued_jobs;
  std::optional<Queue> queue;
};

TEST_F(PlacementTest, FillsTheFullestNodesFirst) {
  Add(Node("a").Gpus("h100"));
  Add(Node("b").Gpus("h100"), 4);
  Add(Node("c").Gpus("h100"), 6);
  EXPECT_THAT(Seats(Wanting({"h100"}, 2, 3)), ElementsAre("c", "b", "b"));
  Demand host_ports = Wanting({"h100"}, 2, 3);
  host_ports.one_per_node = true;
  EXPECT_THAT(Seats(host_ports), ElementsAre("c", "b", "a"));
}

TEST_F(PlacementTest, OneAttemptNeverMixesAccelerators) {
  Add(Node("small").Gpus("a100-40gb"));
  Add(Node("large").Gpus("a100-80gb"));
  const std::string why =
      ": needs 2 nodes with 8 free, 1 has them, and even empty the pool holds only 1 worker: ask for fewer workers, or "
      "add "
      "nodes";
  EXPECT_EQ(Try(Wanting({"a100"}, 8, 2)).Summary(), "a100-40gb" + why + "; a100-80gb" + why);
  EXPECT_FALSE(Try(Wanting({"any"}, 8, 2)).plan);
  EXPECT_THAT(Seats(Wanting({"h100", "a100"}, 8)), ElementsAre("small"));
}

TEST_F(PlacementTest, PlainGpuRequestWaitsForWholeGpusWhereThereAreAny) {
  Demand demand = Wanting({"any"}, 1);
  demand.options[0].devices = devices::RequestForResource(kGpu, 1).value();
  Add(Node("sliced").Gpus("a100-80gb").SingleMig("1g.10gb", 7));
  EXPECT_THAT(Seats(demand), ElementsAre("sliced"));
  Add(Node("whole").Gpus("h100"), 8);
  EXPECT_FALSE(Try(demand).plan);
}

TEST_F(PlacementTest, MessageNamesEachObstacle) {
  const auto h100 = [](const char* name) { return Node(name).Gpus("h100").Label("zone", "x"); };
  api::Node node = test::Decode(h100("cordoned"));
  node.cordoned = true;
  cache.SetNode(node);
  node.name = "down";
  node.readiness = api::Readiness::kNotReady;
  cache.SetNode(node);
  Add(h100("elsewhere").Label("zone", "y"));
  Add(h100("tainted").Taint("team", "nlp"));
  Add(h100("changing").Label("nvidia.com/mig.config.state", "pending"));
  Add(h100("weak").Cpu("4"));
  Add(h100("good").Taint("old", "", "PreferNoSchedule"));
  Demand demand = Wanting({"h100", "b200"}, 8, 2, 16);
  demand.node_selector = {{"zone", "x"}};

  const Verdict verdict = Try(demand);
  EXPECT_EQ(verdict.MainReason(), reason::kInsufficientCapacity);
  for (const char* part :
       {"h100: needs 2 nodes with 8 free, 1 has them", "1 node cordoned", "1 node not ready",
        "1 node outside the job's node selector", "team=nlp:NoSchedule", "changing MIG layout",
        "short of cpu, of which a worker needs 16", "b200: no node offers it (the cluster has h100)"}) {
    EXPECT_THAT(verdict.Summary(), HasSubstr(part));
  }
}

TEST_F(PlacementTest, PodSlotsAndAllocatableLimitANodeWhateverItsLabelsSay) {
  Add(Node("slots").Gpus("h100").Resource("pods", "2"));
  Add(Node("broken").Gpus("h100").Resource(kGpu, "1"));
  EXPECT_THAT(Seats(Wanting({"h100"}, 1, 3)), ElementsAre("broken", "slots", "slots"));
  EXPECT_FALSE(Try(Wanting({"h100"}, 1, 4)).plan);
}

TEST_F(PlacementTest, PoolThatTimedOutIsTriedAgainOnlyOnceCoolAndLast) {
  Add(Node("h").Gpus("h100"));
  Demand demand = Wanting({"h100", "a100"}, 8);
  const Time cool = kNow + Seconds(60);
  demand.cool_downs = {{"h100", "h100", cool}};
  EXPECT_EQ(Try(demand).MainReason(), reason::kScheduleTimeout);
  EXPECT_EQ(Try(demand).retry_at, cool);
  EXPECT_EQ(Try(demand, cool).plan.value().choice, 0);
  Add(Node("a").Gpus("a100-80gb"));
  EXPECT_EQ(Try(demand, cool).plan.value().choice, 1);
}

TEST_F(PlacementTest, QuotaPassesOverOnlyTheChoicesThatExceedIt) {
  Add(Node("h").Gpus("h100"));
  Add(Node("l").Gpus("l4"));
  Demand demand = Wanting({"h100", "l4"}, 4, 2);
  demand.options[1].workers = 1;
  demand.quotas = {{"gpus", {{"requests.nvidia.com/gpu", api::Quantity(4)}}}};
  demand.exceeded_quota = true;
  EXPECT_THAT(Seats(demand), ElementsAre("l"));
}

TEST_F(PlacementTest, QueueIsByPriorityThenFewestDevicesThenAgeThenName) {
  Add(Node("a").Gpus("h100", 64));
  cache.SetAllocation("rich/running", {{{"a", Amounts(8)}}});
  const Demand one = Wanting({"h100"}, 1);
  Enqueue("rich", "oldest", 500, one);
  Enqueue("poor", "b", 10, one);
  Enqueue("poor", "a", 10, one);
  Enqueue("poor", "older", 20, one);
  Enqueue("rich", "urgent", 0, one).requester.priority = 1;
  EXPECT_THAT(Started(), ElementsAre("urgent", "older", "a", "b", "oldest"));
}

TEST_F(PlacementTest, NamespacesTakeTurnsWithinOneWalk) {
  Add(Node("a").Gpus("h100", 4));
  for (const char* name : {"x1", "x2", "x3", "x4"}) Enqueue("x", name, 20, Wanting({"h100"}, 1));
  for (const char* name : {"y1", "y2"}) Enqueue("y", name, 10, Wanting({"h100"}, 1));
  EXPECT_THAT(Started(), ElementsAre("x1", "y1", "x2", "y2"));
}

TEST_F(PlacementTest, OverdueJobHoldsOnlyTheNodesItNeedsAndOnlyAgainstLaterJobs) {
  AddWithJob(Node("nearly-free").Gpus("h100"), 1);
  AddWithJob(Node("busy").Gpus("h100"), 7);
  QueuedJob& large = Enqueue("x", "large", 599, Wanting({"h100"}, 8));
  QueuedJob& medium = Enqueue("x", "medium", 2, Wanting({"h100"}, 4));
  Enqueue("x", "small", 1, Wanting({"h100"}, 1));
  EXPECT_THAT(Started(), ElementsAre("medium", "small"));
  EXPECT_EQ(queue->next_round(), kNow + Seconds(1));

  large.waiting_since = kNow - kHoldAfter;
  EXPECT_THAT(Started(), ElementsAre("small"));
  medium.requester.priority = 1;
  EXPECT_THAT(Started(), ElementsAre("medium", "small"));
}

TEST_F(PlacementTest, OverdueJobHoldsItsSecondChoiceWhenTheFirstIsHeldByAnother) {
  AddWithJob(Node("a").Gpus("h100"), 1);
  AddWithJob(Node("b").Gpus("l4"), 1);
  Enqueue("x", "oldest", 9000, Wanting({"h100"}, 8));
  Enqueue("x", "older", 8000, Wanting({"h100", "l4"}, 8));
  Enqueue("x", "small", 1, Wanting({"l4"}, 1));
  EXPECT_THAT(Started(), testing::IsEmpty());
}

TEST_F(PlacementTest, JobThatCouldNeverFitHoldsNothing) {
  AddWithJob(Node("a").Gpus("h100"), 1);
  Enqueue("x", "giant", 9000, Wanting({"h100"}, 8, 2));
  Enqueue("x", "small", 1, Wanting({"h100"}, 1));
  EXPECT_THAT(Started(), ElementsAre("small"));
}

// Their namespaces hold less, so they stand before it in the queue for ever.
TEST_F(PlacementTest, StreamFromOtherNamespacesCannotStarveAnOverdueJob) {
  AddWithJob(Node("a").Gpus("h100"), 1);
  Add(Node("l").Gpus("l4"));
  cache.SetAllocation("rich/running", {{{"l", Amounts(8)}}});
  Enqueue("rich", "large", 9000, Wanting({"h100"}, 8));
  Enqueue("poor", "blocked", 1, Wanting({"h100"}, 8));
  ASSERT_THAT(Started(), testing::IsEmpty());
  queue->Set(Enqueue("poor", "small", 0, Wanting({"h100"}, 1)));
  EXPECT_THAT(queue->Serve(kNow).grants, testing::IsEmpty());
  cache.SetAllocation("running/a", {});
  const std::vector<Grant> grants = queue->Serve(kNow).grants;
  ASSERT_EQ(grants.size(), 1);
  EXPECT_EQ(grants[0].queued.job, "rich/large");
}

class RandomPlacementTest : public PlacementTest, public testing::WithParamInterface<int> {
 protected:
  int Below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  std::string AnyModel() { return Below(2) == 0 ? "h100" : "l4"; }
  std::string AnyNode() { return "n" + std::to_string(Below(6)); }

  api::Node MakeNode(const std::string& name) {
    Node node(name);
    node.Gpus(AnyModel(), 2 + Below(7))
        .Cpu(std::to_string(8 + Below(24)))
        .Resource("pods", std::to_string(2 + Below(6)));
    if (Below(3) == 0) node.MixedMig({{"1g.10gb", 7}}, 1);
    api::Node decoded = test::Decode(node);
    decoded.cordoned = Below(8) == 0;
    return decoded;
  }

 private:
  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};

TEST_P(RandomPlacementTest, PlansAreWholeAndNeverOvercommitANode) {
  for (int i = 0; i < 12; ++i) cache.SetNode(MakeNode(AnyNode()));
  for (int i = 0; i < 3; ++i) cache.AddForeignPod(AnyNode(), Amounts(Below(2), Below(4)));
  for (int i = 0; i < 30; ++i) {
    Enqueue(AnyModel(), std::to_string(i), Below(700),
            Wanting({AnyModel(), Below(2) == 0 ? "any" : "mig-1g.10gb"}, 1 + Below(4), 1 + Below(3), Below(6)));
  }
  ASSERT_FALSE(Started().empty());
  for (const auto& [queued, verdict] : Walk()) {
    const auto& plan = verdict.plan;
    const Option& option = OptionOf(queued.demand, plan->choice);
    ASSERT_EQ(std::ssize(plan->nodes), option.workers);
    for (int rank = 0; const api::PlannedNode& planned : plan->nodes) {
      const std::string& node = planned.value();
      const devices::Offer* offer = cache.Find(node)->OfferOf(plan->flavor.accelerator);
      ASSERT_TRUE(offer != nullptr && IsRequested(*option.devices, *offer) && cache.Find(node)->IsUsable());
      api::Resources worker = option.requests;
      worker.Add(offer->access.resource, option.devices->count);
      cache.SetAllocation(queued.job + "/" + std::to_string(rank++), {{{node, worker}}});
      EXPECT_FALSE(cache.IsOvercommitted(node));
    }
  }
}

TEST_P(RandomPlacementTest, CacheKeptEventByEventEqualsOneBuiltAfresh) {
  std::map<std::string, api::Node> nodes;
  std::map<std::string, Footprint> allocations;
  std::vector<std::pair<std::string, api::Resources>> pods;
  for (int event = 0; event < 100; ++event) {
    const std::string node = AnyNode();
    const std::string job = "team/" + AnyNode();
    const int kind = Below(6);
    if (kind == 0) cache.SetNode(nodes[node] = MakeNode(node));
    if (kind == 1 && nodes.erase(node) > 0) cache.RemoveNode(node);
    if (kind == 2)
      cache.SetAllocation(job, allocations[job] = {{{node, Amounts(Below(4), 1)}, {AnyNode(), Amounts(1)}}});
    if (kind == 3) cache.SetAllocation(job, allocations[job] = {});
    if (kind == 4) cache.AddForeignPod(node, pods.emplace_back(node, Amounts(Below(3), 2)).second);
    if (kind == 5 && !pods.empty()) {
      cache.RemoveForeignPod(pods.front().first, pods.front().second);
      pods.erase(pods.begin());
    }
  }
  ClusterCache afresh(test::BuiltIn());
  for (const auto& [name, node] : nodes) afresh.SetNode(node);
  for (const auto& [job, allocation] : allocations) afresh.SetAllocation(job, allocation);
  for (const auto& [node, amounts] : pods) afresh.AddForeignPod(node, amounts);

  EXPECT_TRUE(TotalsByFlavor(cache, kNow) == TotalsByFlavor(afresh, kNow));
  for (const char* ns : {"team", ""}) EXPECT_EQ(cache.usage().RateOf(ns).held, afresh.usage().RateOf(ns).held);
  const Demand demand = Wanting({"h100", "any"}, 2, 2, 4);
  EXPECT_TRUE(Try(demand) == Place({.cache = afresh, .now = kNow}, demand));
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomPlacementTest, testing::Range(0, 25));

}  // namespace
}  // namespace shunter::placement
