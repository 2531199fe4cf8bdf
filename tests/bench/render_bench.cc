// A gang's pods, rendered and encoded one at a time, as the operator sends them.
#include <benchmark/benchmark.h>

#include "api/codec/codec.h"
#include "render/frameworks/mpi.h"
#include "render/objects.h"

namespace shunter::render {
namespace {

constexpr const char* kTorch = R"({"mlPolicy": {"torch": {}}, "template": {"spec": {"replicatedJobs": [
  {"name": "node", "template": {"spec": {"template": {"spec": {"containers": [{"name": "node", "image": "train"}]}}}}}]}}})";

constexpr const char* kMpi =
    R"({"mlPolicy": {"mpi": {"runLauncherAsNode": true}}, "template": {"spec": {"replicatedJobs": [
  {"name": "node", "template": {"spec": {"template": {"spec": {"containers": [{"name": "node", "image": "mpi"}]}}}}},
  {"name": "launcher", "template": {"spec": {"template": {"spec": {"containers": [{"name": "node", "image": "mpi"}]}}}}}]}}})";

void RenderGang(benchmark::State& state, const char* runtime_spec) {
  const auto workers = static_cast<int>(state.range(0));
  const devices::Catalogue catalogue = devices::Catalogue::BuiltIn();
  const api::Runtime runtime = api::ThawRuntime({runtime_spec}).value();
  api::TrainJob job{.meta = {.name = "train", .ns = "lab", .uid = "uid"}};
  job.spec.placement.accelerators.push_back({.type = "h100", .count = 8, .num_nodes = workers});

  while (state.KeepRunning()) {
    const Workload workload = ResolveWorkload(job, runtime, catalogue).value();
    const Choice& choice = workload.choices.front();
    Seat seat{.access = AssumedAccess(*choice.devices, catalogue), .pinned_node = "node"};
    size_t bytes = workload.framework == Framework::kMpi ? api::Encode(RenderHostfile(workload, choice)).size() : 0;
    for (; seat.pod.rank < workers; ++seat.pod.rank) bytes += api::Encode(RenderWorker(workload, choice, seat)).size();
    benchmark::DoNotOptimize(bytes);
  }
  state.SetItemsProcessed(static_cast<int64_t>(state.iterations()) * workers);
}

BENCHMARK_CAPTURE(RenderGang, torch, kTorch)->Arg(400)->Arg(4096)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(RenderGang, mpi, kMpi)->Arg(400)->Arg(4096)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace shunter::render
