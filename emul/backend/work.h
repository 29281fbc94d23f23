// A run, as the device hands it to a back end.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "emul/backend/memo.h"
#include "ioctl/device.h"
#include "profile/profile.h"
#include "profile/profile_map.h"

namespace trinity::emul {

// A reference to a buffer, which keeps its memory alive.
struct Buffer {
  uint64_t id;
  uint64_t size;
  UniqueFd fd;
};

// A range that has been checked to lie inside its buffer.
struct Region {
  std::shared_ptr<const Buffer> buffer;
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct Work {
  FileId file{};
  uid_t uid = 0;
  int32_t req_id = 0;
  Region program;
  Region metadata;           // may be empty
  Region extended_metadata;  // may be empty
  std::vector<Region> segments;
  bool corrupt = false;  // a fault rule wants its output spoilt
  uint32_t first_instruction = 0;
  Memo memo{};
  std::unique_ptr<profile::ProfileFile> profile_file;  // may be null
  profile::Machine machine;
};

struct Progress {
  std::optional<uint32_t> paused_before;  // an instruction; none if the run finished
  Memo memo{};
  profile::ServedProfile profile;
  std::string file_complaint;  // why the profile file could not be written
  profile::Totals totals;
};

}  // namespace trinity::emul
