#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "placement/fit.h"
#include "placement/verdict.h"

// Whether a job may have devices that are there: concurrency groups, a pool's limits, and promises to others.
namespace shunter::placement {

struct Objection {
  Refusal refusal = Refusal::kReserved;
  std::string text;
};

std::optional<Objection> CheckGroup(const Ledger& ledger);

// The reservations that the job would draw on. With `emptied`, as if no job or pod held anything.
std::expected<std::vector<api::Charge>, Objection> CheckEntitlement(const Inquiry& inquiry, bool emptied = false);

// Whether a Guaranteed job's devices are its namespace's own or unpromised. `outlook` is the site's.
bool IsWithinPromises(const Outlook& outlook, const Tenant& tenant, int64_t devices);

// Whether a job that was placed under these charges may move to other nodes of its supply.
bool MayMove(const Ledger& ledger, const Option& option, const Supply& supply, const api::Admission& admission);

int64_t TotalOf(const std::vector<api::Charge>& charges);

}  // namespace shunter::placement
