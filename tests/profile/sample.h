#pragma once

#include "profile/profile.h"

namespace trinity::test {

// A convolution and two DSP instructions of one layer, small enough to add up by eye.
inline profile::Profile SampleProfile() {
  using enum profile::Block;
  return {.total_cycles = 1000,
          .records = {{kNnaDmaIn, 0, 0, 100, 800, 800},
                      {kNna, 0, 100, 500, 0, 0, 12'800},
                      {kNnaDmaOut, 0, 500, 550, 400, 400},
                      {kDspDmaIn, 1, 550, 750, 400, 400},
                      {kDsp, 1, 750, 800},
                      {kDsp, 2, 800, 900},
                      {kDspDmaOut, 2, 900, 1000, 16, 16}},
          .instructions = {{"CONV_I8", 0x14, 0, 2, {1, 5, 5, 16}},
                           {"RESHAPE_I8", 0x44, 1, 1, {1, 1, 1, 400}},
                           {"SOFTMAX_I8", 0x5c, 1, 1, {1, 1, 1, 16}}},
          .layers = {"stem", "head"},
          .machine = profile::Machine{"tiny", 500, 8, 8, 8, 1024, 1024, 8, 0, 0},
          .device = 1,
          .req_id = 7};
}

// The same, with what later releases have added.
inline profile::Profile AdvisedProfile() {
  profile::Profile profile = SampleProfile();
  profile.machine->plan_memory = 1;
  profile.peaks = {1000, 416, 4096};
  profile.advice = {{{1, 2}, "Drop the <img> head.", 400}, {{0}, "Narrow the stem.", 100}};
  return profile;
}

}  // namespace trinity::test
