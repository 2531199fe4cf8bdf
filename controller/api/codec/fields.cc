#include "api/codec/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace shunter::api {
namespace {

using nlohmann::json;

constexpr size_t kUsualFields = 16;

std::string Dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

std::string Describe(const json& value) {
  if (value.is_array()) return "a list";
  if (value.is_object()) return "a map";
  return std::string(Head(Dump(value), 60));
}

// The Python SDK sends 2 as 2.0.
std::optional<int64_t> AsInteger(const json& value) {
  if (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX) return std::nullopt;
  if (value.is_number_integer()) return value.get<int64_t>();
  if (!value.is_number_float()) return std::nullopt;
  const auto number = value.get<double>();
  if (number != std::trunc(number) || std::abs(number) > 1e15) return std::nullopt;
  return static_cast<int64_t>(number);
}

}  // namespace

std::string Value::Path() const {
  if (parent_ == nullptr) return "";
  const std::string path = parent_->Path();
  if (index_) return fmt::format("{}[{}]", path, *index_);
  return path.empty() ? std::string(key_) : fmt::format("{}.{}", path, key_);
}

bool Value::IsText() const { return reading() && source_->is_string(); }

void Value::Fail(std::string text) const {
  if (errors_ != nullptr && errors_->size() < kMaxErrors) errors_->push_back({Path(), std::move(text)});
}

void Value::Scalar(std::string& text) const {
  if (!reading()) {
    *target_ = text;
  } else if (source_->is_string()) {
    text = source_->get_ref<const std::string&>();
  } else {
    Fail(
        fmt::format("must be text, not {}{}", Describe(*source_), source_->is_primitive() ? "; put it in quotes" : ""));
  }
}

void Value::Scalar(bool& flag) const {
  if (!reading()) {
    *target_ = flag;
  } else if (source_->is_boolean()) {
    flag = source_->get<bool>();
  } else {
    Fail(fmt::format("must be true or false, not {}", Describe(*source_)));
  }
}

void Value::Scalar(int64_t& number) const {
  if (!reading()) {
    *target_ = number;
  } else if (const auto integer = AsInteger(*source_)) {
    number = *integer;
  } else {
    Fail(fmt::format("must be a whole number, not {}", Describe(*source_)));
  }
}

void Value::Scalar(double& number) const {
  if (!reading()) {
    *target_ = number;
  } else if (source_->is_number()) {
    number = source_->get<double>();
  } else {
    Fail(fmt::format("must be a number, not {}", Describe(*source_)));
  }
}

void Value::Scalar(int& number) const {
  int64_t wide = number;
  Scalar(wide);
  if (std::in_range<int>(wide)) {
    number = static_cast<int>(wide);
  } else {
    Fail(fmt::format("must be at most {} in size, not {}", std::numeric_limits<int>::max(), wide));
  }
}

void Value::Scalar(Time& time) const {
  if (!reading()) {
    *target_ = FormatTime(time);
  } else if (const auto parsed = source_->is_string() ? ParseTime(source_->get<std::string_view>()) : std::nullopt) {
    time = *parsed;
  } else {
    Fail(fmt::format("must be a time such as \"2030-01-31T12:00:00Z\", not {}", Describe(*source_)));
  }
}

void Value::Scalar(Quantity& quantity) const {
  if (!reading()) {
    *target_ = quantity.ToString();
  } else if (const auto parsed = Quantity::Parse(source_->is_string() ? source_->get<std::string>() : Dump(*source_))) {
    quantity = *parsed;
  } else {
    Fail(fmt::format("must be a quantity such as 4, 500m or 80Gi, not {}", Describe(*source_)));
  }
}

void Value::Scalar(Opaque& opaque) const {
  if (reading()) {
    opaque.json = source_->is_structured() && source_->empty() ? "" : Dump(*source_);
  } else {
    *target_ = json::parse(opaque.json);
  }
}

