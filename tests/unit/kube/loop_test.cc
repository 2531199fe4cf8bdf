// What runs on the loop thread: the loop, the work queue, the dispatcher, events and logs.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <latch>
#include <semaphore>
#include <thread>

#include "base/work_queue.h"
#include "kube/dispatcher.h"
#include "kube/event_loop.h"
#include "kube/event_recorder.h"
#include "log/log.h"
#include "support.h"

namespace shunter::kube {
namespace {

constexpr Instant kEpoch{Seconds(1000)};

Response Accept(const Request& /*request*/) { return {.code = 200}; }

TEST(EventLoop, RunsTheIdleHandlerOnceAfterEachBatch) {
  EventLoop loop;
  std::string order;
  loop.SetIdleHandler([&] { order += '|'; });
  loop.Post([&] {
    order += 'a';
    loop.Post([&] {
      order += 'c';
      loop.Stop();
    });
  });
  loop.Post([&] { order += 'b'; });
  loop.Run();
  EXPECT_EQ(order, "ab|c|");
}

TEST(EventLoop, WakesOnlyForWorkFromAnotherThreadOrATimer) {
  EventLoop loop;
  int batches = 0;
  loop.SetIdleHandler([&] { ++batches; });
  std::jthread runner([&] { loop.Run(); });
  const Instant start = Clock::now();
  loop.After(Duration(50), [&] { loop.Stop(); });
  runner.join();
  EXPECT_GE(Clock::now() - start, Duration(50));
  EXPECT_EQ(batches, 1);
}

TEST(EventLoop, ATimerCanCancelAnotherThatIsAlsoDue) {
  EventLoop loop;
  std::string order;
  EventLoop::Timer second;
  loop.After(Seconds(-3), [&] {
    order += '1';
    loop.Cancel(second);
  });
  loop.After(Seconds(-1), [&] { order += '3'; });
  second = loop.After(Seconds(-2), [&] { order += '2'; });
  RunUntil(loop, [] { return true; });
  EXPECT_EQ(order, "13");
}

TEST(WorkQueue, HoldsAKeyOnceAndTakesItAgainAfterAPop) {
  WorkQueue queue;
  for (const char* key : {"a", "b", "a"}) queue.Add(key, kEpoch);
  EXPECT_EQ(queue.depth(), 2);
  const auto first = queue.Pop(kEpoch + Seconds(2)).value();
  EXPECT_EQ(first.key, "a");
  EXPECT_EQ(first.waited, Seconds(2));
  queue.Add("a", kEpoch);
  EXPECT_EQ(queue.Pop(kEpoch).value().key, "b");
  EXPECT_EQ(queue.Pop(kEpoch).value().key, "a");
  EXPECT_FALSE(queue.NextDue());
}

TEST(WorkQueue, TheEarliestWakeUpWinsAndSurvivesAnEarlierPass) {
  WorkQueue queue;
  for (const int seconds : {9, 3, 5}) queue.AddAt("a", kEpoch + Seconds(seconds));
  queue.Add("a", kEpoch);
  EXPECT_TRUE(queue.Pop(kEpoch));
  EXPECT_EQ(queue.NextDue(), kEpoch + Seconds(3));
  EXPECT_FALSE(queue.Pop(kEpoch + Seconds(2)));
  EXPECT_EQ(queue.Pop(kEpoch + Seconds(4)).value().waited, Seconds(1));
  EXPECT_FALSE(queue.NextDue());
}

TEST(WorkQueue, FailuresBackOffUntilForgotten) {
  WorkQueue queue;
  Instant now = kEpoch;
  const auto fail = [&] {
    queue.AddAfterFailure("a", now);
    const Instant before = std::exchange(now, queue.NextDue().value());
    queue.Pop(now);
    return now - before;
  };
  EXPECT_EQ(fail(), Duration(5));
  EXPECT_EQ(fail(), Duration(10));
  for (int i = 0; i < 100; ++i) fail();
  EXPECT_EQ(fail(), Seconds(1000));
  queue.Forget("a");
  EXPECT_EQ(fail(), Duration(5));
}

TEST(WorkQueue, RetriesOfAllKeysShareABurstAndARate) {
  WorkQueue queue;
  for (int i = 0; i < 200; ++i) queue.AddAfterFailure(std::to_string(i), kEpoch);
  int popped = 0;
  while (queue.Pop(kEpoch + Seconds(1))) ++popped;
  EXPECT_EQ(popped, 110);
}

struct Sending {
  explicit Sending(FakeServer::Handler handler, DispatcherOptions options = {.max_in_flight = 1})
      : server(std::move(handler)), client(server.NewTransport()), dispatcher(client, loop, std::move(options)) {}

