#pragma once

#include <string>

#include "simulator/trace/summary.h"

namespace shunter::simulator {

// An SVG of the utilisation and the waits over time. It holds none of the trace's text.
std::string Plot(const Trace& trace, const Summary& summary);

}  // namespace shunter::simulator
