// Slices, claims, their templates and device classes.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/codec/codec.h"
#include "api/codec/mappings.h"

namespace shunter::api {
namespace {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;

struct AttributeValue {
  std::string text;
};

void Map(Fields& field, AttributeValue& value) {
  field("string", value.text);
  field("version", value.text);
}

struct CounterValue {
  Quantity value;
};

void Map(Fields& field, CounterValue& counter) { field("value", counter.value); }

struct CounterSet {
  std::string name;
  ByName<CounterValue> counters;

  Resources Amounts() const {
    Resources amounts;
    for (const auto& [counter, amount] : counters) amounts.Add(counter, amount.value.RoundedUp());
    return amounts;
  }
};

void Map(Fields& field, CounterSet& set) {
  field("name", set.name);
  field("counterSet", set.name);
  field("counters", set.counters);
}

struct PublishedDevice {
  std::string name;
  ByName<AttributeValue> attributes;
  ByName<CounterValue> capacity;
  std::vector<CounterSet> consumes;
  std::vector<Taint> taints;
};

void Map(Fields& field, PublishedDevice& device) {
  field("name", device.name);
  field("attributes", device.attributes);
  field("capacity", device.capacity);
  field("consumesCounters", device.consumes);
  field("taints", device.taints);
}

// A name may be written with the driver's domain, or without.
template <typename T>
const T* FindNamed(const ByName<T>& values, std::string_view driver, std::string_view name) {
  auto found = values.find(name);
  if (found == values.end()) found = values.find(KeyOf(driver, name));
  return found == values.end() ? nullptr : &found->second;
}

DeviceTraits TraitsOf(const PublishedDevice& device, const std::string& driver) {
  DeviceTraits traits{driver};
  for (const std::string_view name : kKeptAttributes) {
    if (const auto* value = FindNamed(device.attributes, driver, name)) traits.attributes.emplace(name, value->text);
  }
  for (const std::string_view name : kKeptCapacities) {
    if (const auto* amount = FindNamed(device.capacity, driver, name)) traits.capacity.emplace(name, amount->value);
  }
  return traits;
}

struct AllocatedDevice {
  std::string driver;
  std::string pool;
  std::string device;
  bool admin_access = false;
};

void Map(Fields& field, AllocatedDevice& result) {
  field("driver", result.driver);
  field("pool", result.pool);
  field("device", result.device);
  field("adminAccess", result.admin_access);
}

struct CelSelector {
  std::string expression;
};

void Map(Fields& field, CelSelector& selector) { field.Within("cel", "expression", selector.expression); }

std::vector<std::string> ExpressionsOf(const std::vector<CelSelector>& selectors) {
  std::vector<std::string> expressions;
  std::ranges::transform(selectors, std::back_inserter(expressions), &CelSelector::expression);
  return expressions;
}

// The members of `exactly`, and of an alternative.
struct ExactRequest {
  std::string name;
  std::string device_class;
  std::vector<CelSelector> selectors;
  int count = 1;
  std::string mode;
  bool admin_access = false;
  Opaque tolerations;
  Opaque capacity;
};

void Map(Fields& field, ExactRequest& request) {
  field("name", request.name);
  field("deviceClassName", request.device_class);
  field("selectors", request.selectors);
  field("count", request.count);
  field("allocationMode", request.mode);
  field.Sparse("adminAccess", request.admin_access);
  field("tolerations", request.tolerations);
  field("capacity", request.capacity);
}

struct WrittenRequest {
  std::string name;
  std::optional<ExactRequest> exactly;
  std::vector<ExactRequest> first_available;
};

void Map(Fields& field, WrittenRequest& request) {
  field("name", request.name);
  field("exactly", request.exactly);
  field("firstAvailable", request.first_available);
}

struct ClaimSpec {
  std::vector<WrittenRequest> requests;
};

void Map(Fields& field, ClaimSpec& spec) { field.Within("devices", "requests", spec.requests); }

struct DomainSpec {
  LocalReference claim_template;
};

void Map(Fields& field, DomainSpec& spec) {
  // Deprecated and still required. Zero lets each pod start once its own node is ready.
  field.Output("numNodes", 0);
  field.Within("channel", "resourceClaimTemplate", spec.claim_template);
}

bool IsKnownDriver(std::string_view driver) {
  return driver == kNvidiaDriver || driver == kAmdDriver || driver == kComputeDomainDriver;
}

}  // namespace

std::optional<ResourceSlice> DecodeResourceSlice(const nlohmann::json& object) {
  const auto driver = At<std::string>(object, "spec", "driver");
  ResourceSlice slice{.name = At<std::string>(object, "metadata", "name"),
                      .node = At<std::string>(object, "spec", "nodeName"),
                      .pool = KeyOf(driver, At<std::string>(object, "spec", "pool", "name")),
                      .generation = At<int64_t>(object, "spec", "pool", "generation"),
                      .slice_count = At<int64_t>(object, "spec", "pool", "resourceSliceCount")};
  if (slice.node.empty() || !IsKnownDriver(driver)) return std::nullopt;
  for (const CounterSet& set : At<std::vector<CounterSet>>(object, "spec", "sharedCounters"))
    slice.counter_sets[set.name] = set.Amounts();
  const auto devices = At<std::vector<PublishedDevice>>(object, "spec", "devices");
  slice.devices.reserve(devices.size());
  for (const PublishedDevice& published : devices) {
    DeviceTraits traits = TraitsOf(published, driver);
    const auto like = std::ranges::find_if(slice.devices, [&](const auto& other) { return *other.traits == traits; });
    SliceDevice device{
        published.name,
        like != slice.devices.end() ? like->traits : std::make_shared<const DeviceTraits>(std::move(traits)),
        std::ranges::any_of(published.taints, [](const Taint& taint) {
          return taint.effect == "NoSchedule" || taint.effect == "NoExecute";
        })};
    if (!published.consumes.empty()) {
      if (const auto* parent = FindNamed(published.attributes, driver, "parentUUID")) device.parent_uuid = parent->text;
      device.counter_set = published.consumes.front().name;
      device.counters = published.consumes.front().Amounts();
    }
    slice.devices.push_back(std::move(device));
  }
  return slice;
}

std::optional<ResourceClaim> DecodeResourceClaim(const nlohmann::json& object) {
  const ObjectMeta meta = DecodeMeta(object);
  const auto pod = std::ranges::find(meta.owners, "Pod", &OwnerReference::kind);
  ResourceClaim claim{meta.Key(), pod != meta.owners.end() ? pod->uid : ""};
  for (const AllocatedDevice& result :
       At<std::vector<AllocatedDevice>>(object, "status", "allocation", "devices", "results")) {
    if (!result.admin_access && IsKnownDriver(result.driver))
      claim.devices.emplace_back(KeyOf(result.driver, result.pool), result.device);
  }
  return claim.devices.empty() ? std::nullopt : std::optional(std::move(claim));
}

DeviceClass DecodeDeviceClass(const nlohmann::json& object) {
  return {At<std::string>(object, "metadata", "name"),
          ExpressionsOf(At<std::vector<CelSelector>>(object, "spec", "selectors"))};
}

ClaimTemplate DecodeClaimTemplate(const nlohmann::json& object) {
  ClaimTemplate result{DecodeMeta(object).Key()};
  const bool constrained = !At<Opaque>(object, "spec", "spec", "devices", "constraints").json.empty();
  for (const WrittenRequest& written : At<ClaimSpec>(object, "spec", "spec").requests) {
    const ExactRequest exact =
        written.first_available.empty() ? written.exactly.value_or(ExactRequest()) : written.first_available.front();
    ClaimRequest request{written.name, exact.device_class, ExpressionsOf(exact.selectors), exact.count};
    if (constrained) request.unusual = "constraints";
    if (!exact.tolerations.json.empty()) request.unusual = "tolerations";
    if (!exact.capacity.json.empty()) request.unusual = "capacity";
    if (exact.admin_access) request.unusual = "adminAccess";
    if (exact.mode == "All") request.unusual = "allocationMode";
    if (!written.first_available.empty()) request.unusual = "firstAvailable";
    const auto differs = [&](const ExactRequest& other) { return other.count != exact.count; };
    if (exact.mode == "All" || std::ranges::any_of(written.first_available, differs)) request.count = 0;
    result.requests.push_back(std::move(request));
  }
  return result;
}

std::string Encode(const OwnClaimTemplate& claim_template) {
  WrittenRequest request{"devices"};
  for (const ClaimRequest& alternative : claim_template.alternatives) {
    ExactRequest& exact = request.first_available.emplace_back(alternative.name, alternative.device_class);
    exact.count = alternative.count;
    for (const std::string& expression : alternative.selectors) exact.selectors.push_back({expression});
  }
  if (request.first_available.size() == 1) {
    request.exactly = std::exchange(request.first_available, {}).front();
    request.exactly->name.clear();
  }
  return Write(Envelope<ByName<ClaimSpec>, Skipped>{
      std::string(kDraApiVersion), "ResourceClaimTemplate", claim_template.meta, {{"spec", {{request}}}}});
}

std::string Encode(const ComputeDomain& domain) {
  return Write(
      Envelope<DomainSpec, Skipped>{"resource.nvidia.com/v1beta1", "ComputeDomain", domain.meta, {{domain.meta.name}}});
}

}  // namespace shunter::api
