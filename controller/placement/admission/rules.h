#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "placement/fit/fit.h"
#include "placement/verdict.h"

// Whether a job may have devices that are there: concurrency groups, a pool's limits, and promises to others.
namespace shunter::placement {

struct Objection {
  Refusal refusal = Refusal::kReserved;
  std::string text;
};

std::optional<Objection> CheckGroup(const Ledger& ledger);

// The reservations that the job would draw on. With `emptied`, as if no job held anything.
std::expected<std::vector<api::Charge>, Objection> CheckEntitlement(const Inquiry& inquiry, bool emptied = false);

enum class Standing : uint8_t {
  kBarred,
  kOrdinary,
  kPromised,  // Its reservations cover it wholly, which is stronger than another job's long wait.
};

// What CheckEntitlement() would come to, for a job that holds nothing, found quickly and without words.
Standing StandingOf(const Books& books, const Tenant& tenant, const Option& option, const Site& site,
                    std::span<const Hold> holds, Memo& memo, Time now);

// Whether a job that was placed under these charges may move to other nodes of its supply.
bool MayMove(const Ledger& ledger, const Option& option, const Supply& supply, const api::Admission& admission);

int64_t TotalOf(const std::vector<api::Charge>& charges);

}  // namespace shunter::placement
