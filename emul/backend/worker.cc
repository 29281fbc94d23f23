#include "emul/backend/worker.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "base/argv.h"
#include "base/file.h"
#include "base/text.h"

namespace trinity::emul {
namespace {

constexpr int kForgetTimeoutMs = 250;

// `inherited` become the descriptors from kJobChannelFd up.
Result<pid_t> SpawnProcess(const std::vector<std::string>& command,
                           std::span<const int> inherited) {
  const int first_unused = kJobChannelFd + static_cast<int>(inherited.size());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Cleanup destroy_actions([&] { posix_spawn_file_actions_destroy(&actions); });
  // Copies above the targets, so that placing one cannot overwrite another.
  std::vector<UniqueFd> copies;
  for (int target = kJobChannelFd; const int fd : inherited) {
    if (!copies.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, first_unused))) {
      return FailErrno("cannot start a worker");
    }
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target++);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, first_unused);
  // The launcher's input and output are its application's.
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

  // In a process group of its own, a Ctrl-C that the application handles does not cost it a run.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const Cleanup destroy_attributes([&] { posix_spawnattr_destroy(&attributes); });
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  errno =
      posix_spawn(&pid, command[0].c_str(), &actions, &attributes, Argv(command).data(), environ);
  if (errno == EAGAIN) {
    return Fail(EAGAIN, "cannot start a worker: too many processes (see `ulimit -u`)");
  }
  if (errno != 0) return FailErrno("cannot start {}", command[0]);
  return pid;
}

std::string DescribeEnd(int status) {
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  return fmt::format("died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

// Adds the region's descriptor to `descriptors`, unless it is there already.
Slice ToSlice(const Region& region, std::vector<int>& descriptors) {
  if (region.size == 0) return {};
  const Buffer& buffer = *region.buffer;
  const size_t index = std::ranges::find(descriptors, buffer.fd.get()) - descriptors.begin();
  if (index == descriptors.size()) descriptors.push_back(buffer.fd.get());
  return {static_cast<uint32_t>(index), buffer.id, buffer.size, region.offset, region.size};
}

}  // namespace

Result<std::string> FindWorkerProgram() {
  // Looked up once: after an upgrade the running program is a deleted file.
  static const std::string path = BesideProgram(TRINITY_WORKER_FROM_BIN);
  if (access(path.c_str(), X_OK) != 0) {
    return FailErrno("the installation is incomplete: cannot run {}", path);
  }
  return path;
}

Result<std::unique_ptr<Worker>> Worker::Spawn(const Settings& settings, uint32_t device) {
  auto worker = std::make_unique<Worker>();
  const UniqueFd mailbox = TRY(CreateMemfd("triv2-mailbox"));
  // Sealed, so that the worker cannot make our accesses fault.
  if (ftruncate(mailbox.get(), sizeof(Mailbox)) != 0 ||
      fcntl(mailbox.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return FailErrno("cannot size a worker's mailbox");
  }
  worker->mailbox_ = TRY(Mapping::Create(mailbox.get(), sizeof(Mailbox)));
  Channel their_jobs;
  Channel their_cache;
  std::tie(worker->jobs_, their_jobs) = TRY(Channel::CreatePair());
  std::tie(worker->cache_, their_cache) = TRY(Channel::CreatePair());

  std::vector<std::string> command = AsAssignments(settings);
  command.insert(command.begin(), {TRY(FindWorkerProgram()), std::to_string(device)});
  worker->pid_ =
      TRY(SpawnProcess(command, std::array{their_jobs.fd(), their_cache.fd(), mailbox.get()}));
  return worker;
}

Worker::~Worker() {
  if (alive()) KillAndReap();
}

int Worker::KillAndReap() {
  int status = 0;
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return status;
}

Status Worker::Start(const Work& work) {
  unsent_buffers_.clear();
  Job& job = mailbox().job;
  job.file_id = static_cast<uint64_t>(work.file);
  job.req_id = work.req_id;
  job.corrupt = work.corrupt;
  job.first_instruction = work.first_instruction;
  job.memo = work.memo;
  job.machine = work.machine;
  job.program = ToSlice(work.program, unsent_buffers_);
  job.metadata = ToSlice(work.metadata, unsent_buffers_);
  job.extended_metadata = ToSlice(work.extended_metadata, unsent_buffers_);
  job.num_segments = work.segments.size();
  for (size_t i = 0; i < work.segments.size(); ++i) {
    job.segments[i] = ToSlice(work.segments[i], unsent_buffers_);
  }
  const std::string profile_path = work.profile_file ? work.profile_file->path() : "";
  SetField(job.profile_path, profile_path);
  job.num_descriptors = unsent_buffers_.size();
  mailbox().pause = false;
  if (profile_path.empty()) return jobs_.Send(BytesOf(std::byte{}));
  return jobs_.Send(BytesOf(std::byte{}), std::array{work.profile_file->fd()});
}

Status Worker::SendBuffers() {
  const std::vector<int> descriptors = std::exchange(unsent_buffers_, {});
  for (std::span rest = descriptors; !rest.empty();) {
    const size_t count = std::min(rest.size(), Channel::kMaxDescriptors);
    TRY(jobs_.Send(BytesOf(std::byte{}), rest.first(count)));
    rest = rest.subspan(count);
  }
  return {};
}

std::optional<Result<Progress>> Worker::Collect() {
  Reply reply{};
  if (!jobs_.Receive(MutableBytesOf(reply))) {
    return Fail(ECANCELED, "the back end's worker {}", DescribeEnd(KillAndReap()));
  }
  if (reply != Reply::kNeedsBuffers) return ReadReport();
  const Status sent = SendBuffers();
  if (sent) return std::nullopt;
  KillAndReap();
  return Fail(ECANCELED, "the back end's worker got no buffers: {}", sent.error().reason);
}

Result<Progress> Worker::ReadReport() const {
  const Report report = mailbox().report;
  if (report.ending == Report::Ending::kPaused) {
    return Progress{report.next_instruction, report.memo};
  }
  if (report.ending != Report::Ending::kFinished || report.num_records > profile::kMaxRecords) {
    return Fail(ECANCELED, "{}", FieldText(report.complaint));
  }
  const ByteView records = std::as_bytes(std::span(mailbox().records).first(report.num_records));
  return Progress{.profile = {report.total_cycles, report.input_footprint, report.output_footprint,
                              std::make_shared<Bytes>(records.begin(), records.end())},
                  .file_complaint = std::string(FieldText(report.complaint)),
                  .totals = report.totals};
}

void Worker::Tell(Forget forget) {
  std::byte token{};
  const auto acknowledged_within = [&](int timeout_ms) {
    return cache_.WaitForMessage(timeout_ms) && cache_.Receive(MutableBytesOf(token));
  };
  const bool wait = forget.what == Forget::What::kEverything;
  if (wait) acknowledged_within(0);  // one that came too late for an earlier call
  // A lost message only delays what the worker does anyway for mappings that lie idle.
  if (cache_.Send(BytesOf(forget)) && wait) acknowledged_within(kForgetTimeoutMs);
}

}  // namespace trinity::emul
