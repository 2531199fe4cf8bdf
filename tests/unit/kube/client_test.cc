// Calls, lists and caches, against a fake transport.

#include "kube/client.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "kube/json.h"
#include "kube/watch/cache.h"
#include "kube/watch/splitters.h"
#include "support.h"

namespace shunter::kube {
namespace {

using Script = std::vector<Response>;
using Strings = std::vector<std::string>;

Resource Pods() { return {.version = "v1", .plural = "pods"}; }
Response Ok(std::string body = "{}") { return {.code = 200, .body = std::move(body)}; }
Response Refused() { return NoAnswer(Failure::kUnreachable, "refused"); }

Response Busy(int code) {
  Response response = Refusal(code, "Busy");
  response.retry_after = Seconds(0);
  return response;
}

std::string Pod(std::string_view name, int version, std::string_view uid = "") {
  return fmt::format(R"({{"metadata":{{"namespace":"n","name":"{}","uid":"{}","resourceVersion":"{}"}}}})", name,
                     uid.empty() ? name : uid, version);
}

Response Page(const Strings& items, int version, std::string_view next = "") {
  return Ok(fmt::format(R"({{"items":[{}],"metadata":{{"resourceVersion":"{}","continue":"{}"}}}})", Join(items, ","),
                        version, next));
}

std::string Line(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

// The last response, and the number of attempts.
std::pair<Response, size_t> Play(const std::string& method, Script script) {
  FakeServer server(std::move(script));
  Response response = Client(server.NewTransport(), {.log_outages = false}).Call({.method = method, .path = "/api"});
  return {response, server.requests().size()};
}

TEST(Resource, BuildsEscapedPaths) {
  const Resource jobs{.group = "a.dev", .version = "v1", .plural = "jobs"};
  EXPECT_EQ(Pods().CollectionPath(), "/api/v1/pods");
  EXPECT_EQ(jobs.ObjectPath("n", "../x?y", "status"), "/apis/a.dev/v1/namespaces/n/jobs/..%2Fx%3Fy/status");
  EXPECT_EQ(jobs.Name(), "jobs.a.dev");
}

TEST(Json, RefusesBadSyntaxAndDepth) {
  EXPECT_EQ(ParseJson("{\"a\":").error(), "not valid JSON at byte 6");
  EXPECT_FALSE(ParseJson("1e999"));
  EXPECT_EQ(ParseJson(std::string(100'000, '[') + std::string(100'000, ']')).error(), "JSON nested more than 200 deep");
  EXPECT_TRUE(ParseJson("\"\\\"" + std::string(1000, '[') + "\""));
}

TEST(Json, CutsWhatIsTooDeepOutOfAnObjectAndKeepsTheRest) {
  const auto nested = [](size_t depth, const std::string& core) {
    return std::string(depth, '[') + core + std::string(depth, ']');
  };
  EXPECT_EQ(DumpJson(ParseObject(R"({"a":)" + nested(100'000, "1") + R"(,"b":2})").value()),
            R"({"a":)" + nested(kMaxJsonDepth - 1, "null") + R"(,"b":2})");
}

TEST(Json, SkipsOnlyTheObjectsOwnManagedFields) {
  const auto parsed = [](std::string_view text) { return DumpJson(ParseObject(text).value()); };
  EXPECT_EQ(parsed(R"({"metadata":{"a":"\\","managedFields":[{"f":"]\""}]}})"), R"({"metadata":{"a":"\\"}})");
  EXPECT_EQ(parsed(R"({"object":{"metadata":{ "managedFields": [] , "a":1}}})"), R"({"object":{"metadata":{"a":1}}})");
  EXPECT_EQ(parsed(R"({"metadata":{"managedFields":[]}})"), R"({"metadata":{}})");
  const std::string others = R"({"metadata":{"a":{"managedFields":[]}},"spec":{"managedFields":[]}})";
  EXPECT_EQ(parsed(others), others);
}

TEST(Json, SkipsTheListsAndMapsThatAreNeverRead) {
  const auto parsed = [](std::string_view text) { return DumpJson(ParseObject(text, Strings{"env", "args"}).value()); };
  EXPECT_EQ(parsed(R"({"env":[{"env":[]}], "args" : [1],"a":[{"b":1,"env":[],"args":[]},{"env":[],"args":[]}]})"),
            R"({"a":[{"b":1},{}]})");
  EXPECT_EQ(parsed(R"({"a":1,"args":{"b":{"c":"}"}}})"), R"({"a":1})");
  const std::string others = R"({"a":["env",[1],"env",{}],"env":"prod"})";
  EXPECT_EQ(parsed(others), others);
}

TEST(Splitters, CutAListWhereverItsPiecesEnd) {
  const std::string list = R"({"a":[{"items":[{}]}],"items" : [{"b":"}\\"}, {"c":["\"]"]}],"z":{"y":[{}]}})";
  for (size_t cut = 0; cut < list.size(); ++cut) {
    Strings items;
    const auto keep = [&items](std::string_view item) { return !items.emplace_back(item).empty(); };
    ListSplitter splitter;
    ASSERT_TRUE(splitter.Feed(list.substr(0, cut), keep) && splitter.Feed(list.substr(cut), keep));
    ASSERT_EQ(items, (Strings{R"({"b":"}\\"})", R"({"c":["\"]"]})"}));
    ASSERT_EQ(splitter.envelope(), R"({"a":[{"items":[{}]}],"items" : [0, 0],"z":{"y":[{}]}})");
  }
}

