#include "placement/verdict.h"

#include <algorithm>

#include "base/text.h"

namespace shunter::placement {

Refusal Verdict::MainRefusal() const { return std::ranges::min(findings, {}, &Finding::refusal).refusal; }

std::string Verdict::Summary() const {
  std::vector<std::string> texts;
  texts.reserve(findings.size());
  for (const Finding& finding : findings) texts.push_back(finding.text);
  return Join(texts, "; ");
}

}  // namespace shunter::placement
