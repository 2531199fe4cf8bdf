#include "kube/watch/cache.h"

#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "kube/json.h"
#include "log/log.h"

namespace shunter::kube {
namespace {

std::string KeyOf(const nlohmann::json& metadata, KeyBy key_by) {
  if (key_by == KeyBy::kUid) return std::string(TextMember(metadata, "uid"));
  std::string key(TextMember(metadata, "namespace"));
  if (!key.empty()) key += '/';
  return key.append(TextMember(metadata, "name"));
}

}  // namespace

CacheCore::CacheCore(Client& client, EventLoop& loop, ReflectorOptions source, KeyBy key_by, Hooks hooks)
    : client_(client),
      loop_(loop),
      key_by_(key_by),
      hooks_(std::move(hooks)),
      reflector_(client, std::move(source), *this) {}

void CacheCore::Start() {
  if (const auto& take_chore = client_.options().take_chore) {
    return take_chore(lifetime_.Guard([this] { return std::optional(reflector_.Step({})); }));
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    stop_ = stop;
    reflector_.Run(stop);
  });
}

void CacheCore::OnListed(const nlohmann::json& object) {
  Event event = Decode(object);
  if (event.entry.object) listed_.insert_or_assign(std::move(event.key), std::move(event.entry));
}

void CacheCore::OnListEnd(const Response& response) {
  Store listed = std::exchange(listed_, {});
  Publish(response.ok() ? Update(std::move(listed)) : Update(response));
}

void CacheCore::OnEvent(const nlohmann::json& object, bool deleted) {
  Event event = Decode(object);
  event.deleted = deleted || !event.entry.object;
  Publish(std::move(event));
}

CacheCore::Event CacheCore::Decode(const nlohmann::json& object) const {
  const nlohmann::json& metadata = Member(object, "metadata");
  const std::hash<std::string_view> hash;
  Event event{
      .key = KeyOf(metadata, key_by_),
      .entry = {.uid = hash(TextMember(metadata, "uid")), .version = hash(TextMember(metadata, "resourceVersion"))}};
  try {
    event.entry.object = hooks_.decode(object);
  } catch (const nlohmann::json::exception& error) {
    // One user's odd object must not stop the process for everyone.
    log::Error("ignoring an object that cannot be read", {{"key", event.key}, {"error", error.what()}});
  }
  return event;
}

void CacheCore::Publish(Update update) {
  std::unique_lock lock(mutex_);
  // A whole list is large, so it waits for everything before it.
  const size_t limit = std::holds_alternative<Store>(update) ? 1 : kMaxPending;
  if (!drained_.wait(lock, stop_, [&] { return pending_.size() < limit; })) return;
  pending_.push_back(std::move(update));
  if (pending_.size() == 1) loop_.Post(lifetime_.Guard([this] { Drain(); }));
}

void CacheCore::Drain() {
  std::vector<Update> updates;
  {
    const std::lock_guard lock(mutex_);
    updates.swap(pending_);
  }
  drained_.notify_one();
  for (Update& update : updates) std::visit([this](auto& content) { Apply(content); }, update);
}

void CacheCore::Apply(Event& event) {
  Object old;
  if (const auto found = store_.find(event.key); found != store_.end()) {
    old = found->second.object;
    const bool replaced = found->second.uid != event.entry.uid;
    if (event.deleted || replaced) {
      store_.erase(found);
      hooks_.on_change(old, nullptr, replaced || !event.entry.object ? old : event.entry.object);
      old = nullptr;
    }
  }
  if (event.deleted) return;
  store_.insert_or_assign(std::move(event.key), event.entry);
  hooks_.on_change(old, event.entry.object, nullptr);
}

void CacheCore::Apply(Store& listed) {
  const Store before = std::exchange(store_, std::move(listed));
  std::vector<Object> gone;
  for (const auto& [key, old] : before) {
    const auto now = store_.find(key);
    if (now == store_.end() || now->second.uid != old.uid) {
      gone.push_back(old.object);
    } else if (now->second.version == old.version) {
      now->second.object = old.object;  // The owner may hold it, and would keep a second copy alive.
    }
  }
  for (const Object& old : gone) hooks_.on_change(old, nullptr, old);
  for (const auto& [key, now] : store_) {
    const auto found = before.find(key);
    const Object old = found != before.end() && found->second.uid == now.uid ? found->second.object : nullptr;
    if (old != now.object) hooks_.on_change(old, now.object, nullptr);
  }
  synced_ = true;
}

void CacheCore::Apply(const Response& failure) const {
  if (hooks_.on_failure) hooks_.on_failure(failure);
}

}  // namespace shunter::kube
