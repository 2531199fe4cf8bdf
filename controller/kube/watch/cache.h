#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "kube/client.h"
#include "kube/event_loop.h"
#include "kube/watch/reflector.h"

namespace shunter::kube {

enum class KeyBy : uint8_t {
  kName,  // "namespace/name", or "name" for a cluster-scoped object.
  kUid,
};

// Cache<T>, below, with the type erased.
class CacheCore : private Reflector::Sink {
 public:
  using Object = std::shared_ptr<const void>;
  struct Entry {
    Object object;
    // Hashes, to keep an entry small.
    size_t uid = 0;
    size_t version = 0;
  };
  using Store = std::unordered_map<std::string, Entry>;
  struct Hooks {
    std::function<Object(const nlohmann::json&)> decode;
    std::function<void(const Object& old, const Object& now, const Object& final_state)> on_change;
    std::function<void(const Response&)> on_failure;
  };

  // The watch pauses while this many updates wait for the loop.
  static constexpr size_t kMaxPending = 512;

  CacheCore(Client& client, EventLoop& loop, ReflectorOptions source, KeyBy key_by, Hooks hooks);

  void Start();
  bool synced() const { return synced_; }
  const Store& store() const { return store_; }

 private:
  struct Event {
    std::string key;
    Entry entry;
    bool deleted = false;
  };
  // A watch event, a whole list or a failed one.
  using Update = std::variant<Event, Store, Response>;

  // On the reflector's thread.
  void OnListed(const nlohmann::json& object) override;
  void OnListEnd(const Response& response) override;
  void OnEvent(const nlohmann::json& object, bool deleted) override;
  Event Decode(const nlohmann::json& object) const;
  void Publish(Update update);

  // On the loop thread.
  void Drain();
  void Apply(Event& event);
  void Apply(Store& listed);
  void Apply(const Response& failure) const;

  const Client& client_;
  EventLoop& loop_;
  const KeyBy key_by_;
  const Hooks hooks_;
  Lifetime lifetime_;

  // The loop thread's.
  Store store_;
  bool synced_ = false;

  // The reflector thread's.
  Reflector reflector_;
  Store listed_;
  std::stop_token stop_;

  std::mutex mutex_;  // Guards pending_.
  std::condition_variable_any drained_;
  std::vector<Update> pending_;

  std::jthread thread_;  // Last, so that it ends first.
};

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
