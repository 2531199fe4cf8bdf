#include "api/worker.h"

namespace shunter::api {

Worker WithEarlierSight(Worker latest, const Worker& earlier) {
  if (earlier.exit) latest.exit = earlier.exit;
  latest.started = latest.started || earlier.started;
  latest.rebooted = earlier.rebooted;
  latest.agent = earlier.agent;
  return latest;
}

}  // namespace shunter::api
