// GPUs that are cut on demand. Their partitions overlap, and only the counters that they share tell what fits.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/dra.h"

namespace shunter::devices {

// One node's.
class Partitions {
 public:
  // Whether to take a job's partitions as free. Other people's claims have no job.
  using Gone = std::function<bool(std::string_view job)>;

  // In the order in which the scheduler tries them. `job` is set if a claim holds the device.
  void Add(const api::SliceDevice& device, const api::Resources& counters, const std::string& resource,
           std::optional<std::string> job);

  bool empty() const { return gpus_.empty(); }
  bool Has(std::string_view resource) const { return capacity_.Get(resource) > 0; }
  // How many of each resource would fit if no other were in use.
  api::Resources WhenEmpty() const;
  // How many more of each fit beside the `committed` ones, some of which no claim holds yet.
  api::Resources Room(const api::Resources& committed, const Gone& gone) const;
  // The UUIDs of the GPUs that have room for one, the fullest first. With `only_cut`, of those that are in use.
  std::vector<std::string> GpusWithRoom(std::string_view resource, bool only_cut = false) const;

 private:
  struct Partition {
    std::string resource;
    std::vector<int64_t> counters;  // In the order of its GPU's.
    bool tainted = false;
    std::optional<std::string> job;
  };
  struct Gpu {
    std::string counter_set;
    std::string uuid;
    std::vector<int64_t> counters;
    std::vector<Partition> partitions;
  };
  class Cut;

  bool FitInEitherOrder(const std::vector<Cut>& before, const api::Resources& wanted) const;

  std::vector<Gpu> gpus_;
  api::Resources capacity_;  // How many partitions each resource has.
};

}  // namespace shunter::devices
