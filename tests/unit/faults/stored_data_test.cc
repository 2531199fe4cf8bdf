// stored-format-1.jsonl has every object of a cluster in memory that the operator of commit fbcb11b ran for 18 s, with
// a job in each stage. It is what users have stored, so it is never edited.
#include <fstream>
#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "queue_fixture.h"

namespace shunter::faults {
namespace {

std::vector<nlohmann::json> StoredObjects() {
  std::ifstream file(SHUNTER_SOURCE_DIR "/tests/unit/faults/stored-format-1.jsonl");
  std::vector<nlohmann::json> objects;
  for (std::string line; std::getline(file, line);) objects.push_back(nlohmann::json::parse(line));
  return objects;
}

class StoredDataTest : public QueueFixture {
 protected:
  StoredDataTest() {
    cluster_.Wait(Seconds(18));
    cluster_.ReplaceOperator();
    for (nlohmann::json& object : StoredObjects()) cluster_.server().Restore(std::move(object));
    pods_ = cluster_.AwaitPods("nlp/running", 2);
    cluster_.Wait(Seconds(30));
  }
};

TEST(StoredStatusTest, OpensWholeAndOnlyALaterFormatIsLeftAlone) {
  int jobs = 0;
  for (nlohmann::json& object : StoredObjects()) {
    if (object["kind"] != "TrainJob") continue;
    ++jobs;
    const api::TrainJob job = api::DecodeTrainJob(object);
    EXPECT_TRUE(job.errors.empty() && !job.unreadable_status) << job.meta.name;
    nlohmann::json written = nlohmann::json::parse(api::EncodeStatusUpdate(job.meta, job.status))["status"];
    if (job.meta.name == "out-of-stock") {
      nlohmann::json& cool_down = object["status"]["internal"]["coolDowns"][0];
      cool_down.erase("outOfStock");
      cool_down["stockOut"]["until"] = cool_down["until"];
    }
    EXPECT_EQ(written, object["status"]);
    object["status"]["internal"]["version"] = api::kInternalVersion + 1;
    EXPECT_TRUE(api::DecodeTrainJob(object).unreadable_status);
  }
  EXPECT_EQ(jobs, 10);
}

TEST_F(StoredDataTest, RunningJobKeepsItsPodsAndThenRestartsAndFinishes) {
  cluster_.Wait(kHoldAfter);
  EXPECT_TRUE(PodsAreUntouched());
  EXPECT_EQ(StatusOfReservation("nlp")["used"].number(), 16);
  cluster_.Exit(pods_[0], 1);
  cluster_.Await("nlp/running", "attempt", "2");
  cluster_.Await("nlp/running", "phase", "Running");
  EXPECT_EQ(cluster_.Status("nlp/running", "placement.reservation"), "nlp");
  Finish("nlp/running");
  EXPECT_EQ(StateOf("nlp/running"), "Complete/AllJobsCompleted");
}

TEST_F(StoredDataTest, JobsInEveryOtherStageCarryOn) {
  const auto progress = [&](const std::string& job) { return StateOf(job) + " " + cluster_.Status(job, "attempt"); };
  EXPECT_EQ(progress("a/starting"), "Running 1");
  EXPECT_EQ(progress("a/stopping"), "Running 2");
  EXPECT_EQ(progress("a/evicting"), "Running 1");
  EXPECT_EQ(progress("a/evicted"), "Queued/InsufficientCapacity 1");
  EXPECT_EQ(progress("a/out-of-stock"), "Queued/OutOfStock 1");
  EXPECT_EQ(progress("a/complete"), "Complete/AllJobsCompleted 1");
  EXPECT_EQ(progress("a/failed"), "Failed/ReachedMaxRestarts 1");
  cluster_.Edit("a/suspended", "suspend: false");
  cluster_.Await("a/suspended", "phase", "Running");
  for (const char* job : {"a/starting", "a/stopping", "a/evicting"}) Finish(job);
  cluster_.Await("a/queued", "phase", "Running");
  cluster_.Await("a/out-of-stock", "reason", "WaitingForNodes");
}

}  // namespace
}  // namespace shunter::faults
