#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <stop_token>
#include <string>
#include <thread>
#include <unordered_map>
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

// Cache<T> with the type erased; cache.h states the contract.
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

}  // namespace shunter::kube
