#include "base/version.h"

namespace shunter {

const std::string_view kVersion = SHUNTER_VERSION;

}  // namespace shunter
