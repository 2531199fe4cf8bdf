#pragma once

#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "placement/cache/totals.h"
#include "sim/node.h"
#include "timed_fixture.h"

namespace shunter::test {

class DraFixture : public TimedFixture {
 protected:
  DraFixture() {
    cluster.faults.use_grace = false;
    for (const sim::Value& one : sim::DeviceClasses()) cluster.Apply(api::DecodeDeviceClass(one.json()));
  }

  void Add(const sim::Node& node) {
    cluster.Apply(api::DecodeNode(node.Manifest().json()));
    for (const sim::Value& slice : node.slices()) cluster.Apply(api::DecodeResourceSlice(slice.json()).value());
  }
  // The names of the devices that the job's claims hold.
  std::set<std::string> DevicesOf(const std::string& job) const {
    std::set<std::string> names;
    for (const lifecycle::WorkerPtr& pod : cluster.PodsOf(job)) {
      for (const auto& [pool, name] : cluster.store().resource_claims.at(api::KeyOf(pod->ns, pod->uid)).devices)
        names.insert(name);
    }
    return names;
  }
  placement::Totals TotalsOf(const std::string& accelerator) const {
    return placement::TotalsByFlavor(cluster.state().cache, cluster.now()).at({"h100", accelerator});
  }
  static std::string Slice(const std::string& profile, const std::string& more = "") {
    return fmt::format("placement: {{accelerators: [{{mig: {}}}], {}}}", profile, more);
  }
};

}  // namespace shunter::test
