#pragma once

#include <map>
#include <optional>
#include <string>

#include "api_server.h"
#include "kube/client.h"
#include "saboteur.h"

namespace shunter::faults {

// All that lies between one operator process and the API server, and the threads that would wait on it. Calls, replies
// and events each take a moment, so they overtake one another. A watch ends once it has shown what is due, and the
// operator resumes it when there is more.
class Network : public kube::Transport {
 public:
  // All three must outlive it, and it the run. `after_chore` is called whenever the operator's loop may have new work.
  Network(Timeline& timeline, ApiServer& server, Saboteur& saboteur, std::function<void()> after_chore);

  void TakeChore(kube::Chore chore);
  kube::Response RoundTrip(const kube::Request& request, Instant deadline, const std::stop_token& stop,
                           const kube::BodyReader& reader) override;

  // Nothing more gets through, in either direction.
  void Sever() { severed_ = true; }

 private:
  struct Watch {
    std::string plural;
    kube::Chore resume;  // Null while it is on the timeline.
    kube::Query query;
    size_t version = 0;  // It has shown all up to this.
  };

  void RunChore(const kube::Chore& chore);
  void ResumeIfDue(Watch& watch);
  std::optional<Instant> NextEvent(const Watch& watch);
  kube::Response Call(const kube::Request& request);
  kube::Response Stream(Watch& watch, const kube::Query& query, const kube::BodyReader& reader);

  Timeline& timeline_;
  ApiServer& server_;
  Saboteur& saboteur_;
  const std::function<void()> after_chore_;
  std::map<std::string, Watch> watches_;  // By plural and field selector.
  Watch* last_followed_ = nullptr;        // Tells which collection a chore follows.
  bool severed_ = false;
};

}  // namespace shunter::faults
