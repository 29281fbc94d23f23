#include "cli/profile_sources.h"

#include <algorithm>
#include <iterator>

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

Result<std::vector<Profile>> RunModel(const toolkit::Emulator& emulator, const std::string& path,
                                      std::span<const std::string> input_paths,
                                      const std::vector<uint32_t>& devices,
                                      const ModelFlags& flags) {
  std::vector<toolkit::InputFile> files = TRY(ReadInputFiles(input_paths));
  const model::Compiled compiled = TRY(LoadModel(path, flags, files));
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

std::span<const std::string> ModelsAmong(std::span<const std::string> sources) {
  return {sources.begin(), std::ranges::find_if_not(sources, IsModelPath)};
}

Result<std::vector<Profile>> GatherProfiles(const std::vector<std::string>& sources,
                                            const std::vector<uint32_t>& devices,
                                            const SettingsFlags& settings,
                                            const ModelFlags& flags) {
  const std::span models = ModelsAmong(sources);
  const std::span others = std::span(sources).subspan(models.size());
  if (std::ranges::any_of(others, IsModelPath) || (models.size() > 1 && !others.empty())) {
    return Fail(EINVAL,
                "give one model and then its inputs, or several models and no inputs; --save keeps "
                "a model's profile as a .rec file, to compare with stored ones");
  }
  std::vector<Profile> profiles;
  if (!models.empty()) {
    const auto emulator = TRY(toolkit::Emulator::Find(TRY(LoadSettings(settings))));
    for (const std::string& path : models) {
      std::ranges::move(TRY(RunModel(emulator, path, others, devices, flags)),
                        std::back_inserter(profiles));
    }
    return profiles;
  }
  TRY(flags.RequireNone());
  if (!settings.assignments.empty() || !settings.config_file.empty()) {
    return Fail(EINVAL, "settings cannot change a stored profile; give the model itself");
  }
  profiles.reserve(sources.size());
  for (const std::string& source : sources) {
    profiles.push_back(TRY(StoredProfile(source, devices.front())));
  }
  return profiles;
}

}  // namespace trinity::cli
