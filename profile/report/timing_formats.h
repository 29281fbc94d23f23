// The forms of the report of `triv2 run --timing`. Each keeps models' names as plain text.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "profile/timing/device_timing.h"

namespace trinity::profile {

struct TimingReport {
  std::string title;                      // the user's text
  std::span<const DeviceTiming> devices;  // by their numbers
  bool has_computed = true;               // device.compute
};

// "12.345".
std::string MillisecondsText(Duration time);

// What late calls do to a device's figures, and the remedy. Empty if it had none.
std::string LateCallsNote(const DeviceTiming& device, bool has_computed);

// What a reader must know of every report.
std::string TimingCaveat(bool has_computed);

// The models that `model` waited for, as indices, with the longest wait first.
std::vector<size_t> WaitedFor(const ModelTiming& model);

std::string TimingText(const TimingReport& report, size_t width);
std::string TimingJson(const TimingReport& report);
// One page that needs no other file and no network.
std::string TimingHtml(const TimingReport& report);

}  // namespace trinity::profile
