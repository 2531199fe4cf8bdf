#include "cli/jobs/log_cursor.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

namespace shunter::test {
namespace {

// As the container runtime stores it: a long line is several records.
struct LogRecord {
  Time time;
  std::string text;
};

// As the kubelet serves them: only a line's first record gets its time.
std::string Serve(const std::vector<LogRecord>& records, std::optional<Time> since) {
  std::string body;
  for (const auto& [time, text] : records) {
    if (since && time < *since) continue;
    body += (body.empty() || body.back() == '\n' ? FormatTime(time) + " " : "") + text;
  }
  return body;
}

TEST(LogCursorTest, NoLineIsLostOrRepeatedWhereverTheConnectionDrops) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t limit) { return random() % limit; };
    std::vector<LogRecord> records;
    std::string written;
    Time now{Seconds(1'800'000'000)};
    for (int line = 0; line < 60; ++line) {
      now += Duration(below(3) == 0 ? below(1500) : 0);
      // Equal lines at one time, and standard error a little behind.
      std::string text = below(4) == 0 ? "" : fmt::format("loss {}", below(3));
      if (below(10) == 0) {
        records.push_back({now, "long "});
        written += "long ";
        now += Seconds(below(4));
        // Real times are exact to the nanosecond, so no whole line looks like this end.
        text += " at last";
      }
      records.push_back(
          {now - Duration(records.empty() || records.back().text == "long " ? 0 : below(2) * 5), text + "\n"});
      written += text + "\n";
    }
    records.push_back({now, "no line break"});
    written += "no line break\n";

    cli::LogCursor cursor;
    std::string printed;
    const auto print = [&](const std::vector<std::string>& lines) {
      for (const std::string& line : lines) printed += line + "\n";
    };
    for (int drops = 12; drops >= 0; --drops) {
      std::string body = Serve(records, cursor.Resume());
      if (drops > 0) body.resize(below(std::min<size_t>(body.size(), 600)));
      for (size_t at = 0, size = 0; at < body.size(); at += size) {
        size = 1 + below(50);
        print(cursor.Feed(std::string_view(body).substr(at, size)));
      }
    }
    print(cursor.Finish());
    ASSERT_EQ(printed, written) << "seed " << seed;
  }
}

TEST(LogCursorTest, GoesOnAfterTheLinesThatItKnowsHaveBeenRotatedAway) {
  cli::LogCursor cursor;
  cursor.Feed("2030-01-01T00:00:05.000000001Z old\n");
  EXPECT_EQ(cursor.Resume(), ParseTime("2030-01-01T00:00:04Z"));
  EXPECT_EQ(cursor.Feed("unable to retrieve container logs\n2030-01-01T00:00:09.000000001Z new\n"),
            std::vector<std::string>{"new"});
}

}  // namespace
}  // namespace shunter::test
