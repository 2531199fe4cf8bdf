#include "devices/dra/partitions.h"

#include <algorithm>

namespace shunter::devices {

// One GPU, as partitions are taken from it.
class Partitions::Cut {
 public:
  explicit Cut(const Gpu& gpu) : gpu_(&gpu), left_(gpu.counters), taken_(gpu.partitions.size()) {}

  const Gpu& gpu() const { return *gpu_; }
  void Take(size_t index) {
    taken_[index] = true;
    std::ranges::transform(left_, gpu_->partitions[index].counters, left_.begin(), std::minus());
  }
  // The one that the scheduler would choose. A claim may hold a device that is tainted.
  std::optional<size_t> FirstFit(std::string_view resource, bool or_held = false) const {
    for (size_t index = 0; index < taken_.size(); ++index) {
      const Partition& partition = gpu_->partitions[index];
      if (!taken_[index] && partition.resource == resource && (!partition.tainted || (or_held && partition.job)) &&
          std::ranges::equal(partition.counters, left_, std::less_equal()))
        return index;
    }
    return std::nullopt;
  }
  int64_t RoomFor(std::string_view resource, bool or_held = false) const {
    Cut cut = *this;
    int64_t count = 0;
    for (; const auto index = cut.FirstFit(resource, or_held); ++count) cut.Take(*index);
    return count;
  }
  // The mean share of its counters.
  double Left() const {
    double sum = 0;
    for (size_t i = 0; i < left_.size(); ++i)
      sum += static_cast<double>(left_[i]) / static_cast<double>(gpu_->counters[i]);
    return sum / static_cast<double>(left_.size());
  }

 private:
  const Gpu* gpu_;
  std::vector<int64_t> left_;
  std::vector<bool> taken_;
};

void Partitions::Add(const api::SliceDevice& device, const api::Resources& counters, const std::string& resource,
                     std::optional<std::string> job) {
  auto gpu = std::ranges::find(gpus_, device.counter_set, &Gpu::counter_set);
  if (gpu == gpus_.end()) {
    gpu = gpus_.insert(gpu, Gpu{device.counter_set});
    for (const auto& [name, amount] : counters) gpu->counters.push_back(amount);
  }
  if (gpu->uuid.empty()) gpu->uuid = device.parent_uuid;
  Partition partition{.resource = resource, .tainted = device.tainted, .job = std::move(job)};
  for (const auto& [name, amount] : counters) partition.counters.push_back(device.counters.Get(name));
  gpu->partitions.push_back(std::move(partition));
  capacity_.Add(resource, 1);
}

api::Resources Partitions::WhenEmpty() const {
  api::Resources amounts;
  for (const Gpu& gpu : gpus_) {
    for (const auto& [resource, count] : capacity_) amounts.Add(resource, Cut(gpu).RoomFor(resource, /*or_held=*/true));
  }
  return amounts;
}

api::Resources Partitions::Room(const api::Resources& committed, const Gone& gone) const {
  std::vector<Cut> cuts(gpus_.begin(), gpus_.end());
  api::Resources pending = committed;
  for (Cut& cut : cuts) {
    for (size_t index = 0; const Partition& partition : cut.gpu().partitions) {
      if (partition.job && !gone(*partition.job)) {
        cut.Take(index);
        pending.Add(partition.resource, -1);
      }
      ++index;
    }
  }
  api::Resources room;
  for (const auto& [resource, places] : capacity_) {
    // The caller has given these back, and their claims are about to be freed.
    const int64_t freed = std::max<int64_t>(0, -pending.Get(resource));
    api::Resources wanted = pending;
    wanted.Add(resource, freed);
    int64_t more = -wanted.Get(resource);
    for (const Cut& cut : cuts) more += cut.RoomFor(resource);
    const auto is_rival = [&](const auto& other) { return other.name != resource && pending.Get(other.name) > 0; };
    if (std::ranges::any_of(capacity_, is_rival)) {
      for (wanted.Add(resource, more); more > 0 && !FitInEitherOrder(cuts, wanted); --more) wanted.Add(resource, -1);
    }
    room.Add(resource, freed + std::max<int64_t>(more, 0));
  }
  return room;
}

// The scheduler takes pods as they come, and a small partition may take the only place of a large one.
bool Partitions::FitInEitherOrder(const std::vector<Cut>& before, const api::Resources& wanted) const {
  std::vector<api::Resources::Entry> order(capacity_.begin(), capacity_.end());
  std::ranges::stable_sort(order, {}, &api::Resources::Entry::amount);
  for (int turn = 0; turn < 2; ++turn, std::ranges::reverse(order)) {
    std::vector<Cut> cuts = before;
    for (const auto& [resource, places] : order) {
      for (int64_t count = 0; count < wanted.Get(resource); ++count) {
        const auto fullest = std::ranges::min_element(
            cuts, {}, [&](const Cut& cut) { return std::pair(!cut.FirstFit(resource), cut.Left()); });
        const auto index = fullest->FirstFit(resource);
        if (!index) return false;
        fullest->Take(*index);
      }
    }
  }
  return true;
}

std::vector<std::string> Partitions::GpusWithRoom(std::string_view resource, bool only_cut) const {
  std::multimap<double, std::string> by_left;
  for (const Gpu& gpu : gpus_) {
    Cut cut(gpu);
    for (size_t index = 0; index < gpu.partitions.size(); ++index) {
      if (gpu.partitions[index].job) cut.Take(index);
    }
    if ((!only_cut || cut.Left() < 1) && cut.FirstFit(resource) && !gpu.uuid.empty())
      by_left.emplace(cut.Left(), gpu.uuid);
  }
  std::vector<std::string> uuids;
  for (auto& [left, uuid] : by_left) uuids.push_back(std::move(uuid));
  return uuids;
}

}  // namespace shunter::devices
