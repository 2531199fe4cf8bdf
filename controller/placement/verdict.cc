#include "placement/verdict.h"

#include <algorithm>

#include "base/text.h"

namespace shunter::placement {

Reason Verdict::MainReason() const { return std::ranges::min(findings, {}, &Finding::reason).reason(); }

std::string Verdict::Summary() const {
  std::vector<std::string> texts;
  texts.reserve(findings.size());
  for (const Finding& finding : findings) {
    const std::string subject = finding.supply.accelerator.empty() ? finding.request : finding.supply.ToString();
    texts.push_back((subject.empty() ? "" : subject + ": ") + finding.refusal.Describe());
  }
  return Join(texts, "; ");
}

}  // namespace shunter::placement
