// What the API server sends: the input's first line is a list, and the rest is the watch that follows it.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "kube/json.h"
#include "kube/watch/reflector.h"
#include "kube/watch/splitters.h"
#include "targets.h"

namespace shunter::fuzz {
namespace {

using nlohmann::json;

// Answers two calls, in pieces of one size, and stops the reflector at the third.
class Playback : public kube::Transport {
 public:
  Playback(std::string_view input, size_t piece_size, std::stop_source stop)
      : input_(input), piece_size_(piece_size), stop_(std::move(stop)) {}

  kube::Response RoundTrip(const kube::Request& /*request*/, Instant /*deadline*/, const std::stop_token& /*stop*/,
                           const kube::BodyReader& reader) override {
    if (++calls_ > 2) {
      stop_.request_stop();
      return kube::NoAnswer(kube::Failure::kCancelled, "the input has ended");
    }
    std::string_view body = calls_ == 1 ? input_.substr(0, input_.find('\n')) : input_;
    input_.remove_prefix(body.size());
    for (bool wanted = reader(""); wanted && !body.empty();) {
      // A copy, so that a view which outlives its piece is caught.
      const std::string piece(body.substr(0, piece_size_));
      body.remove_prefix(piece.size());
      wanted = reader(piece);
    }
    return {.code = 200};
  }

 private:
  std::string_view input_;
  size_t piece_size_;
  std::stop_source stop_;
  int calls_ = 0;
};

struct Transcript : kube::Reflector::Sink {
  void OnListed(const json& object) override { lines.push_back("listed " + kube::DumpJson(object)); }
  void OnListEnd(const kube::Response& response) override { lines.emplace_back(response.ok() ? "whole" : "void"); }
  void OnEvent(const json& object, bool deleted) override {
    lines.push_back((deleted ? "deleted " : "changed ") + kube::DumpJson(object));
  }

  std::vector<std::string> lines;
};

std::vector<std::string> Reflect(std::string_view input, size_t piece_size) {
  const std::stop_source stop;
  kube::Client client(std::make_unique<Playback>(input, piece_size, stop), {.log_outages = false});
  Transcript transcript;
  kube::Reflector(client, {.resource = {.version = "v1", .plural = "pods"}, .unread = {"env"}, .first_backoff = {}},
                  transcript)
      .Run(stop.get_token());
  return transcript.lines;
}

void DropLists(json& value, const char* key) {
  if (!value.is_structured()) return;
  if (value.contains(key) && value[key].is_array()) value.erase(key);
  for (json& part : value) DropLists(part, key);
}

void CheckSkipping(std::string_view text) {
  const std::vector<std::string> unread = {"env"};
  const bool taken = kube::ParseObject(text, unread).has_value();
  const auto plain = kube::ParseJson(text);
  if (!plain) return;
  Expect(taken, "skipping spoils no valid JSON");
  json expected = *plain;
  DropLists(expected, "env");
  DropLists(expected, "managedFields");
  // Printed again, so that no key is repeated or spelt with escapes.
  for (const int indent : {-1, 1}) {
    json skipped = kube::ParseObject(plain->dump(indent), unread).value();
    DropLists(skipped, "managedFields");
    Expect(skipped == expected, "skipping loses the unread lists and nothing else");
  }

  const std::string item = json{{"value", *plain}}.dump();
  std::vector<std::string> items;
  kube::ListSplitter splitter;
  splitter.Feed(R"({"items": [)" + item + ", " + item + "]}", [&](std::string_view part) {
    items.emplace_back(part);
    return true;
  });
  Expect(items == std::vector{item, item}, "a list is cut into its items");
}

}  // namespace

void FuzzWatch(std::string_view input) {
  Expect(Reflect(input, input.size()) == Reflect(input, 1 + (input.size() % 7)),
         "the result is the same however the stream is cut");
  kube::LineSplitter().Feed(std::string(input) + "\n", [](std::string_view line) {
    CheckSkipping(line);
    return true;
  });
}

}  // namespace shunter::fuzz
