// How the device talks to a worker process.
//
// They share a mailbox. The device writes a Job there and sends a byte over the job channel, with
// the profile's file if there is one. The worker runs it, writes a Report and replies. Passing the
// buffers' descriptors costs more than a small run, so the worker asks for them only if it lacks a
// mapping. Users' programs run in the worker, so the device trusts nothing that it gets from there.
#pragma once

#include <misc/trinity_emul.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "emul/backend/memo.h"
#include "profile/profile.h"

namespace trinity::emul {

// The descriptors that a worker starts with.
inline constexpr int kJobChannelFd = 3;
inline constexpr int kCacheChannelFd = 4;
inline constexpr int kMailboxFd = 5;

// What a worker sends over the job channel.
enum class Reply : uint8_t { kReportIsReady, kNeedsBuffers };

// Part of a buffer. With a size of 0 there is no buffer.
struct Slice {
  uint32_t descriptor;  // an index into those that are sent on request
  uint64_t buffer_id;
  uint64_t buffer_size;
  uint64_t offset;
  uint64_t size;
};

struct Job {
  uint64_t file_id;
  int32_t req_id;
  uint32_t first_instruction;
  uint32_t num_descriptors;
  uint32_t num_segments;
  bool corrupt;
  profile::Machine machine;
  Memo memo;
  Slice program;
  Slice metadata;
  Slice extended_metadata;
  std::array<Slice, TRIV2_MAX_SEGMENTS> segments;
  char profile_path[TRINITY_EMUL_PATH_MAX];  // empty if there is no file
};

struct Report {
  enum class Ending : uint32_t { kFailed, kPaused, kFinished };

  Ending ending;
  uint32_t next_instruction;
  Memo memo;
  uint32_t num_records;
  int64_t total_cycles;
  int64_t input_footprint;
  int64_t output_footprint;
  profile::Totals totals;
  char complaint[1024];  // why it failed; or, if it finished, why its profile has no file
};

struct Mailbox {
  std::atomic<bool> pause;
  Job job;
  Report report;
  std::array<triv2_op_profile, profile::kMaxRecords> records;  // takes memory only as it is used
};

// Sent over the cache channel: which of its cached mappings a worker should drop.
struct Forget {
  enum class What : uint64_t { kBuffer, kFile, kEverything };

  What what;  // only kEverything is acknowledged, with one byte
  uint64_t id = 0;
};

}  // namespace trinity::emul
