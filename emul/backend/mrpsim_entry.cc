// libtriv2-sim.so: the open simulator behind mRPsim's entry point.
#include "emul/backend/mrpsim_entry.h"

#include <npubinfmt.h>

#include "base/file.h"
#include "emul/backend/backend.h"
#include "emul/sim/timing/timing.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

MutableByteView AsBytes(char* start, size_t size) {
  return std::as_writable_bytes(std::span(start, start != nullptr ? size : 0));
}

// The call passes no sizes, so the header's are all there is to go by.
Result<Task> MakeTask(char* program, char** segments, char* metadata) {
  const auto header = Load<npubin_meta>(AsBytes(metadata, sizeof(npubin_meta)));
  if (!CHECK_NPUBIN(header.magiccode) || header.segment_num > MAX_SEGMENTS) {
    return Fail(EINVAL, "the metadata is not the header of a .tvn file");
  }
  Task task{.program = AsBytes(program, header.program_size)};
  for (uint32_t i = 0; i < header.segment_num; ++i) {
    task.segments.push_back(AsBytes(segments[i], header.segment_size[i]));
  }
  return task;
}

Status Run(Task task, std::string_view command_file, const std::string& profile_stem) {
  task.machine = sim::BuiltInMachine(command_file.ends_with(kCommandFile2Tops) ? 2 : 8);
  const std::atomic<bool> never{false};
  const Backend::Ending ending = TRY(MakeSimBackend(TRY(LoadSettings()))->Run(task, never));
  return WriteFile(profile_stem + ".rec", profile::EncodeRec(std::get<Finished>(ending).profile));
}

}  // namespace
}  // namespace trinity::emul

void run_triv2_emul(char* program, char** segments, char* metadata, const char* cmd_path,
                    const char* prof_path) {
  using namespace trinity;
  const Status ran = emul::MakeTask(program, segments, metadata).and_then([&](const auto& task) {
    return emul::Run(task, cmd_path, prof_path);
  });
  if (!ran) log::Error("run_triv2_emul: {}", ran.error().reason);
}
