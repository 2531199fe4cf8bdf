#include "manager/process_stats.h"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

namespace shunter::manager {
namespace {

double CountEntries(const char* directory) {
  std::error_code error;
  double entries = 0;
  for (std::filesystem::directory_iterator entry(directory, error), end; entry != end; entry.increment(error))
    ++entries;
  return entries;
}

}  // namespace

ProcessStats ReadProcessStats() {
  ProcessStats stats{.cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
                     .open_fds = CountEntries("/proc/self/fd"),
                     .threads = CountEntries("/proc/self/task")};
  std::ifstream("/proc/self/statm") >> stats.virtual_bytes >> stats.resident_bytes;
  const auto page_bytes = static_cast<double>(sysconf(_SC_PAGESIZE));
  stats.virtual_bytes *= page_bytes;
  stats.resident_bytes *= page_bytes;
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) stats.max_fds = static_cast<double>(limit.rlim_cur);
  return stats;
}

}  // namespace shunter::manager
