#pragma once

#include "placement/admission/admission.h"
#include "placement/queue/queue.h"

namespace shunter::placement {

// One round of the queue. Only this folder uses it.
class Queue::Walk {
 public:
  Walk(Queue& queue, Time now) : queue_(queue), cache_(queue.cache_), now_(now), id_(++queue.rounds_) {}

  Round Run() &&;

 private:
  struct Turn {
    Score score;  // When it was lined up.
    const Entry* first = nullptr;

    bool operator<(const Turn& other) const {
      return score != other.score ? score > other.score : first->Seniority() > other.first->Seniority();
    }
  };

  // What is true of every line of one shape and RequesterKey, until a hold changes.
  struct Refused {
    std::shared_ptr<const Verdict> verdict;
    bool cannot_hold = false;
  };

  // walk.cc
  Turn TurnOf(const Line& line) const;
  void LineUp(Line& line, bool needs_verdict);
  Line* NextTurn();
  CacheView ViewFor(const Entry& entry);
  void Serve(Line& line);
  void Admit(Entry& entry, Verdict verdict);
  bool Revoke(const std::string& job);
  void ForgetRefusals();
  Round Finish(const std::set<std::string>& newcomers);

  // walk_events.cc
  void ReadEvents(CacheEvents events);
  void LineUpGroup(const std::string& group);
  void Refresh(const std::set<Flavor>& flavors);
  void NoteStale(const std::set<Flavor>& flavors);
  std::vector<Shape*> WatchersOf(const std::set<Flavor>& flavors) const;
  void Release(const std::set<Flavor>& flavors);
  void LineUpThoseThatMayFit(const std::set<Flavor>& gained);
  void DismissThoseThatCannotFit();
  std::vector<const Target*> TargetsOf(const Shape& shape) const;
  AdmissionRequest RequestOf(const Line& line, const Target& target);
  bool IsAdmittedToAny(const Line& line, const std::vector<const Target*>& targets);
  bool HasRoom(const Line& line);

  // walk_holds.cc
  Entry& EntryOf(const Hold& hold) const;
  void LineUpForHold(Line& line);
  bool MayTakeHold(const Line& line) const;
  void AwaitHold(Line& line);
  void ConsiderHold(Entry& entry, Refused& refused);
  void Improve(Entry& entry);
  Duration WidenAfter() const;
  void SetHold(Entry& entry, std::optional<Hold> hold);
  void Establish(Entry& entry, const Hold& hold);
  void Vacate(const Hold& hold);

  // walk_borrowers.cc
  std::optional<api::Admission> TermsOfPromotion(const QueuedJob& borrower);
  void LineUpBorrowers();
  void PromoteBefore(const Line* line);

  Queue& queue_;
  ClusterCache& cache_;
  const Time now_;
  const uint64_t id_;

  std::vector<Turn> turns_;                                            // A heap.
  std::multimap<std::pair<Score, Time>, const QueuedJob*> borrowers_;  // Those that await their turn.
  Memo memo_;
  std::set<std::string> gained_nodes_;
  std::set<std::tuple<const Target*, RequesterKey, bool>> no_room_;
  std::map<std::pair<const Shape*, std::vector<RequesterKey>>, Refused> refused_;
  std::set<const Line*> new_verdicts_;
  std::set<Entry*> changed_holders_;

  std::vector<std::pair<Entry*, Verdict>> granted_;
  Round round_;
};

}  // namespace shunter::placement
