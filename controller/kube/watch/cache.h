#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kube/watch/cache_core.h"

namespace shunter::kube {

// A live copy of one collection, as small structs. Use it on the loop thread only. It may lag behind the server, and
// nothing is ordered between two caches. The client and the loop must outlive it; destroying it ends its watch at once.
template <typename T>
class Cache {
 public:
  using Ptr = std::shared_ptr<const T>;

  struct Options {
    ReflectorOptions source;
    KeyBy key_by = KeyBy::kName;
    // Runs on the cache's own thread. An object for which it gives nothing counts as absent.
    std::function<std::optional<T>(const nlohmann::json&)> decode;
    // Optional. Runs on the loop thread, once the store holds the change. `old` is null for a new object. For one that
    // is gone, `now` is null and `final_state` is what its DELETED event held, or else `old`. An object that was
    // replaced under its name gives a deletion and then an addition.
    std::function<void(const Ptr& old, const Ptr& now, const Ptr& final_state)> on_change;
    // Optional. Runs on the loop thread for each list that fails. The cache keeps trying.
    std::function<void(const Response&)> on_failure;
  };

  Cache(Client& client, EventLoop& loop, const Options& options)
      : core_(client, loop, options.source, options.key_by, EraseType(options)) {}

  // Begins to list and watch. Call it once.
  void Start() { core_.Start(); }

  // True once on_change has been told of the whole first list.
  bool synced() const { return core_.synced(); }

  // Null if absent.
  Ptr Find(const std::string& key) const {
    const auto found = core_.store().find(key);
    return found == core_.store().end() ? nullptr : Cast(found->second.object);
  }

  size_t size() const { return core_.store().size(); }
  // In no particular order.
  std::vector<Ptr> List() const {
    std::vector<Ptr> objects;
    for (const auto& [key, entry] : core_.store()) objects.push_back(Cast(entry.object));
    return objects;
  }

 private:
  using Object = CacheCore::Object;

  static Ptr Cast(const Object& object) { return std::static_pointer_cast<const T>(object); }

  static CacheCore::Hooks EraseType(const Options& options) {
    const auto decode = [typed = options.decode](const nlohmann::json& object) -> Object {
      std::optional<T> value = typed(object);
      return value ? std::make_shared<const T>(std::move(*value)) : nullptr;
    };
    const auto on_change = [typed = options.on_change](const Object& old, const Object& now, const Object& last) {
      if (typed) typed(Cast(old), Cast(now), Cast(last));
    };
    return {.decode = decode, .on_change = on_change, .on_failure = options.on_failure};
  }

  CacheCore core_;
};

}  // namespace shunter::kube