  bool Settle() {
    return RunUntil(loop, [this] { return dispatcher.idle(); });
  }
  std::string Paths() const {
    std::string paths;
    for (const Request& request : server.requests()) paths += request.path;
    return paths;
  }

  FakeServer server;
  EventLoop loop;
  Client client;
  Dispatcher dispatcher;
};

Dispatcher::Make To(const std::string& path) {
  return [path] { return Request{.path = path}; };
}

TEST(Dispatcher, LanesTakeTurnsAndAnEntryCanGoFirst) {
  Sending sending(Accept, {.max_in_flight = 1, .calls_in_a_turn = 2});
  for (const char* path : {"/a1", "/a2", "/a3"}) sending.dispatcher.Submit("a", To(path), nullptr);
  sending.dispatcher.Submit("b", To("/b1"), nullptr);
  sending.dispatcher.Submit("a", To("/a0"), nullptr, Dispatcher::Turn::kFirst);
  ASSERT_TRUE(sending.Settle());
  EXPECT_EQ(sending.Paths(), "/a0/a1/b1/a2/a3");
}

TEST(Dispatcher, BuildsARequestOnlyWhenASlotIsFree) {
  std::latch answer(1);
  const auto held = [&](const Request& request) {
    answer.wait();
    return Accept(request);
  };
  Sending sending(held, {.max_in_flight = 3});
  int made = 0;
  int done = 0;
  for (int i = 0; i < 10; ++i) {
    sending.dispatcher.Submit(
        "a", [&] { return Request{.path = fmt::format("/{}", ++made)}; }, [&](const Response&) { ++done; });
  }
  EXPECT_EQ(made, 0);
  EXPECT_TRUE(RunUntil(sending.loop, [&] { return sending.server.requests().size() == 3; }));
  EXPECT_EQ(made, 3);
  EXPECT_EQ(sending.dispatcher.in_flight(), 3);
  answer.count_down();
  ASSERT_TRUE(sending.Settle());
  EXPECT_EQ(done, 10);
}

TEST(Dispatcher, SendsMoreAtOnceOnlyWhileABacklogLasts) {
  std::counting_semaphore<> answers(0);
  const auto held = [&](const Request& request) {
    answers.acquire();
    return Accept(request);
  };
  Sending sending(held, {.max_in_flight = 2, .max_in_flight_in_backlog = 4, .backlog = 10});
  const auto sent_at_once = [&](int calls) {
    for (int i = 0; i < calls; ++i) sending.dispatcher.Submit("a", To("/"), nullptr);
    EXPECT_TRUE(RunUntil(sending.loop, [&] { return sending.dispatcher.in_flight() > 0; }));
    const size_t in_flight = sending.dispatcher.in_flight();
    answers.release(calls);
    EXPECT_TRUE(sending.Settle());
    return in_flight;
  };
  EXPECT_EQ(sent_at_once(9), 2);
  EXPECT_EQ(sent_at_once(10), 4);
  EXPECT_EQ(sent_at_once(9), 2);
}

TEST(Dispatcher, DropsAnEntryThatMakesNothingAndAcceptsMoreFromACallback) {
  Sending sending(Accept);
  sending.dispatcher.Submit("a", [] { return std::nullopt; }, [](const Response&) { ADD_FAILURE(); });
  sending.dispatcher.Submit("a", To("/1"), [&](const Response&) { sending.dispatcher.Submit("a", To("/2"), nullptr); });
  ASSERT_TRUE(sending.Settle());
  EXPECT_EQ(sending.Paths(), "/1/2");
}

TEST(Dispatcher, SendsNothingWhileTheGateIsShut) {
  bool open = false;
  bool asked = false;
  const auto gate = [&] {
    asked = true;
    return open;
  };
  Sending sending(Accept, {.gate = gate});
  sending.dispatcher.Submit("a", To("/1"), nullptr);
  ASSERT_TRUE(RunUntil(sending.loop, [&] { return asked; }));
  EXPECT_EQ(sending.dispatcher.in_flight(), 0);
  open = true;
  ASSERT_TRUE(sending.Settle());
  EXPECT_EQ(sending.Paths(), "/1");
}

constexpr Time kNoon{std::chrono::hours(12)};

Event Happened(const std::string& message, const std::string& name = "job") {
  return {.object = {.api_version = "a/v1", .kind = "Job", .ns = "n", .name = name, .uid = name + "-uid"},
          .type = EventType::kWarning,
          .reason = "Failed",
          .message = message};
}

TEST(EventRecorder, CreatesAnEventAndThenCountsItsRepeats) {
  Sending sending(Accept);
  EventRecorder recorder(sending.dispatcher, "operator");
  recorder.Record(Happened("why"), kNoon);
  ASSERT_TRUE(sending.Settle());
  recorder.Record(Happened("why"), kNoon + Seconds(1));
  recorder.Record(Happened("why"), kNoon + Duration(2500));
  ASSERT_TRUE(sending.Settle());
  const auto requests = sending.server.requests();
  ASSERT_EQ(requests.size(), 2);
  EXPECT_EQ(requests[0].path, "/api/v1/namespaces/n/events");
  for (const char* field :
       {R"("count":1)", R"("firstTimestamp":"1970-01-01T12:00:00Z")", R"("uid":"job-uid")", R"("type":"Warning")",
        R"("source":{"component":"operator"})", R"("reportingComponent":"operator")"}) {
    EXPECT_CONTAINS(requests[0].body, field);
  }
  EXPECT_EQ(requests[1].method, "PATCH");
  EXPECT_EQ(requests[1].body, R"({"count":3,"lastTimestamp":"1970-01-01T12:00:02Z"})");
}

TEST(EventRecorder, CreatesAnExpiredEventAgain) {
  Sending sending(
      [](const Request& request) { return request.method == "PATCH" ? Refusal(404, "NotFound") : Accept(request); });
  EventRecorder recorder(sending.dispatcher, "operator");
  for (int i = 0; i < 2; ++i) {
    recorder.Record(Happened("why"), kNoon);
    ASSERT_TRUE(sending.Settle());
  }
  EXPECT_EQ(sending.server.requests().at(2).method, "POST");
  EXPECT_CONTAINS(sending.server.requests().at(2).body, R"("count":2)");
}

TEST(EventRecorder, GivesEachObjectABurstAndThenOneEveryFiveMinutes) {
  Sending sending([](const Request&) { return Refusal(403, "Forbidden"); });
  EventRecorder recorder(sending.dispatcher, "operator");
  const auto flood = [&](const std::string& name, Time now) {
    for (int i = 0; i < 40; ++i) recorder.Record(Happened(std::to_string(i), name), now);
    EXPECT_TRUE(sending.Settle());
    return sending.server.requests().size();
  };
  EXPECT_EQ(flood("a", kNoon), 25);
  EXPECT_EQ(flood("a", kNoon + Seconds(299)), 25);
  EXPECT_EQ(flood("a", kNoon + Seconds(300)), 26);
  EXPECT_EQ(flood("b", kNoon + Seconds(300)), 51);
}

std::string Logged(log::Format format) {
  log::Configure(log::Level::kWarn, format);
  testing::internal::CaptureStderr();
  log::Info("too quiet");
  log::Warn("two words", {{"job", "n/a"}, {"why", "a\n\"b\"\xFF"}, {"count", 3}, {"last", true}});
  log::Configure(log::Level::kInfo, log::Format::kText);
  return testing::internal::GetCapturedStderr();
}

TEST(Log, WritesOneEscapedLineInEachFormat) {
  const std::string time = "2027-01-04T00:00:00.000Z";
  EXPECT_EQ(Logged(log::Format::kText).erase(5, time.size()),
            R"(time= level=warn msg="two words" job=n/a why="a\n\"b\"\ufffd" count=3 last=true)"
            "\n");
  EXPECT_EQ(Logged(log::Format::kJson).erase(9, time.size()),
            R"({"time":"","level":"warn","msg":"two words","job":"n/a","why":"a\n\"b\"\ufffd","count":3,"last":true})"
            "\n");
}

}  // namespace
}  // namespace shunter::kube
