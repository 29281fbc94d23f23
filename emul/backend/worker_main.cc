// triv2-worker DEVICE SECTION.KEY=VALUE...: runs one user's jobs for one device. See protocol.h.
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"
#include "emul/backend/backend.h"
#include "emul/backend/corrupt.h"
#include "emul/backend/mapping_cache.h"
#include "emul/backend/replay/replay.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

// Not being dumpable keeps the workers of different users, which share a uid, out of each other.
Status DropPrivileges() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (syscall(SYS_capset, &header, none.data()) != 0 ||
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0) {
    return FailErrno("cannot drop privileges");
  }
  return {};
}

std::unique_ptr<Backend> MakeChosenBackend(const Settings& settings, uint32_t device) {
  switch (settings.backend) {
    case BackendKind::kMrpsim:
      return MakeMrpsimBackend(settings, settings.TopsOf(device));
    case BackendKind::kNull:
      return MakeNullBackend();
    case BackendKind::kReplay:
      return MakeReplayBackend(settings.replay_dir, settings.TopsOf(device));
    case BackendKind::kSim:
      break;
  }
  return MakeSimBackend(settings);
}

std::unique_ptr<Backend> MakeBackend(const Settings& settings, uint32_t device) {
  std::unique_ptr<Backend> backend = MakeChosenBackend(settings, device);
  if (settings.record_dir.empty()) return backend;
  return MakeRecorder(std::move(backend), settings.record_dir, settings.TopsOf(device));
}

[[noreturn]] void Exit(const Status& status) {
  const bool failed = !status && status.error().code != EPIPE;
  if (failed) log::Error("{}", status.error().reason);
  _exit(failed ? 1 : 0);
}

class JobServer {
 public:
  JobServer(const Settings& settings, uint32_t device, Mapping mailbox)
      : device_(device), backend_(MakeBackend(settings, device)), mapping_(std::move(mailbox)) {}

  // Returns when the device has gone.
  Status Serve() {
    // A back end that hangs must not outlive the device either.
    TRY(StartThread([this] {
      cache_.Tend(Channel(UniqueFd(kCacheChannelFd)));
      _exit(0);
    })).detach();
    for (;;) {
      Result<Report> report = Run(TRY(Receive()));
      mailbox().report = report.value_or(Report{.ending = Report::Ending::kFailed});
      if (!report) SetField(mailbox().report.complaint, report.error().reason);
      TRY(jobs_.Send(BytesOf(Reply::kReportIsReady)));
    }
  }

 private:
  Mailbox& mailbox() const { return *reinterpret_cast<Mailbox*>(mapping_.bytes().data()); }

  Result<std::vector<UniqueFd>> Receive() const {
    std::byte token{};
    return jobs_.Receive(MutableBytesOf(token));
  }

  Result<std::vector<UniqueFd>> AskForBuffers() const {
    TRY(jobs_.Send(BytesOf(Reply::kNeedsBuffers)));
    std::vector<UniqueFd> descriptors;
    while (descriptors.size() < mailbox().job.num_descriptors) {
      std::ranges::move(TRY(Receive()), std::back_inserter(descriptors));
    }
    return descriptors;
  }

  // `buffers` is empty until a slice of this job has needed them.
  Result<std::shared_ptr<Mapping>> Map(const Slice& slice, std::vector<UniqueFd>& buffers) {
    const uint64_t file_id = mailbox().job.file_id;
    if (auto mapping = cache_.Find(slice, file_id)) return mapping;
    if (buffers.empty()) {
      auto received = AskForBuffers();
      // What is still on its way would be taken for the next job.
      if (!received) Exit(Failure(received.error()));
      buffers = std::move(*received);
    }
    return cache_.Add(slice, buffers[slice.descriptor].get(), file_id);
  }

  Result<Report> Run(const std::vector<UniqueFd>& profile_file) {
    const Job& job = mailbox().job;
    std::vector<UniqueFd> buffers;
    std::vector<std::shared_ptr<Mapping>> in_use;
    const auto map = [&](const Slice& slice) -> Result<MutableByteView> {
      if (slice.size == 0) return MutableByteView();
      in_use.push_back(TRY(Map(slice, buffers)));
      return in_use.back()->bytes().subspan(slice.offset, slice.size);
    };
    Task task{.first_instruction = job.first_instruction,
              .profile_path = job.profile_path,
              .machine = job.machine,
              .memo = job.memo};
    task.program = TRY(map(job.program));
    task.metadata = TRY(map(job.metadata));
    task.extended_metadata = TRY(map(job.extended_metadata));
    for (uint32_t i = 0; i < job.num_segments; ++i) {
      task.segments.push_back(TRY(map(job.segments[i])));
    }

    Backend::Ending ending = TRY(backend_->Run(task, mailbox().pause));
    if (const auto* paused = std::get_if<Paused>(&ending)) {
      return Report{Report::Ending::kPaused, paused->next_instruction, paused->memo};
    }
    if (job.corrupt) TRY(CorruptFirstOutput(task));
    auto& [profile, wrote_profile_file] = std::get<Finished>(ending);
    profile.device = device_;
    profile.req_id = job.req_id;
    Report report = Publish(profile);
    if (!task.profile_path.empty() && !wrote_profile_file) {
      const Status written = WriteAll(profile_file.front().get(), profile::EncodeRec(profile));
      if (!written) SetField(report.complaint, written.error().reason);
    }
    return report;
  }

  Report Publish(const profile::Profile& profile) const {
    std::ranges::copy(profile::ToOpProfiles(profile), mailbox().records.begin());
    return {.ending = Report::Ending::kFinished,
            .num_records = static_cast<uint32_t>(profile.records.size()),
            .total_cycles = profile.total_cycles,
            .input_footprint = profile.InputFootprint(),
            .output_footprint = profile.OutputFootprint(),
            .totals = profile.Sum()};
  }

  const uint32_t device_;
  const std::unique_ptr<Backend> backend_;
  const Mapping mapping_;
  const Channel jobs_{UniqueFd(kJobChannelFd)};
  MappingCache cache_;
};

Status Main(std::span<char*> arguments) {
  TRY(DropPrivileges());
  const auto device = arguments.empty() ? std::nullopt : ParseUnsigned(arguments[0]);
  if (!device) return Fail(EINVAL, "trinity-cuse and `triv2 run` start this program themselves");
  const Settings settings = TRY(LoadSettings({"", {arguments.begin() + 1, arguments.end()}}));
  JobServer server(settings, *device, TRY(Mapping::Create(kMailboxFd, sizeof(Mailbox))));
  // The server is never destroyed, since its other thread runs until the process ends.
  Exit(server.Serve());
}

}  // namespace
}  // namespace trinity::emul

int main(int argc, char** argv) {
  trinity::StartProgram("triv2-worker");
  trinity::emul::Exit(trinity::emul::Main({argv + 1, argv + argc}));
}
