#include "placement/verdict.h"

#include <algorithm>

#include "base/text.h"

namespace shunter::placement {

Reason Verdict::MainReason() const { return std::ranges::min(rejections, {}, &Rejection::reason).reason(); }

std::string Verdict::Summary() const {
  std::vector<std::string> texts;
  texts.reserve(rejections.size());
  for (const Rejection& rejection : rejections) {
    const std::string subject = rejection.flavor.accelerator.empty() ? rejection.request : rejection.flavor.ToString();
    texts.push_back((subject.empty() ? "" : subject + (rejection.as_spot ? " as Spot: " : ": ")) +
                    rejection.refusal.Describe());
  }
  return Join(texts, "; ");
}

}  // namespace shunter::placement
