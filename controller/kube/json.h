#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace shunter::kube {

// Copying and printing a tree recurse, so deeper input could overflow the stack.
inline constexpr int kMaxJsonDepth = 200;

Result<nlohmann::json> ParseJson(std::string_view text);

// Like ParseJson for an API object, or for a watch event that holds one, but metadata.managedFields is skipped
// unread. It is about half of a pod. So is every list or map, at any depth, whose key is in `unread`.
// A value that is too deep becomes null: anyone can store one, and it must not cost the whole list or watch.
Result<nlohmann::json> ParseObject(std::string_view text, std::span<const std::string> unread = {});

// Compact JSON. Bytes that are not UTF-8 are replaced.
std::string DumpJson(const nlohmann::json& value);

// A member of `object`; null or empty when it is absent or of another type.
const nlohmann::json& Member(const nlohmann::json& object, std::string_view key);
std::string_view TextMember(const nlohmann::json& object, std::string_view key);

}  // namespace shunter::kube
