#include "network.h"

#include <fmt/core.h>

namespace shunter::faults {
namespace {

constexpr Duration kLatency{4};

std::string EventLine(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

kube::Response Broken() { return kube::NoAnswer(kube::Failure::kBroken, "the connection broke"); }

}  // namespace

Network::Network(Timeline& timeline, ApiServer& server, Saboteur& saboteur, std::function<void()> after_chore)
    : timeline_(timeline), server_(server), saboteur_(saboteur), after_chore_(std::move(after_chore)) {
  server.Observe([this](const ApiServer::Change& change) {
    for (auto& [key, watch] : watches_) {
      if (watch.plural == change.plural) ResumeIfDue(watch);
    }
  });
}

void Network::TakeChore(kube::Chore chore) {
  timeline_.After(timeline_.UpTo(kLatency), [this, chore = std::move(chore)] { RunChore(chore); });
}

void Network::RunChore(const kube::Chore& chore) {
  if (severed_) return;
  const std::optional<Duration> wait = chore();
  after_chore_();
  if (!wait) return;
  if (*wait > Duration::zero()) return timeline_.After(*wait, [this, chore] { RunChore(chore); });
  last_followed_->resume = chore;
  ResumeIfDue(*last_followed_);
}

void Network::ResumeIfDue(Watch& watch) {
  if (severed_ || !watch.resume) return;
  if (const auto due = NextEvent(watch)) {
    timeline_.At(*due, [this, chore = std::exchange(watch.resume, nullptr)] { TakeChore(chore); });
  }
}

std::optional<Instant> Network::NextEvent(const Watch& watch) {
  for (const ApiServer::Change& change : std::span(server_.changes()).subspan(watch.version)) {
    if (change.plural == watch.plural && IsSelected(change.object, watch.query)) {
      return saboteur_.WhenShown(change);
    }
  }
  return std::nullopt;
}

kube::Response Network::RoundTrip(const kube::Request& request, Instant /*deadline*/, const std::stop_token& /*stop*/,
                                  const kube::BodyReader& reader) {
  if (severed_) return Broken();
  const Address address = Address::OfPath(request.path);
  const bool follows = request.method == "GET" && address.name.empty() && address.ns.empty();
  if (follows) {
    last_followed_ = &watches_[address.plural + "?" + Parameter(request.query, "fieldSelector")];
    if (Parameter(request.query, "watch") == "true") return Stream(*last_followed_, request.query, reader);
    *last_followed_ = {.plural = address.plural, .query = request.query, .version = server_.changes().size()};
  }
  kube::Response response = follows ? server_.Serve(request) : Call(request);
  if (response.ok() && reader("")) reader(std::exchange(response.body, ""));
  return response;
}

kube::Response Network::Call(const kube::Request& request) {
  const auto serve = [&] { return server_.Serve(request); };
  kube::Response response = request.method == "GET" ? serve() : saboteur_.Write(serve);
  timeline_.Trace([&] { return fmt::format("operator: {} {} -> {}", request.method, request.path, response.code); });
  timeline_.RunFor(timeline_.UpTo(kLatency));
  return response;
}

kube::Response Network::Stream(Watch& watch, const kube::Query& query, const kube::BodyReader& reader) {
  size_t& version = watch.version;
  version = std::stoul(Parameter(query, "resourceVersion"));
  reader("");
  for (; version < server_.changes().size(); ++version) {
    const ApiServer::Change& change = server_.changes()[version];
    if (change.plural != watch.plural || !IsSelected(change.object, query)) continue;
    if (saboteur_.WhenShown(change) > timeline_.now()) break;
    const std::optional<Kind> fault = saboteur_.OnEvent(change);
    const std::string line = fault == Kind::kWatchGone ? EventLine("ERROR", Refusal(410, "Expired").body)
                                                       : EventLine(change.type, change.object.text());
    const std::string_view text = line;
    reader(text.substr(0, text.size() / 2));
    if (fault == Kind::kWatchCut) return Broken();
    if (!reader(text.substr(text.size() / 2))) return {.code = 200};
    timeline_.Trace([&] { return fmt::format("operator: sees version {}", change.version); });
  }
  reader(EventLine("BOOKMARK", fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}}}})", version)));
  return {.code = 200};
}

}  // namespace shunter::faults
