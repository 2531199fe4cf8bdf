#include "bench/usage.h"

#include <fmt/core.h>

#include <ctime>
#include <fstream>

#include "support/wait.h"

namespace shunter::bench {

double CpuSeconds(pid_t process) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    test::Fail(fmt::format("the process {} has ended", process));
  }
  return static_cast<double>(used.tv_sec) + (static_cast<double>(used.tv_nsec) / 1e9);
}

double MemoryMib(pid_t process, std::string_view field) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size() + 1)) / 1024;
  }
  test::Fail(fmt::format("the process {} has no {}", process, field));
}

void ForgetPeak(pid_t process) {
  constexpr int kResetPeakOnly = 5;
  if (!(std::ofstream(fmt::format("/proc/{}/clear_refs", process)) << kResetPeakOnly << std::flush)) {
    test::Fail("cannot reset the peak of memory");
  }
}

}  // namespace shunter::bench
