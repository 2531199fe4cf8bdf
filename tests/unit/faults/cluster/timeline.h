#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>

#include "kube/clock.h"

namespace shunter::faults {

// All the time and chance of one run, on one thread. While it exists, it is what the operator's clocks read.
class Timeline {
 public:
  using Task = std::function<void()>;

  Timeline(int seed, bool tracing);
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  Instant now() const { return now_; }
  Time WallTime() const;

  // Tasks of one instant run in the order in which they were given.
  void At(Instant instant, Task task);
  void After(kube::Clock::duration delay, Task task) { At(now_ + delay, std::move(task)); }

  // Runs tasks until `done` holds, or else `limit` has passed, which gives false. A task may call these, and is then
  // like a thread that blocks. They throw if the run does not end.
  bool RunUntil(const std::function<bool()>& done, kube::Clock::duration limit);
  void RunFor(kube::Clock::duration duration);

  // Drawn from the seed.
  Duration UpTo(Duration most);
  // For how long a fault lasts: the first under an even seed, and the second under an odd one.
  Duration BriefOrLong(Duration brief, Duration lengthy) const { return seed_ % 2 == 0 ? brief : lengthy; }

  // Prints the line with its time, if the run is traced.
  void Trace(const std::function<std::string()>& line) const;

 private:
  const int seed_;
  const bool tracing_;
  Instant now_;
  std::multimap<Instant, Task> agenda_;
  std::mt19937 random_;
  int tasks_run_ = 0;
};

}  // namespace shunter::faults