void Value::Choice(size_t& index, std::span<const std::string_view> names) const {
  if (!reading()) {
    *target_ = names[index];
    return;
  }
  const auto found = source_->is_string() ? std::ranges::find(names, source_->get<std::string_view>()) : names.end();
  if (found != names.end()) {
    index = static_cast<size_t>(found - names.begin());
  } else {
    Fail(fmt::format("must be one of {}, not {}", Join({names.begin(), names.end()}, ", "), Describe(*source_)));
  }
}

size_t Value::BeginArray(size_t size_to_write) const {
  if (!reading()) {
    *target_ = json::array_t(size_to_write);
    return size_to_write;
  }
  if (source_->is_array()) return source_->size();
  Fail(fmt::format("must be a list, not {}", Describe(*source_)));
  return 0;
}

bool Value::BeginObject() const {
  if (!reading()) {
    *target_ = json::object();
    return true;
  }
  if (!source_->is_object()) Fail(fmt::format("must be a map, not {}", Describe(*source_)));
  return source_->is_object();
}

std::vector<std::string_view> Value::Keys() const {
  std::vector<std::string_view> keys;
  for (const auto& [key, member] : source_->get_ref<const json::object_t&>()) keys.emplace_back(key);
  return keys;
}

Value Value::Element(size_t index) const {
  Value element = reading() ? Value((*source_)[index], errors_) : Value((*target_)[index]);
  element.strict_ = strict_;
  element.parent_ = this;
  element.index_ = index;
  return element;
}

std::optional<Value> Value::Member(std::string_view key) const {
  if (!reading()) return Value((*target_)[std::string(key)]);
  const json* found = FindMember(source_, key);
  if (found == nullptr) return std::nullopt;
  Value member(*found, errors_);
  member.strict_ = strict_;
  member.parent_ = this;
  member.key_ = key;
  return member;
}

void Value::Others(const std::vector<std::string_view>& known, Opaque& others) const {
  if (!reading()) {
    if (!others.json.empty()) target_->update(json::parse(others.json));
    return;
  }
  json rest;
  for (const auto& [key, member] : source_->get_ref<const json::object_t&>()) {
    if (std::ranges::find(known, key) == known.end()) rest[key] = member;
  }
  if (!rest.is_null()) others.json = Dump(rest);
}

Fields::Fields(const Value& object) : object_(object) {
  if (reading()) known_.reserve(kUsualFields);
}

std::optional<Value> Fields::Visit(std::string_view key) {
  if (reading()) known_.push_back(key);
  return object_.Member(key);
}

void Fields::InRange(std::string_view key, int& number, int least, int most) {
  const auto member = Visit(key);
  if (!member) return;
  member->Scalar(number);
  if (number < least) member->Fail(fmt::format("must be at least {}, not {}", least, number));
  if (number > most) member->Fail(fmt::format("must be at most {}, not {}", most, number));
}

void Fields::Rest(Opaque& rest) {
  object_.Others(known_, rest);
  IgnoreRest();
}

void Fields::Finish() const {
  if (!object_.RefusesUnknownMembers()) return;
  for (const std::string_view key : object_.Keys()) {
    const auto member = object_.Member(key);
    if (!member || std::ranges::find(known_, key) != known_.end()) continue;
    const std::vector<std::string> known(known_.begin(), known_.end());
    const auto nearest = Nearest(key, known, 1);
    if (!nearest.empty()) {
      member->Fail(fmt::format("unknown field; did you mean {}?", nearest[0]));
    } else {
      member->Fail("unknown field; " + (known.empty() ? "none is taken here" : "use " + Join(known, ", ")));
    }
  }
}

const json* FindMember(const json* object, std::string_view key) {
  if (object == nullptr) return nullptr;
  const auto found = object->find(key);
  return found == object->end() || found->is_null() ? nullptr : &*found;
}

std::string WriteDocument(const std::function<void(const Value&)>& fill) {
  json document;
  fill(Value(document));
  return Dump(document);
}

}  // namespace shunter::api