TEST(Splitters, BoundTheSizeOfOneObject) {
  const std::string huge(kMaxObjectBytes + 1, ' ');
  EXPECT_FALSE(LineSplitter().Feed(huge, [](auto) { return true; }));
  EXPECT_FALSE(ListSplitter().Feed(R"({"items":[{)" + huge, [](auto) { return true; }));
}

TEST(Client, ReadsTheStatusOfAFailure) {
  const Response exists = Play("POST", {Refusal(409, "AlreadyExists")}).first;
  EXPECT_TRUE(exists.IsAlreadyExists() && !exists.IsConflict() && !exists.OutcomeUnknown());
  EXPECT_EQ(exists.message, "it is AlreadyExists");
  EXPECT_TRUE(Play("PUT", {Refusal(409, "Conflict")}).first.IsConflict());
  EXPECT_EQ(Play("GET", {{.code = 502, .body = "<p>\nBad gateway"}}).first.message, "HTTP 502: <p> Bad gateway");
}

TEST(Client, RepeatsAnyVerbOnRetryAfterAtMostTenTimes) {
  EXPECT_TRUE(Play("POST", {Busy(429), Busy(503), Ok()}).first.ok());
  EXPECT_EQ(Play("POST", Script(20, Busy(429))).second, 11);
  EXPECT_EQ(Play("GET", {Refusal(503, "Busy")}).second, 1);
  EXPECT_EQ(Play("GET", {Busy(403)}).second, 1);
}

TEST(Client, RepeatsNoWriteOnceItMayNotWrite) {
  FakeServer server(Script{Busy(429), Busy(429), Ok()});
  Client client(server.NewTransport(), {.may_write = [] { return false; }});
  EXPECT_TRUE(client.Call({.method = "POST", .path = "/api"}).IsThrottled());
  EXPECT_TRUE(client.Call({.path = "/api"}).ok());
}

TEST(Client, RepeatsOnlyAGetAfterABrokenConnection) {
  EXPECT_EQ(Play("GET", {FakeServer::CutAfter("par"), Ok("whole")}).first.body, "whole");
  const auto [response, attempts] = Play("DELETE", {NoAnswer(Failure::kBroken, "cut"), Ok()});
  EXPECT_TRUE(response.OutcomeUnknown());
  EXPECT_EQ(attempts, 1);
}

TEST(Client, AnUnknownOutcomeSurvivesALaterRefusedConnection) {
  EXPECT_TRUE(Play("POST", {Busy(504), Refused()}).first.OutcomeUnknown());
  EXPECT_FALSE(Play("POST", {Busy(429), Refused()}).first.OutcomeUnknown());
}

TEST(Client, NeverSendsACallWithAnEmptyName) {
  FakeServer server(Script{Ok()});
  Client client(server.NewTransport());
  for (const char* name : {"", ".", ".."}) {
    EXPECT_EQ(client.Call({.method = "DELETE", .path = Pods().ObjectPath("n", name)}).failure, Failure::kInvalid);
  }
  EXPECT_TRUE(server.requests().empty());
}

TEST(Client, TellsTheObserverOfEachAttempt) {
  FakeServer server(Script{Busy(429), Ok()});
  Strings seen;
  const auto observe = [&](std::string_view method, int code, auto) {
    seen.push_back(fmt::format("{} {}", method, code));
  };
  Client(server.NewTransport(), {.observer = observe}).Call({.method = "PUT", .path = "/api"});
  EXPECT_EQ(seen, (Strings{"PUT 429", "PUT 200"}));
}

TEST(Client, LogsAnOutageOnce) {
  FakeServer server(Script{Ok(), Refused(), Refused(), Refused(), Ok(), Ok()});
  Client client(server.NewTransport());
  testing::internal::CaptureStderr();
  for (int i = 0; i < 6; ++i) client.Call({.path = "/api"});
  const std::string log = testing::internal::GetCapturedStderr();
  const auto lines = Split(Trim(log), '\n');
  ASSERT_EQ(lines.size(), 2) << log;
  EXPECT_CONTAINS(lines[0], "does not answer");
  EXPECT_CONTAINS(lines[1], "answers again");
}

