// libtriv2-sim.so: the open simulator behind mRPsim's entry point.
#include "emul/worker/mrpsim_entry.h"

#include <npubinfmt.h>

#include "base/file.h"
#include "emul/sim/timing/timing.h"
#include "emul/worker/backend.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

MutableByteView AsBytes(char* start, size_t size) {
  return std::as_writable_bytes(std::span(start, start != nullptr ? size : 0));
}

// The call passes no sizes, so the header's are all there is to go by.
Result<MappedRun> MapRun(char* program, char** segments, char* metadata) {
  const auto header = Load<npubin_meta>(AsBytes(metadata, sizeof(npubin_meta)));
  if (!CHECK_NPUBIN(header.magiccode) || header.segment_num > MAX_SEGMENTS) {
    return Fail(EINVAL, "the metadata is not the header of a .tvn file");
  }
  MappedRun run{.program = AsBytes(program, header.program_size),
                .metadata = AsBytes(metadata, sizeof header)};
  for (uint32_t i = 0; i < header.segment_num; ++i) {
    run.segments.push_back(AsBytes(segments[i], header.segment_size[i]));
  }
  return run;
}

Status Simulate(MappedRun run, std::string_view command_file, const std::string& profile_stem) {
  run.terms.machine = sim::BuiltInMachine(command_file.ends_with(kCommandFile2Tops) ? 2 : 8);
  const std::atomic<bool> never{false};
  const Backend::Ending ending =
      TRY(MakeSimBackend(TRY(LoadSettings()).num_threads)->Execute(run, never));
  return WriteFile(profile_stem + ".rec", profile::EncodeRec(*std::get<SharedProfile>(ending)));
}

}  // namespace
}  // namespace trinity::emul

void run_triv2_emul(char* program, char** segments, char* metadata, const char* cmd_path,
                    const char* prof_path) {
  using namespace trinity;
  const Status ran = emul::MapRun(program, segments, metadata).and_then([&](const auto& run) {
    return emul::Simulate(run, cmd_path, prof_path);
  });
  if (!ran) log::Error("run_triv2_emul: {}", ran.error().reason);
}
