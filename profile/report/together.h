// What rate several models can hold on one device. It runs one request at a time, so a frame that
// needs one run of each takes the sum of their times.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace trinity::profile {

struct Together {
  struct Member {
    std::string name;  // the user's text
    int32_t req_id = 0;
    int64_t cycles = 0;
  };

  uint32_t device = 0;
  std::optional<Machine> machine;  // none if the back end names no clock
  std::vector<Member> members;

  int64_t Cycles() const;
};

// One for each device. `profiles` has those of the first name, then as many of the second, and so
// on.
std::vector<Together> AddUp(std::span<const std::string> names, std::span<const Profile> profiles);

// How often in a second the machine can do so many cycles.
double RateOf(int64_t cycles, const Machine& machine);

// The answer in a sentence, and with a table of the models before it.
std::string Verdict(const Together& together);
std::string TogetherText(const Together& together, size_t width);

}  // namespace trinity::profile
