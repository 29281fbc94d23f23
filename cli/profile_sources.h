// Where `triv2 profile` gets its profiles: .rec files, request ids, or models that it runs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/model_flags.h"
#include "emul/settings.h"
#include "profile/profile.h"

namespace trinity::cli {

// Whether the name ends in .tvn, .tflite or .circle.
bool IsModelPath(const std::string& path);

// The sources that are models, which come first.
std::span<const std::string> ModelsAmong(std::span<const std::string> sources);

// Each model gives a profile for each of `devices`; other sources give one each.
Result<std::vector<profile::Profile>> GatherProfiles(const std::vector<std::string>& sources,
                                                     const std::vector<uint32_t>& devices,
                                                     const SettingsFlags& settings,
                                                     const ModelFlags& flags);

}  // namespace trinity::cli
