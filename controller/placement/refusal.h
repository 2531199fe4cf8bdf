#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

namespace shunter::placement {

// A value of `status.reason`.
struct Reason {
  int precedence = 0;  // Where a job's choices differ, the lowest names its state.
  std::string_view name;
  bool routine = false;  // Waiting is all that the user has to do.

  auto operator<=>(const Reason&) const = default;
};

inline std::string_view NameOf(const Reason& reason) { return reason.name; }

namespace reason {

inline constexpr Reason kUnknownAccelerator{10, "UnknownAccelerator"};
inline constexpr Reason kUnknownPool{20, "UnknownPool"};
inline constexpr Reason kConcurrencyLimit{30, "ConcurrencyLimit", true};
inline constexpr Reason kQuotaExceeded{40, "QuotaExceeded"};
inline constexpr Reason kBudgetExhausted{45, "BudgetExhausted"};
inline constexpr Reason kCreateRefused{50, "CreateRefused"};
inline constexpr Reason kOutOfStock{60, "OutOfStock"};
inline constexpr Reason kScheduleTimeout{70, "ScheduleTimeout"};
inline constexpr Reason kKubeletRejected{80, "KubeletRejected"};
inline constexpr Reason kPoolLimit{90, "PoolLimit"};
inline constexpr Reason kReserved{100, "Reserved", true};
inline constexpr Reason kNodesHeld{110, "NodesHeld", true};
inline constexpr Reason kInsufficientCapacity{120, "InsufficientCapacity", true};
inline constexpr Reason kTierNotAllowed{130, "TierNotAllowed"};
inline constexpr Reason kNoMatchingNodes{140, "NoMatchingNodes"};
inline constexpr Reason kHoldingOut{150, "HoldingOut", true};

// Those for which a job falls back. Their counters exist from the start.
inline constexpr std::array kOfFallbacks = {
    kUnknownAccelerator, kUnknownPool,          kConcurrencyLimit, kQuotaExceeded,   kCreateRefused,
    kOutOfStock,         kScheduleTimeout,      kKubeletRejected,  kPoolLimit,       kReserved,
    kNodesHeld,          kInsufficientCapacity, kTierNotAllowed,   kNoMatchingNodes, kBudgetExhausted};

}  // namespace reason

// Only other jobs' leaving can lift these.
inline bool IsForRoom(const Reason& why) {
  return why == reason::kInsufficientCapacity || why == reason::kNodesHeld || why == reason::kReserved;
}

// The facts of a refusal that has only fixed words, or someone else's.
struct Verbatim {
  std::string text;

  std::string Describe() const { return text; }
  bool operator==(const Verbatim&) const = default;
};

// Why a job may not have some devices, as data. The facts are any struct that has `==` and `Describe()`, and that
// points into nothing. Only a status or a command asks for the words. Leave out what the words do not show, since a job
// is stepped whenever its facts change.
class Refusal {
 public:
  template <typename Facts>
  Refusal(Reason reason, Facts facts) : reason_(reason), facts_(std::make_shared<Of<Facts>>(std::move(facts))) {}

  const Reason& reason() const { return reason_; }
  std::string Describe() const { return facts_->Describe(); }
  bool operator==(const Refusal& other) const { return reason_ == other.reason_ && facts_->Equals(*other.facts_); }

 private:
  struct Any {
    virtual ~Any() = default;
    virtual std::string Describe() const = 0;
    virtual bool Equals(const Any& other) const = 0;
  };

  template <typename Facts>
  struct Of : Any {
    explicit Of(Facts value) : facts(std::move(value)) {}
    std::string Describe() const override { return facts.Describe(); }
    bool Equals(const Any& other) const override {
      const auto* alike = dynamic_cast<const Of*>(&other);
      return alike != nullptr && alike->facts == facts;
    }

    Facts facts;
  };

  Reason reason_;
  std::shared_ptr<const Any> facts_;
};

}  // namespace shunter::placement
