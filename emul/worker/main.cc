// triv2-worker DEVICE shared|private SECTION.KEY=VALUE...: carries out one user's runs for one
// device. See emul/protocol.h.
#include <sys/prctl.h>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"
#include "base/timers.h"
#include "emul/worker/backend.h"
#include "emul/worker/confinement.h"
#include "emul/worker/corrupt.h"
#include "emul/worker/mapping_cache.h"
#include "emul/worker/replay/replay.h"
#include "emul/worker/run_memory.h"
#include "emul/worker/surveyor.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

using namespace std::chrono_literals;

// After a run, an application in a loop sends its next sooner than we could sleep and be woken.
constexpr auto kShortGap = 150us;

std::unique_ptr<Backend> MakeChosenBackend(const Settings& settings, uint32_t device,
                                           Mailbox& mailbox) {
  switch (settings.backend) {
    case BackendKind::kMrpsim:
      return MakeMrpsimBackend(settings, settings.TopsOf(device), mailbox.profile_path);
    case BackendKind::kNull:
      return MakeNullBackend();
    case BackendKind::kReplay:
      return MakeReplayBackend(settings.replay_dir, settings.TopsOf(device));
    case BackendKind::kSim:
      break;
  }
  return MakeSimBackend(settings.num_threads, [&mailbox](int64_t cycles) {
    mailbox.estimated_cycles.store(cycles, std::memory_order_relaxed);
  });
}

std::unique_ptr<Backend> MakeBackend(const Settings& settings, uint32_t device, Mailbox& mailbox) {
  std::unique_ptr<Backend> backend = MakeChosenBackend(settings, device, mailbox);
  if (settings.record_dir.empty()) return backend;
  return MakeRecorder(std::move(backend), settings.record_dir, settings.TopsOf(device));
}

[[noreturn]] void Exit(const Status& status) {
  const bool failed = !status && status.error().code != EPIPE;
  if (failed) log::Error("{}", status.error().reason);
  _exit(failed ? 1 : 0);
}

// A write to such a segment would otherwise end the worker, and with no reason given.
Status CheckReadOnlySegments(const MappedRun& run, std::span<const Slice> segments) {
  const auto is_read_only = [](const Slice& each) {
    return each.kind == BufferKind::kReadOnlyDmaBuf;
  };
  if (std::ranges::none_of(segments, is_read_only)) return {};
  const auto survey = std::make_unique<Survey>();
  SurveyModel(run.program, run.metadata, *survey);
  for (const Survey::Extent& extent : survey->extents()) {
    if (extent.is_written != 0 && extent.segment < segments.size() &&
        is_read_only(segments[extent.segment])) {
      return Fail(
          EACCES,
          "segment {} is a read-only dma-buf, but the model writes {}; export it with O_RDWR",
          extent.segment, FieldText(extent.label));
    }
  }
  return {};
}

class RunServer {
 public:
  RunServer(const Settings& settings, uint32_t device, Mapping mailbox)
      : mapping_(std::move(mailbox)), backend_(MakeBackend(settings, device, this->mailbox())) {}

  // Returns when the device has gone.
  Status Serve(const std::function<bool()>& is_stale) {
    // A back end that hangs must not outlive the device either.
    TRY(StartThread([this] {
      cache_.Tend(Channel(UniqueFd(kCacheChannelFd)));
      _exit(0);
    })).detach();
    for (;;) {
      TRY(AwaitRun());
      if (is_stale()) return runs_.Send(BytesOf(Word::kNeedsReplacing));
      const Result<Reply> reply = MapAndExecute();
      mailbox().reply = reply.value_or(Reply{.ending = Reply::Ending::kFailed});
      if (!reply) SetField(mailbox().reply.complaint, reply.error().reason);
      mailbox().bell = watches_bell_ ? Bell::kWatched : Bell::kUnwatched;
      TRY(runs_.Send(BytesOf(Word::kReplyIsReady)));
    }
  }

 private:
  Mailbox& mailbox() const { return *reinterpret_cast<Mailbox*>(mapping_.bytes().data()); }

  Result<std::vector<UniqueFd>> Receive() const {
    std::byte token{};
    return runs_.Receive(MutableBytesOf(token));
  }

  Status AwaitRun() {
    const auto since = Clock::now();
    if (watches_bell_) {
      std::atomic<Bell>& bell = mailbox().bell;
      while (bell == Bell::kWatched && Clock::now() - since < kShortGap) sched_yield();
      if (bell.exchange(Bell::kUnwatched) == Bell::kRung) return {};
    }
    TRY(Receive());
    watches_bell_ = Clock::now() - since < kShortGap;
    return {};
  }