TEST(Client, ListsInPagesWithoutAResourceVersion) {
  FakeServer server(Script{Page({Pod("a", 1), Pod("b", 2)}, 9, "t1"), Page({}, 9, "t2"), Page({Pod("c", 3)}, 9)});
  std::string names;
  const auto read = [&](const auto& pod) { names += TextMember(Member(pod, "metadata"), "name"); };
  EXPECT_EQ(Client(server.NewTransport()).List(Pods(), "n", {.labels = "a=b"}, read).resource_version, "9");
  EXPECT_EQ(names, "abc");
  EXPECT_EQ(server.requests().at(0).Target(), "/api/v1/namespaces/n/pods?labelSelector=a%3Db&limit=500");
  EXPECT_EQ(server.requests().at(2).Target(), "/api/v1/namespaces/n/pods?labelSelector=a%3Db&limit=500&continue=t2");
}

TEST(Client, ATruncatedOrForeignListIsAFailure) {
  for (const char* body : {R"({"items":[{"a":1})", R"({"items":[{"a":}]})", "<html>", "{}"}) {
    FakeServer server(Script{Ok(body)});
    EXPECT_EQ(Client(server.NewTransport()).List(Pods(), "", {}, [](auto&) {}).response.message,
              "the list of pods is malformed");
  }
}

// A cache of "name@version" that keeps no pod at version 13, and notes everything that it is told.
class Follower {
 public:
  explicit Follower(Script script, KeyBy key_by = KeyBy::kName)
      : server_(std::move(script)),
        client_(server_.NewTransport(), {.log_outages = false}),
        cache_(client_, loop_, Options(key_by)) {
    cache_.Start();
  }

  // Plays `calls` calls to their end, and gives each as "list" or the version it watched from.
  Strings Play(size_t calls) {
    EXPECT_TRUE(RunUntil(loop_, [&] { return server_.requests().size() >= calls; }));
    RunUntil(loop_, [] { return true; });
    Strings played;
    for (const Request& request : server_.requests()) {
      played.push_back(Parameter(request, "watch") == "true" ? Parameter(request, "resourceVersion") : "list");
    }
    return played;
  }

  const FakeServer& server() const { return server_; }
  const Cache<std::string>& cache() const { return cache_; }
  const Strings& told() const { return told_; }
  size_t decoded() const { return decoded_; }

 private:
  Cache<std::string>::Options Options(KeyBy key_by) {
    const auto decode = [this](const nlohmann::json& pod) -> std::optional<std::string> {
      ++decoded_;
      const nlohmann::json& metadata = pod.at("metadata");
      if (TextMember(metadata, "resourceVersion") == "13") return std::nullopt;
      return metadata.at("name").get<std::string>() + "@" + metadata.at("resourceVersion").get<std::string>();
    };
    const auto on_change = [this, key_by](const auto& old, const auto& now, const auto& final_state) {
      if (now && key_by == KeyBy::kName) {
        EXPECT_EQ(cache_.Find("n/" + now->substr(0, 1)), now);
      }
      told_.push_back(fmt::format("{}>{}", old ? *old : "", now ? *now : "gone as " + *final_state));
    };
    return {.source = {.resource = Pods(), .first_backoff = Duration(1)},
            .key_by = key_by,
            .decode = decode,
            .on_change = on_change,
            .on_failure = [this](const Response& response) { told_.push_back(std::to_string(response.code)); }};
  }

  Strings told_;
  std::atomic<size_t> decoded_ = 0;
  FakeServer server_;
  EventLoop loop_;
  Client client_;
  Cache<std::string> cache_;
};

TEST(Cache, ListsThenWatchesAndResumesAfterACleanEnd) {
  Follower follower({Page({Pod("a", 1)}, 5),
                     Ok(Line("ADDED", Pod("b", 6)) + Line("MODIFIED", Pod("b", 7)) + Line("DELETED", Pod("a", 8)))});
  EXPECT_FALSE(follower.cache().synced());
  EXPECT_EQ(follower.Play(3), (Strings{"list", "5", "8"}));
  EXPECT_EQ(follower.told(), (Strings{">a@1", ">b@6", "b@6>b@7", "a@1>gone as a@8"}));
  EXPECT_TRUE(follower.cache().synced());
  Strings held;
  for (const auto& pod : follower.cache().List()) held.push_back(*pod);
  EXPECT_EQ(held, Strings{"b@7"});
}

