#include "placement/admission/admission.h"

#include <algorithm>

#include "placement/registry.h"

namespace shunter::placement {

AdmissionRequest AdmissionRequest::Of(const Inquiry& inquiry) {
  const Ledger& ledger = inquiry.ledger;
  return {ledger.books,   ledger.now,   ledger.job,   ledger.tenant, inquiry.demand,
          inquiry.option, inquiry.site, ledger.holds, ledger.memo};
}

std::optional<Refusal> CheckAdmission(const AdmissionRequest& request) {
  for (const AdmissionCheck* check : AdmissionChecks()) {
    if (!check->applies(request.books, request.demand, request.site.supply)) continue;
    if (auto refusal = check->check(request)) return refusal;
  }
  return std::nullopt;
}

bool IsRationed(const Books& books, const Demand& demand, const Supply& supply) {
  return std::ranges::any_of(AdmissionChecks(),
                             [&](const AdmissionCheck* check) { return check->applies(books, demand, supply); });
}

// Its devices on a node that is gone have counted against nothing since, and others may have used that room.
bool MayMove(const Ledger& ledger, const Demand& demand, const Option& option, const Supply& supply,
             const api::Admission& admission) {
  const auto stock = ledger.books.stocks().find(supply);
  if (stock == ledger.books.stocks().end()) return true;
  const Site site{supply, &stock->second};
  AdmissionRequest request = AdmissionRequest::Of({ledger, demand, option, site});
  request.holds = {};
  request.moving = &admission;
  return !CheckAdmission(request);
}

}  // namespace shunter::placement
