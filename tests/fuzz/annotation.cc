// The annotation shunter.dev/accelerators, through to the devices that it asks for.
#include <fmt/core.h>

#include "base/text.h"
#include "devices/request.h"
#include "render/choices.h"
#include "targets.h"

namespace shunter::fuzz {

void FuzzAnnotation(std::string_view input) {
  static const devices::Catalogue kCatalogue = devices::Catalogue::BuiltIn();
  const auto choices = render::ParseChoiceList(input);
  if (!choices) return Expect(!choices.error().contains('\n'), "an error is one line");
  Expect(choices->size() <= api::kMaxChoices, "the choices are within the limit");

  std::vector<std::string> written;
  for (const api::AcceleratorChoice& choice : *choices) {
    const std::string amount = choice.count ? std::to_string(*choice.count) : choice.topology;
    written.push_back(amount.empty() ? choice.type : fmt::format("{}:{}", choice.type, amount));
    const auto request = devices::RequestForChoice(choice, 1, kCatalogue);
    if (!request) continue;
    Expect(!request->name.empty() && request->count > 0, "a request has a name and a count");
    for (const devices::Offer& offer : devices::ExpectedOffers(*request, kCatalogue)) {
      Expect(IsRequested(*request, offer), "the nodes that a request awaits would serve it");
    }
  }
  Expect(render::ParseChoiceList(Join(written, ", ")) == choices, "the choices read back as they were written");
}

}  // namespace shunter::fuzz
