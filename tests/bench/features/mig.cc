// A stream of requests for MIG slices on GPUs that are cut on demand. One that does not fit at once is turned away.
#include "mig.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

#include "api/codec/codec.h"
#include "devices/dra/selector.h"
#include "features.h"
#include "sim/node.h"
#include "simulator/simulator.h"
#include "simulator/trace/replay.h"

namespace shunter::bench {
namespace {

// On average the requests that overlap in time ask for `load` of the GPUs' compute units.
std::vector<MigRequest> DrawRequests(int gpus, double load) {
  constexpr size_t kRequests = 5000;
  constexpr auto kProfiles = std::to_array<const char*>(
      {"1g.10gb", "1g.10gb", "1g.20gb", "2g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb"});
  constexpr double kMeanShare = 21.0 / 8 / 7;
  const auto longest = static_cast<size_t>(2 * load * gpus / kMeanShare);
  std::mt19937 random(1);
  std::vector<MigRequest> requests;
  for (size_t index = 0; index < kRequests; ++index) {
    const char* profile = kProfiles.at(random() % kProfiles.size());
    requests.push_back({profile, index + 1 + (random() % longest)});
  }
  return requests;
}

std::vector<api::ResourceSlice> SlicesOf(const std::vector<sim::Node>& nodes) {
  std::vector<api::ResourceSlice> slices;
  for (const sim::Node& node : nodes) {
    for (const sim::Value& slice : node.slices()) slices.push_back(api::DecodeResourceSlice(slice.json()).value());
  }
  return slices;
}

// Takes the first device whose counters are free, always in the same order of nodes and GPUs.
std::vector<bool> UnderOrderedFirstFit(const std::vector<sim::Node>& nodes, const std::vector<MigRequest>& requests) {
  std::vector<api::ResourceSlice> slices = SlicesOf(nodes);
  std::multimap<size_t, std::pair<api::Resources*, const api::SliceDevice*>> held;
  const auto serve = [&](const MigRequest& request) {
    for (api::ResourceSlice& slice : slices) {
      for (const api::SliceDevice& device : slice.devices) {
        api::Resources& free = slice.counter_sets.at(device.counter_set);
        if (devices::ResourceOf(*device.traits) != "nvidia.com/mig-" + request.profile ||
            std::ranges::any_of(device.counters, [&](const auto& need) { return free.Get(need.name) < need.amount; }))
          continue;
        free.Add(device.counters, -1);
        held.emplace(request.until, std::pair(&free, &device));
        return true;
      }
    }
    return false;
  };
  std::vector<bool> served;
  for (const MigRequest& request : requests) {
    for (; !held.empty() && held.begin()->first <= served.size(); held.erase(held.begin()))
      held.begin()->second.first->Add(held.begin()->second.second->counters);
    served.push_back(serve(request));
  }
  return served;
}

std::vector<bool> UnderShunter(const std::vector<sim::Node>& nodes, const std::vector<MigRequest>& requests) {
  const engine::Settings settings{.paced = false};
  engine::Observer nobody;
  simulator::Simulator cluster(settings, nobody, Time());
  cluster.Apply(simulator::PlainRuntime());
  for (const sim::Value& one : sim::DeviceClasses()) cluster.Apply(api::DecodeDeviceClass(one.json()));
  for (const sim::Node& node : nodes) cluster.Apply(api::DecodeNode(node.Manifest().json()));
  for (const api::ResourceSlice& slice : SlicesOf(nodes)) cluster.Apply(slice);
  std::multimap<size_t, std::string> ends;
  std::vector<bool> served;
  for (const MigRequest& request : requests) {
    for (; !ends.empty() && ends.begin()->first <= served.size(); ends.erase(ends.begin()))
      cluster.DeleteJob(ends.begin()->second);
    cluster.Run();
    api::TrainJob job{.meta = {.name = fmt::format("j{}", served.size()), .ns = "default"}};
    job.spec.placement.accelerators = {{.mig = request.profile}};
    cluster.Apply(job);
    cluster.Run();
    served.push_back(cluster.store().jobs.at(job.meta.Key()).status.phase == api::Phase::kRunning);
    served.back() ? void(ends.emplace(request.until, job.meta.Key())) : cluster.DeleteJob(job.meta.Key());
  }
  return served;
}

// As a table's cell: of the requests, and of the compute units that they ask for.
std::string SharesServed(const std::vector<MigRequest>& requests, const std::vector<bool>& served) {
  double units = 0;
  double units_served = 0;
  for (size_t index = 0; index < requests.size(); ++index) {
    units += std::stoi(requests[index].profile);
    units_served += served[index] ? std::stoi(requests[index].profile) : 0;
  }
  return fmt::format("{:.1f}% ({:.1f}%)",
                     100 * static_cast<double>(std::ranges::count(served, true)) / static_cast<double>(served.size()),
                     100 * units_served / units);
}

}  // namespace

Finding MeasureMig(const std::filesystem::path& /*folder*/) {
  Finding finding{"| H100s | Load | kube-scheduler | Ordered first fit | Shunter |\n|---|---|---|---|---|\n"};
  for (const int count : {1, 4}) {
    std::vector<sim::Node> nodes;
    nodes.reserve(count);
    for (int index = 0; index < count; ++index)
      nodes.push_back(sim::Node(fmt::format("n{}", index)).Gpus("h100").MigOnDemand());
    for (const double load : {0.7, 0.9}) {
      const std::vector<MigRequest> requests = DrawRequests(8 * count, load);
      const std::vector<bool> theirs = UnderScheduler(nodes, requests);
      const std::vector<bool> ours = UnderShunter(nodes, requests);
      finding.table +=
          fmt::format("| {} | {:.0f}% | {} | {} | {} |\n", 8 * count, 100 * load, SharesServed(requests, theirs),
                      SharesServed(requests, UnderOrderedFirstFit(nodes, requests)), SharesServed(requests, ours));
      finding.gains = finding.gains && std::ranges::count(ours, true) > std::ranges::count(theirs, true);
    }
  }
  return finding;
}

}  // namespace shunter::bench
