// How the runner talks to a worker process. Users' programs run there, so the runner trusts nothing
// that it gets back.
//
// They share a mailbox. The runner writes a run there and rings its bell; the worker carries it
// out, writes a Reply and sends a Word over the run channel. Passing descriptors or a profile costs
// more than a small run, so each crosses only when the other side lacks it.
#pragma once

#include <misc/trinity_emul.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "base/spawn.h"
#include "emul/run.h"
#include "profile/rec_file.h"

namespace trinity::emul {

// The descriptors that a worker starts with.
enum WorkerFd : int { kRunChannelFd = kFirstInheritedFd, kCacheChannelFd, kMailboxFd, kProgramFd };

// A Region on its way. With a size of 0 there is no buffer.
struct Slice {
  uint32_t descriptor;  // an index into those that are sent on request
  BufferKind kind;
  uint64_t buffer_id;
  uint64_t buffer_size;
  uint64_t offset;
  uint64_t size;
};

// Unless the worker is watching the bell, whoever rings it also sends a byte over the run channel.
enum class Bell : uint32_t { kUnwatched, kWatched, kRung };

// What a worker sends over the run channel.
enum class Word : uint8_t { kReplyIsReady, kNeedsBuffers, kNeedsReplacing };

// How many profiles both sides remember.
inline constexpr uint32_t kProfileSlots = 4;

struct Reply {
  enum class Ending : uint32_t { kFailed, kPaused, kFinished, kSurveyed };

  Ending ending;
  Checkpoint paused_at;
  uint32_t profile_slot;
  // If this is not 0, the slot gets a new profile, whose records and .rec follow the mailbox.
  uint32_t rec_bytes;
  uint32_t num_records;
  uint32_t request_at;
  ProfileSummary summary;
  char complaint[1024];  // why it failed
};

struct Mailbox {
  std::atomic<Bell> bell;
  std::atomic<bool> pause;
  std::atomic<int64_t> estimated_cycles;  // 0 until the back end knows, which sim does beforehand
  RunTerms terms;
  uint32_t num_descriptors;
  uint32_t num_segments;
  Slice program;
  Slice metadata;
  Slice extended_metadata;
  std::array<Slice, TRIV2_MAX_SEGMENTS> segments;
  char profile_path[TRINITY_EMUL_PATH_MAX];  // for a back end that writes the file itself
  Reply reply;
  Survey survey;
};

// The mailbox's file takes memory only as it is used.
inline constexpr uint64_t kMailboxFileBytes =
    sizeof(Mailbox) + (profile::kMaxRecords * sizeof(triv2_op_profile)) + profile::kMaxRecBytes;

// Sent over the cache channel: which of its cached mappings a worker should drop.
struct Forget {
  enum class What : uint64_t { kBuffer, kFile, kEverything };

  What what;  // only kEverything is acknowledged, with one byte
  uint64_t id = 0;
};

}  // namespace trinity::emul
