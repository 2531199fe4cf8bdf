#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace shunter::api {

// How much JSON there is. Two bytes in a list can stand for a struct of a kilobyte, so an object is weighed before it
// is decoded.
struct Weight {
  size_t values = 0;
  size_t text_bytes = 0;  // Of keys and strings.
};

// Of a job or a runtime. A ConfigMap, which keeps a started job's runtime, holds no more text than this.
inline constexpr Weight kMaxSpec{.values = 10'000, .text_bytes = size_t{1} << 20U};
// More than etcd stores of any status that the operator writes.
inline constexpr Weight kMaxStatus{.values = 100'000, .text_bytes = size_t{4} << 20U};

// Says by what `value` passes the limit, if it does.
std::optional<std::string> CheckWeight(const nlohmann::json& value, Weight limit);

}  // namespace shunter::api
