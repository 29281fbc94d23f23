#include "emul/runner/worker_process.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <ctime>

#include "base/file.h"
#include "base/text.h"

namespace trinity::emul {
namespace {

// Adds the region's descriptor to `descriptors`, unless it is there already.
Slice ToSlice(const Region& region, std::vector<int>& descriptors) {
  if (region.size == 0) return {};
  const Buffer& buffer = *region.buffer;
  const size_t index = std::ranges::find(descriptors, buffer.fd.get()) - descriptors.begin();
  if (index == descriptors.size()) descriptors.push_back(buffer.fd.get());
  return {static_cast<uint32_t>(index),
          buffer.kind,
          buffer.id,
          buffer.size,
          region.offset,
          region.size};
}

Outcome SenselessReply() {
  return outcome::WorkerFailed{"the back end's worker gave a reply that makes no sense"};
}

}  // namespace

Result<int> OpenWorkerProgram() {
  static const Result<int> program = []() -> Result<int> {
    const std::string path = BesideProgram(TRINITY_WORKER_FROM_BIN);
    if (access(path.c_str(), X_OK) != 0) {
      return FailErrno("the installation is incomplete: cannot run {}", path);
    }
    const int fd = open(path.c_str(), O_PATH | O_CLOEXEC);
    if (fd < 0) return FailErrno("cannot open {}", path);
    return fd;
  }();
  return program;
}

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::Spawn(const WorkerPlan& plan) {
  auto worker = std::make_unique<WorkerProcess>();
  worker->mailbox_file_ = TRY(CreateMemfd("triv2-mailbox"));
  const int mailbox = worker->mailbox_file_.get();
  // Sealed, so that the worker cannot make our accesses fault.
  if (ftruncate(mailbox, kMailboxFileBytes) != 0 ||
      fcntl(mailbox, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return FailErrno("cannot size a worker's mailbox");
  }
  worker->mailbox_ = TRY(Mapping::Create(mailbox, sizeof(Mailbox)));
  Channel their_runs;
  Channel their_cache;
  std::tie(worker->runs_, their_runs) = TRY(Channel::CreatePair());
  std::tie(worker->cache_, their_cache) = TRY(Channel::CreatePair());

  std::vector<std::string> command = AsAssignments(plan.settings);
  command.insert(command.begin(), {"triv2-worker", std::to_string(plan.device),
                                   plan.serves_strangers ? "shared" : "private"});
  const std::array inherited{their_runs.fd(), their_cache.fd(), mailbox, TRY(OpenWorkerProgram())};
  worker->pid_ =
      TRY(trinity::Spawn(DescriptorPath(kProgramFd), command, inherited, /*share_streams=*/false));
  return worker;
}

WorkerProcess::~WorkerProcess() {
  if (pid_ == 0) return;
  Kill();
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void WorkerProcess::Kill() const {
  if (pid_ != 0) kill(pid_, SIGKILL);
}

bool WorkerProcess::HasEnded() {
  if (pid_ != 0 && waitpid(pid_, &wait_status_, WNOHANG) != 0) pid_ = 0;
  return pid_ == 0;
}

std::chrono::nanoseconds WorkerProcess::ProcessorTime() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

Status WorkerProcess::Start(const Run<Region>& run, const std::string& profile_path, bool paused) {
  unsent_buffers_.clear();
  Mailbox& box = mailbox();
  box.terms = run.terms;
  is_survey_ = run.terms.is_survey;
  box.program = ToSlice(run.program, unsent_buffers_);
  box.metadata = ToSlice(run.metadata, unsent_buffers_);
  box.extended_metadata = ToSlice(run.extended_metadata, unsent_buffers_);
  box.num_segments = run.segments.size();
  for (size_t i = 0; i < run.segments.size(); ++i) {
    box.segments[i] = ToSlice(run.segments[i], unsent_buffers_);
  }
  box.num_descriptors = unsent_buffers_.size();
  box.profile_path[profile_path.copy(box.profile_path, sizeof box.profile_path - 1)] = '\0';
  box.pause = paused;
  box.estimated_cycles.store(0, std::memory_order_relaxed);
  if (box.bell.exchange(Bell::kRung) == Bell::kWatched) return {};
  return runs_.Send(BytesOf(std::byte{}));
}

Status WorkerProcess::SendBuffers() {
  const std::vector<int> descriptors = std::exchange(unsent_buffers_, {});
  for (std::span rest = descriptors; !rest.empty();) {
    const size_t count = std::min(rest.size(), Channel::kMaxDescriptors);
    TRY(runs_.Send(BytesOf(std::byte{}), rest.first(count)));
    rest = rest.subspan(count);
  }
  return {};
}

WorkerProcess::News WorkerProcess::Collect() {
  Word word{};
  if (!runs_.Receive(MutableBytesOf(word))) return Lost{};
  if (word == Word::kNeedsReplacing) return NeedsReplacing{};
  if (word != Word::kNeedsBuffers) return ReadReply();
  const Status sent = SendBuffers();
  if (sent) return StillRunning{};
  return Lost{", having got no buffers: " + sent.error().reason};
}

Outcome WorkerProcess::ReadReply() {
  const Reply reply = mailbox().reply;
  if (reply.ending == Reply::Ending::kSurveyed && is_survey_) {
    return outcome::Surveyed{std::make_shared<Survey>(mailbox().survey)};
  }
  if (reply.ending == Reply::Ending::kPaused) return outcome::Paused{reply.paused_at};
  if (reply.ending != Reply::Ending::kFinished) {
    return outcome::Refused{std::string(FieldText(reply.complaint))};
  }
  if (reply.profile_slot >= kProfileSlots) return SenselessReply();
  std::shared_ptr<const RunProfile>& profile = profiles_[reply.profile_slot];
  if (reply.rec_bytes != 0) {
    profile.reset();
    profile = ReadProfile(reply);
  }
  if (!profile) return SenselessReply();
  return outcome::Finished{profile};
}

std::shared_ptr<const RunProfile> WorkerProcess::ReadProfile(const Reply& reply) const {
  if (reply.num_records > profile::kMaxRecords || reply.rec_bytes > profile::kMaxRecBytes ||
      !RangeFits(reply.request_at, profile::kRecStampBytes, reply.rec_bytes)) {
    return nullptr;
  }
  RunProfile profile{reply.summary, Bytes(reply.num_records * sizeof(triv2_op_profile)),
                     Bytes(reply.rec_bytes), reply.request_at};
  if (!ReadAt(mailbox_file_.get(), sizeof(Mailbox), profile.records) ||
      !ReadAt(mailbox_file_.get(), sizeof(Mailbox) + profile.records.size(), profile.rec)) {
    return nullptr;
  }
  return std::make_shared<const RunProfile>(std::move(profile));
}

}  // namespace trinity::emul
