// Reading a run's profile from the device, by instruction or by layer.
#pragma once

#include <typedef.h>

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "ioctl/device_node.h"
#include "model/layer_table.h"

namespace trinity::host {

struct RunProfile {
  std::string path;  // of the .rec file; empty if there is none
  int64_t total_cycles = 0;
  int64_t input_footprint = 0;
  int64_t output_footprint = 0;
  std::vector<npu_profile_layer> layers;
};

// Copies the profile's file to `folder` and updates its path, unless either is empty or the file is
// there already. A service does not share the application's idea of where profiles go.
Status KeepFileIn(const std::string& folder, RunProfile& profile);

// A profile is given out only once its run has ended for the application too, which may take it as
// the sign that the outputs are in place. Until then the device may have that of an earlier run.
struct ProfileTicket {
  std::atomic<bool> is_ready = false;
};

// The recent runs of one handle whose profiles have not been fetched. Safe on any thread.
class UnreadProfiles {
 public:
  // `layers` is null if the model has no layer tables.
  std::shared_ptr<ProfileTicket> Add(int req_id, std::shared_ptr<const model::LayerTable> layers);

  // Succeeds once for each run; afterwards it fails with ENOENT.
  Result<RunProfile> Fetch(const DeviceNode& node, int req_id, profile_level_type level);

 private:
  struct Entry {
    int req_id;
    std::shared_ptr<const model::LayerTable> layers;
    std::shared_ptr<ProfileTicket> ticket;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;  // newest first
};

}  // namespace trinity::host
