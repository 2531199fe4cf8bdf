#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/meta.h"
#include "api/quantity.h"

// A struct is mapped to JSON once, for both directions:
//
//   void Map(Fields& field, Taint& taint) { field("key", taint.key); ... }
//
// and then read with Read() or written with Write(). `Map` is found by argument-dependent lookup.
namespace shunter::api {

// No more are listed for one document.
inline constexpr size_t kMaxErrors = 20;

// One place in a JSON document that is being read or written.
class Value {
 public:
  // For reading. Errors are appended to `errors`, when it is given.
  Value(const nlohmann::json& source, std::vector<FieldError>* errors) : source_(&source), errors_(errors) {}
  // For writing.
  explicit Value(nlohmann::json& target) : target_(&target) {}

  bool reading() const { return source_ != nullptr; }
  bool IsText() const;
  void Fail(std::string text) const;

  void Scalar(std::string& text) const;
  void Scalar(bool& flag) const;
  void Scalar(int& number) const;
  void Scalar(int64_t& number) const;
  void Scalar(double& number) const;
  void Scalar(Time& time) const;
  void Scalar(Quantity& quantity) const;
  void Scalar(Opaque& opaque) const;
  // One of `names`, by position.
  void Choice(size_t& index, std::span<const std::string_view> names) const;

  // Each makes the value an array or an object when writing, and checks that it is one when reading.
  size_t BeginArray(size_t size_to_write) const;
  bool BeginObject() const;
  std::vector<std::string_view> Keys() const;

  // A child refers to its parent for its path, and must not outlive it.
  Value Element(size_t index) const;
  // Nothing, when reading a member that is absent or null.
  std::optional<Value> Member(std::string_view key) const;

  // The members that are not in `known`.
  void Others(const std::vector<std::string_view>& known, Opaque& others) const;
  // Children inherit this.
  void TakeUnknownMembers() { strict_ = false; }
  bool RefusesUnknownMembers() const { return strict_ && errors_ != nullptr; }

 private:
  std::string Path() const;

  const nlohmann::json* source_ = nullptr;
  nlohmann::json* target_ = nullptr;
  std::vector<FieldError>* errors_ = nullptr;
  bool strict_ = true;
  const Value* parent_ = nullptr;
  std::string_view key_;
  std::optional<size_t> index_;
};

class Fields;

template <typename T>
concept Mapped = requires(Fields& fields, T& object) { Map(fields, object); };
template <typename T>
concept ScalarField = requires(const Value& value, T& field) { value.Scalar(field); };
template <typename T>
concept NamedEnum = requires(T choice) { NamesOf(choice); };

template <Mapped T>
void Transfer(const Value& value, T& object);

template <ScalarField T>
void Transfer(const Value& value, T& field) {
  value.Scalar(field);
}

template <NamedEnum T>
void Transfer(const Value& value, T& field) {
  auto index = static_cast<size_t>(field);
  value.Choice(index, NamesOf(field));
  if (value.reading()) field = static_cast<T>(index);
}

template <typename T>
void Transfer(const Value& value, std::optional<T>& field) {
  Transfer(value, value.reading() || !field ? field.emplace() : *field);
}

template <typename T>
void Transfer(const Value& value, std::vector<T>& list) {
  const size_t size = value.BeginArray(list.size());
  if (value.reading()) list.assign(size, T{});
  for (size_t i = 0; i < size; ++i) Transfer(value.Element(i), list[i]);
}

template <typename T>
void Transfer(const Value& value, std::map<std::string, T, std::less<>>& map) {
  if (!value.BeginObject()) return;
  if (!value.reading()) {
    for (auto& [key, entry] : map) Transfer(*value.Member(key), entry);
    return;
  }
  for (const std::string_view key : value.Keys()) {
    if (const auto member = value.Member(key)) Transfer(*member, map[std::string(key)]);
  }
}

// The members of one JSON object.
class Fields {
 public:
  explicit Fields(const Value& object);

  // Left out when writing, if it is empty.
  template <typename T>
  void operator()(std::string_view key, T& field) {
    if (reading() || !IsEmpty(field)) Always(key, field);
  }

  // Left out when writing, if it has its type's default value.
  template <typename T>
  void Sparse(std::string_view key, T& field) {
    if (reading() || field != T{}) (*this)(key, field);
  }

  // Written even when it is empty.
  template <typename T>
  void Always(std::string_view key, T& field) {
    if (const auto member = Visit(key)) Transfer(*member, field);
  }

  // A constant, or what follows from other fields. It is never read.
  template <typename T>
  void Output(std::string_view key, T value) {
    if (!reading()) (*this)(key, value);
  }

  // The only member of a map that has no struct of its own.
  template <typename T>
  void Within(std::string_view map, std::string_view key, T& field) {
    const auto member = Visit(map);
    if (!member || !member->BeginObject()) return;
    Fields inner(*member);
    inner(key, field);
    inner.Finish();
  }

  // An error when it is missing.
  template <typename T>
  void Required(std::string_view key, T& field) {
    Always(key, field);
    if (!object_.Member(key)) object_.Fail("needs the field " + std::string(key));
  }

  // A number that is an error outside its bounds.
  void InRange(std::string_view key, int& number, int least, int most);
  // An error in the object as a whole, unless `holds`.
  void Require(bool holds, std::string text) const {
    if (!holds) object_.Fail(std::move(text));
  }
  // A member that may be present and is not read.
  void Skip(std::string_view key) { known_.push_back(key); }
  // Carries every member not named so far. Call it last.
  void Rest(Opaque& rest);
  // Members not named are no error, here or within the members that are named after this call.
  void IgnoreRest() { object_.TakeUnknownMembers(); }
  // Reports the members that nothing named.
  void Finish() const;

  bool reading() const { return object_.reading(); }

 private:
  template <typename T>
  static bool IsEmpty(const T& field) {
    if constexpr (requires { field.empty(); }) return field.empty();
    if constexpr (requires { field.has_value(); }) return !field.has_value();
    if constexpr (std::same_as<T, Opaque>) return field.json.empty();
    return false;
  }

  std::optional<Value> Visit(std::string_view key);

  Value object_;
  std::vector<std::string_view> known_;
};

template <Mapped T>
void Transfer(const Value& value, T& object) {
  if (!value.BeginObject()) return;
  Fields fields(value);
  Map(fields, object);
  fields.Finish();
}

// Fields that cannot be read keep their defaults, and are listed in `errors` when that is given.
template <typename T>
T Read(const nlohmann::json& source, std::vector<FieldError>* errors = nullptr) {
  T object{};
  Transfer(Value(source, errors), object);
  return object;
}

// Null if the member is absent or null, or `object` is.
const nlohmann::json* FindMember(const nlohmann::json* object, std::string_view key);

// One field of an object that is only read: At<bool>(node, "spec", "unschedulable"). Its default if it is absent.
template <typename T, typename... Keys>
T At(const nlohmann::json& object, const Keys&... path) {
  const nlohmann::json* found = &object;
  ((found = FindMember(found, path)), ...);
  return found == nullptr ? T{} : Read<T>(*found);
}

// Calls `fill` on an empty document and returns that as compact text.
std::string WriteDocument(const std::function<void(const Value&)>& fill);

template <typename T>
std::string Write(T object) {
  return WriteDocument([&](const Value& value) { Transfer(value, object); });
}

}  // namespace shunter::api
