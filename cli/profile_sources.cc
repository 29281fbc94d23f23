#include "cli/profile_sources.h"

#include <algorithm>

#include "base/text.h"
#include "cli/load_model.h"
#include "cli/run_device.h"
#include "profile/rec_file.h"
#include "toolkit/inference.h"
#include "toolkit/request_profile.h"

namespace trinity::cli {
namespace {

using profile::Profile;

Result<Profile> ProfileOfRequest(uint32_t device, int32_t req_id) {
  const DeviceNode node = TRY(DeviceNode::Open(device));
  TRY(node.Identify());
  return toolkit::ProfileOfRequest(node, req_id);
}

Result<Profile> StoredProfile(const std::string& source, uint32_t device) {
  const std::optional<uint64_t> req_id = ParseUnsigned(source);
  if (!req_id) return profile::ReadRecFile(source);
  if (*req_id > INT32_MAX) return Fail(EINVAL, "{} is too large for a request id", source);
  return ProfileOfRequest(device, static_cast<int32_t>(*req_id));
}

Result<std::vector<Profile>> RunModel(const toolkit::Emulator& emulator,
                                      const std::vector<std::string>& sources,
                                      const std::vector<uint32_t>& devices,
                                      const ModelFlags& flags) {
  std::vector<toolkit::InputFile> files = TRY(ReadInputFiles(std::span(sources).subspan(1)));
  const model::Compiled compiled = TRY(LoadModel(sources.front(), flags, files));
  // Cycles do not depend on the data, so zeros will do, and so will any range of pixels.
  std::vector<toolkit::Input> inputs;
  if (!files.empty()) {
    auto edges = TRY(toolkit::EdgesOf(compiled.tvn, model::Side::kInput));
    const auto has_range = [](const toolkit::ModelEdge& edge) {
      return toolkit::ChoosePixelScale(edge, {}).has_value();
    };
    toolkit::PixelRange range;
    if (!std::ranges::all_of(edges, has_range)) range = {{0, 1}};
    inputs = TRY(DecodeInputs(edges, std::move(files), range));
  }
  std::vector<Profile> profiles;
  for (const uint32_t device : devices) {
    auto inference = TRY(
        toolkit::Inference::Prepare(TRY(OpenForRunning(emulator, device)), compiled.tvn, inputs));
    TRY(inference.Run());
    profiles.push_back(TRY(toolkit::ProfileOfRequest(inference.node(), inference.req_id())));
  }
  return profiles;
}

}  // namespace

bool IsModelPath(const std::string& path) {
  const std::string name = Lowercase(path);
  return name.ends_with(".tvn") || name.ends_with(".tflite") || name.ends_with(".circle");
}

Result<std::vector<Profile>> GatherProfiles(const std::vector<std::string>& sources,
                                            const std::vector<uint32_t>& devices,
                                            const SettingsFlags& settings,
                                            const ModelFlags& flags) {
  if (std::any_of(sources.begin() + 1, sources.end(), IsModelPath)) {
    return Fail(EINVAL,
                "a model must come first and alone; --save keeps its profile as a .rec "
                "file, to compare with others");
  }
  if (IsModelPath(sources.front())) {
    const auto emulator = TRY(toolkit::Emulator::Find(TRY(LoadSettings(settings))));
    return RunModel(emulator, sources, devices, flags);
  }
  TRY(flags.RequireNone());
  if (!settings.assignments.empty() || !settings.config_file.empty()) {
    return Fail(EINVAL, "settings cannot change a stored profile; give the .tvn or .tflite model");
  }
  std::vector<Profile> profiles;
  profiles.reserve(sources.size());
  for (const std::string& source : sources) {
    profiles.push_back(TRY(StoredProfile(source, devices.front())));
  }
  return profiles;
}

}  // namespace trinity::cli
