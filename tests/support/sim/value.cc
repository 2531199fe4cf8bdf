#include "sim/value.h"

#include <nlohmann/json.hpp>
#include <ostream>
#include <utility>

#include "base/text.h"
#include "kube/json.h"

namespace shunter::sim {

Value::Value(nlohmann::json json) : json_(std::make_shared<const nlohmann::json>(std::move(json))) {}

Value Value::operator[](std::string_view path) const {
  Value at = *this;
  for (const std::string_view step : Split(path, '.')) {
    const nlohmann::json& here = at.json();
    const int64_t index = here.is_array() ? ParseInteger(step).value_or(-1) : -1;
    at = index >= 0 && std::cmp_less(index, here.size()) ? Part(here[index]) : at.Key(step);
  }
  return at;
}

Value Value::Key(std::string_view name) const { return Part(kube::Member(json(), name)); }

Value Value::Find(std::string_view field, std::string_view text) const {
  for (const Value& item : items()) {
    if (item[field].text() == text) return item;
  }
  return {};
}

std::string Value::text() const {
  if (!exists()) return "";
  return json_->is_string() ? json_->get<std::string>() : kube::DumpJson(*json_);
}

int64_t Value::number() const { return json().is_number() ? json_->get<int64_t>() : 0; }

std::vector<Value> Value::items() const {
  std::vector<Value> items;
  if (!json().is_array()) return items;
  for (const nlohmann::json& item : *json_) items.push_back(Part(item));
  return items;
}

const nlohmann::json& Value::json() const {
  static const nlohmann::json kNull;
  return exists() ? *json_ : kNull;
}

Value Value::Part(const nlohmann::json& part) const {
  Value value;
  if (!part.is_null()) value.json_ = {json_, &part};
  return value;
}

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << value.text(); }

}  // namespace shunter::sim
