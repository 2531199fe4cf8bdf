#include "support/wait.h"

#include <algorithm>
#include <stdexcept>
#include <thread>

namespace shunter::test {

void Fail(const std::string& message, std::source_location where) {
  throw std::runtime_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) + ": " + message);
}

bool WaitFor(const std::function<bool()>& condition, Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (Duration pause(5); !condition(); pause = std::min(pause * 2, Duration(100))) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

void Eventually(const std::function<bool()>& condition, Duration limit, std::source_location where) {
  if (!WaitFor(condition, limit)) Fail("the condition did not hold within " + FormatDuration(limit), where);
}

void Consistently(const std::function<bool()>& condition, Duration period, std::source_location where) {
  if (WaitFor([&] { return !condition(); }, period)) Fail("the condition stopped holding", where);
}

}  // namespace shunter::test