  Result<std::vector<UniqueFd>> AskForBuffers() const {
    TRY(runs_.Send(BytesOf(Word::kNeedsBuffers)));
    std::vector<UniqueFd> descriptors;
    while (descriptors.size() < mailbox().num_descriptors) {
      std::ranges::move(TRY(Receive()), std::back_inserter(descriptors));
    }
    return descriptors;
  }

  Result<Reply> MapAndExecute() {
    const Mailbox& box = mailbox();
    RunMemory memory(cache_, static_cast<uint64_t>(box.terms.file), [this] {
      auto received = AskForBuffers();
      // Descriptors that are still in the channel would be mistaken for those of the next run.
      if (!received) Exit(Failure(received.error()));
      return std::move(*received);
    });
    MappedRun run{box.terms};
    run.program = TRY(memory.Map(box.program));
    run.metadata = TRY(memory.Map(box.metadata));
    if (run.terms.is_survey) {
      SurveyModel(run.program, run.metadata, mailbox().survey);
      return Reply{Reply::Ending::kSurveyed};
    }
    run.extended_metadata = TRY(memory.Map(box.extended_metadata));
    for (uint32_t i = 0; i < box.num_segments; ++i) {
      run.segments.push_back(TRY(memory.Map(box.segments[i])));
    }
    TRY(CheckReadOnlySegments(run, std::span(box.segments).first(box.num_segments)));

    const Backend::Ending ending = TRY(backend_->Execute(run, box.pause));
    if (const auto* paused = std::get_if<Checkpoint>(&ending)) {
      return Reply{Reply::Ending::kPaused, *paused};
    }
    if (run.terms.corrupt && !run.terms.skips_computing) TRY(CorruptFirstOutput(run));
    return HandOver(std::get<SharedProfile>(ending));
  }

  Result<Reply> HandOver(const SharedProfile& profile) {
    Reply reply{.ending = Reply::Ending::kFinished};
    reply.profile_slot = std::ranges::find(handed_over_, profile) - handed_over_.begin();
    if (reply.profile_slot < kProfileSlots) return reply;

    const std::vector<triv2_op_profile> ops = profile::ToOpProfiles(*profile);
    const ByteView records = std::as_bytes(std::span(ops));
    const Bytes rec = profile::EncodeRec(*profile);
    TRY(WriteAt(kMailboxFd, sizeof(Mailbox), records));
    TRY(WriteAt(kMailboxFd, sizeof(Mailbox) + records.size(), rec));
    reply.profile_slot = next_slot_++ % kProfileSlots;
    reply.rec_bytes = rec.size();
    reply.num_records = ops.size();
    reply.request_at = profile::RequestOffset(*profile);
    reply.summary = {profile->total_cycles, profile->InputFootprint(), profile->OutputFootprint(),
                     profile->Sum()};
    handed_over_[reply.profile_slot] = profile;
    return reply;
  }

  const Mapping mapping_;
  const std::unique_ptr<Backend> backend_;
  const Channel runs_{UniqueFd(kRunChannelFd)};
  MappingCache cache_;
  std::array<SharedProfile, kProfileSlots> handed_over_;
  uint32_t next_slot_ = 0;
  bool watches_bell_ = false;  // true if the last gap between runs was short
};

Status Main(std::span<char*> arguments) {
  // Not being dumpable keeps the workers of different users, which share a uid, out of each other.
  TRY(DropCapabilities());
  const auto device = arguments.size() < 2 ? std::nullopt : ParseUnsigned(arguments[0]);
  if (!device) return Fail(EINVAL, "trinity-cuse and `triv2 run` start this program themselves");
  prctl(PR_SET_NAME, "triv2-worker");
  close(kProgramFd);
  const Settings settings = TRY(LoadSettings({"", {arguments.begin() + 2, arguments.end()}}));
  const RecordingFolders folders = FindRecordingFolders(settings);
  // A private device may run unconfined: its only user gains nothing by escaping from the worker,
  // and some hosts have no seccomp.
  const Status confined = Confine(settings);
  if (arguments[1] != std::string_view("private")) TRY(confined);
  RunServer server(settings, *device, TRY(Mapping::Create(kMailboxFd, sizeof(Mailbox))));
  // The server is never destroyed, since its other thread runs until the process ends.
  Exit(server.Serve([&] { return FindRecordingFolders(settings) != folders; }));
}

}  // namespace
}  // namespace trinity::emul

TRINITY_PROGRAM("triv2-worker")

int main(int argc, char** argv) {
  trinity::emul::Exit(trinity::emul::Main({argv + 1, argv + argc}));
}
