#pragma once

namespace shunter::manager {

struct ProcessStats {
  double cpu_seconds = 0;
  double resident_bytes = 0;
  double virtual_bytes = 0;
  double open_fds = 0;
  double max_fds = 0;
  double threads = 0;
};

// What /proc does not tell stays 0.
ProcessStats ReadProcessStats();

}  // namespace shunter::manager
