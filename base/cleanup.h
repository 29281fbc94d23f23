#pragma once

#include <functional>
#include <utility>

namespace trinity {

// Runs an action when it is destroyed or assigned over: a subscription, a claim, a reservation.
class [[nodiscard]] Cleanup {
 public:
  Cleanup() = default;
  explicit Cleanup(std::function<void()> action) : action_(std::move(action)) {}
  Cleanup(Cleanup&& other) noexcept : action_(std::exchange(other.action_, nullptr)) {}
  Cleanup& operator=(Cleanup other) noexcept {
    action_.swap(other.action_);
    return *this;
  }
  ~Cleanup() {
    if (action_) action_();
  }

  explicit operator bool() const { return action_ != nullptr; }

 private:
  std::function<void()> action_;
};

}  // namespace trinity
