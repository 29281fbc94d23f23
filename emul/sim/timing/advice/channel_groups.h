// The tensors whose numbers of channels can only change together.
//
// A convolution may give any number of channels. Depthwise, pooling and element-wise layers hand
// that number on, and an addition ties two branches to it, until further convolutions take it in.
#pragma once

#include "emul/sim/timing/advice/advice.h"

namespace trinity::sim {

class ChannelGroups {
 public:
  struct Group {
    // 0 if it cannot change, because a copy, a softmax or another such layer depends on it.
    uint32_t channels = 0;
    bool has_edge = false;

    bool operator==(const Group&) const = default;
  };

  explicit ChannelGroups(const Dataflow& flow);

  // The same number for all tensors of a group.
  uint32_t IdOf(uint32_t tensor) const { return ids_[tensor]; }
  const Group& Of(uint32_t tensor) const { return groups_[ids_[tensor]]; }

  struct Narrowed {
    Dataflow flow;
    std::vector<uint32_t> steps;  // those that give the channels, or take them from the application
  };
  // Gives the groups with these ids, which have `from` channels, only `to`.
  Narrowed Narrow(std::span<const uint32_t> ids, uint32_t from, uint32_t to) const;

 private:
  const Dataflow& flow_;
  std::vector<uint32_t> ids_;
  std::vector<Group> groups_;  // by id
};

}  // namespace trinity::sim