TEST(Cache, AsksForBookmarksAndATimeoutAndWaitsALittleLonger) {
  Follower follower({Page({}, 5), Ok(Line("BOOKMARK", Pod("", 9)))});
  EXPECT_EQ(follower.Play(3), (Strings{"list", "5", "9"}));
  EXPECT_TRUE(follower.told().empty());
  const Request watch = follower.server().requests().at(1);
  EXPECT_EQ(Parameter(watch, "allowWatchBookmarks"), "true");
  const Seconds timeout(ParseInteger(Parameter(watch, "timeoutSeconds")).value());
  EXPECT_TRUE(timeout >= Seconds(300) && timeout <= Seconds(600));
  EXPECT_TRUE(watch.timeout > timeout && watch.timeout < timeout + Seconds(60));
}

TEST(Cache, ResumesWithoutAListAfterAnOutageACutOrThrottling) {
  Follower follower({Page({}, 5), Refused(), Refusal(429, "TooManyRequests"),
                     FakeServer::CutAfter(Line("ADDED", Pod("a", 6)) + Line("ADDED", Pod("b", 7)).substr(0, 40))});
  EXPECT_EQ(follower.Play(5), (Strings{"list", "5", "5", "5", "6"}));
  EXPECT_EQ(follower.told(), Strings{">a@6"});
}

TEST(Cache, ListsAgainAfterA410AnyOtherErrorOrAnEmptyWatch) {
  for (const Response& watch : {Refusal(410, "Expired"), Ok(Line("ERROR", R"({"kind":"Status","code":410})")),
                                Refusal(500, "InternalError"), Ok("not JSON\n"), Ok("")}) {
    EXPECT_EQ(Follower({Page({}, 5), watch, Page({}, 9)}).Play(4), (Strings{"list", "5", "list", "9"})) << watch.body;
  }
}

TEST(Cache, ARelistReportsOnlyDifferencesAndTellsAReplacementFromAnUpdate) {
  Follower follower({Page({Pod("s", 1), Pod("c", 2), Pod("g", 3), Pod("r", 4)}, 5), Refusal(410, "Expired"),
                     Page({Pod("s", 1), Pod("c", 6), Pod("r", 7, "other"), Pod("n", 8)}, 9)});
  follower.Play(4);
  ASSERT_EQ(follower.told().size(), 9);
  const auto sorted = [&](int from, int to) {
    Strings part(follower.told().begin() + from, follower.told().begin() + to);
    std::ranges::sort(part);
    return part;
  };
  EXPECT_EQ(sorted(4, 6), (Strings{"g@3>gone as g@3", "r@4>gone as r@4"}));
  EXPECT_EQ(sorted(6, 9), (Strings{">n@8", ">r@7", "c@2>c@6"}));
}

TEST(Cache, PublishesOnlyAWholeListAndReportsEachFailedOne) {
  Follower follower(
      {Refusal(403, "Forbidden"), Page({Pod("a", 1)}, 5, "t"), Refusal(410, "Expired"), Page({Pod("b", 6)}, 9)});
  EXPECT_EQ(follower.Play(5), (Strings{"list", "list", "list", "list", "9"}));
  EXPECT_EQ(follower.told(), (Strings{"403", "410", ">b@6"}));
  EXPECT_EQ(Parameter(follower.server().requests().at(3), "continue"), "none");
}

TEST(Cache, AnObjectThatIsNotKeptOrCannotBeReadCountsAsAbsent) {
  Follower follower({Page({Pod("a", 1), Pod("b", 13), R"({"metadata":{"name":1}})"}, 5),
                     Ok(Line("MODIFIED", Pod("a", 13)) + Line("DELETED", Pod("a", 14)))});
  follower.Play(3);
  EXPECT_EQ(follower.told(), (Strings{">a@1", "a@1>gone as a@1"}));
}

TEST(Cache, CanBeKeyedByUid) {
  Follower follower({Page({Pod("a", 1, "u1")}, 5)}, KeyBy::kUid);
  follower.Play(2);
  EXPECT_NE(follower.cache().Find("u1"), nullptr);
  EXPECT_EQ(follower.cache().Find("n/a"), nullptr);
}

TEST(Cache, PausesTheWatchWhileTheLoopIsBehind) {
  constexpr size_t kEvents = 3 * CacheCore::kMaxPending;
  std::string events;
  for (size_t i = 0; i < kEvents; ++i) events += Line("MODIFIED", Pod("a", 100 + static_cast<int>(i)));
  Follower follower({Page({}, 5), Ok(events)});
  ASSERT_TRUE(Eventually([&] { return follower.decoded() >= CacheCore::kMaxPending; }));
  EXPECT_EQ(follower.decoded(), CacheCore::kMaxPending);
  follower.Play(3);
  EXPECT_EQ(follower.told().size(), kEvents);
}

}  // namespace
}  // namespace shunter::kube
