#include "cli/nnpackage.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"
#include "compiler/wording.h"
#include "toolkit/json_text.h"

namespace trinity::cli {
namespace {

namespace fs = std::filesystem;
using toolkit::Json;

constexpr uint64_t kMaxManifestBytes = 16 << 20;
// onert passes over this member of the manifest. It tells our packages from others.
constexpr const char* kWriterKey = "written-by";
constexpr const char* kWriterName = "triv2 split, version 1";

fs::path ManifestPath(const std::string& folder) { return fs::path(folder) / "metadata/MANIFEST"; }

// The result has a list of texts called "models".
Result<Json> ReadManifest(const std::string& folder) {
  const std::string path = ManifestPath(folder);
  const Bytes text = TRY(ReadFile(path, kMaxManifestBytes));
  Json manifest = Json::parse(AsText(text), nullptr, /*allow_exceptions=*/false,
                              /*ignore_comments=*/true);
  if (!manifest.is_object()) return Fail(EINVAL, "{} is not a JSON object", path);
  const Json& models = manifest["models"];
  if (!models.is_array() || !std::all_of(models.begin(), models.end(),
                                         [](const Json& name) { return name.is_string(); })) {
    return Fail(EINVAL, "{} has no list of files called \"models\"", path);
  }
  return manifest;
}

std::string TypeOfPart(const model::Part& part) {
  if (part.on_npu) return "tvn";
  return model::IsTflite(part.file) ? "tflite" : "circle";
}

// The number in the middle is the subgraph's.
std::string TripleOf(const model::Port& port) {
  return fmt::format("{}:0:{}", port.part, port.index);
}

Json TriplesOf(const std::vector<model::Port>& ports) {
  Json triples = Json::array();
  for (const model::Port& port : ports) triples.push_back(TripleOf(port));
  return triples;
}

Json ManifestOf(const model::Package& package) {
  Json manifest{{"major-version", "1"},
                {"minor-version", "3"},
                {"patch-version", "0"},
                {kWriterKey, kWriterName}};
  for (size_t i = 0; i < package.parts.size(); ++i) {
    manifest["models"].push_back(FileNameOf(package, i));
    manifest["model-types"].push_back(TypeOfPart(package.parts[i]));
  }
  manifest["pkg-inputs"] = TriplesOf(package.wiring.inputs);
  manifest["pkg-outputs"] = TriplesOf(package.wiring.outputs);
  manifest["model-connect"] = Json::array();
  for (const auto& [from, to] : package.wiring.joints) {
    manifest["model-connect"].push_back({{"from", TripleOf(from)}, {"to", TriplesOf(to)}});
  }
  return manifest;
}

// The files of a package that we wrote into this folder, if there is one.
std::vector<fs::path> OwnFilesIn(const std::string& folder) {
  Result<Json> manifest = ReadManifest(folder);
  if (!manifest || (*manifest)[kWriterKey] != kWriterName) return {};
  std::vector<fs::path> files{ManifestPath(folder)};
  for (size_t index = 0; const Json& name : (*manifest)["models"]) {
    // The user may have put a model of their own into the list.
    const fs::path file = name.get<std::string>();
    if (file == fmt::format("part{}{}", index++, file.extension().string())) {
      files.push_back(folder / file);
    }
  }
  return files;
}

using NewFiles = std::vector<std::pair<fs::path, ByteView>>;

fs::path DraftOf(const fs::path& path) { return fs::path(path) += ".partial"; }

// The old package stays whole until all of the new one is on the disk. The old manifest goes first
// and the new one comes last, so no manifest ever joins parts of both.
Status Exchange(const std::vector<fs::path>& old_files, const NewFiles& new_files) {
  std::error_code error;
  for (const auto& [path, bytes] : new_files) TRY(WriteFile(DraftOf(path), bytes));
  for (const fs::path& path : old_files) {
    if (!fs::remove(path, error) && error) {
      return Fail(error.value(), "cannot remove {}: {}", path.string(), error.message());
    }
  }
  for (const auto& [path, bytes] : new_files) {
    fs::rename(DraftOf(path), path, error);
    if (error) return Fail(error.value(), "cannot write {}: {}", path.string(), error.message());
  }
  return {};
}

}  // namespace

bool IsNnpackage(const std::string& folder) {
  std::error_code ignored;
  return fs::exists(ManifestPath(folder), ignored);
}

Result<std::vector<PackagedModel>> ModelsOfNnpackage(const std::string& folder) {
  Json manifest = TRY(ReadManifest(folder));
  const Json types = std::move(manifest["model-types"]);
  std::vector<PackagedModel> models;
  for (const Json& name : manifest["models"]) {
    const fs::path path = fs::path(folder) / name.get<std::string>();
    const bool has_type = types.is_array() && models.size() < types.size();
    models.push_back({path, has_type ? types[models.size()] == "tvn"
                                     : Lowercase(path.extension().string()) == ".tvn"});
  }
  return models;
}

Result<std::vector<std::string>> NpuPartsOf(const std::string& folder) {
  std::vector<std::string> on_npu;
  std::vector<std::string> on_cpu;
  for (const PackagedModel& part : TRY(ModelsOfNnpackage(folder))) {
    if (part.on_npu) {
      on_npu.push_back(part.path);
    } else {
      on_cpu.push_back(fs::path(part.path).filename());
    }
  }
  if (on_npu.empty()) return Fail(EINVAL, "no part of the package {} runs on the NPU", folder);
  if (!on_cpu.empty()) {
    Say(fmt::format("the CPU's time, for {}, is not counted", model::ShortList(on_cpu)));
  }
  return on_npu;
}

std::string FileNameOf(const model::Package& package, size_t part) {
  return fmt::format("part{}.{}", part, TypeOfPart(package.parts[part]));
}

Status WriteNnpackage(const std::string& folder, const model::Package& package,
                      const std::string& source) {
  if (folder.empty()) return Fail(EINVAL, "the package's folder has no name");
  const std::string manifest = toolkit::JsonText(ManifestOf(package));
  NewFiles new_files;
  for (size_t i = 0; i < package.parts.size(); ++i) {
    new_files.emplace_back(fs::path(folder) / FileNameOf(package, i), package.parts[i].file);
  }
  new_files.emplace_back(ManifestPath(folder), TextBytes(manifest));

  std::error_code error;
  const std::vector<fs::path> old_files = OwnFilesIn(folder);
  for (const fs::path& path : old_files) {
    if (!fs::equivalent(path, source, error)) continue;
    return Fail(EEXIST, "that would replace {}, which is the source model; name another folder",
                source);
  }
  for (const auto& [path, bytes] : new_files) {
    if (std::ranges::count(old_files, path) > 0 || !fs::exists(fs::symlink_status(path, error))) {
      continue;
    }
    return Fail(EEXIST, "that would overwrite {}, which `triv2 split` did not write",
                path.string());
  }
  fs::create_directories(ManifestPath(folder).parent_path(), error);
  if (error) return Fail(error.value(), "cannot create the folder {}: {}", folder, error.message());
  Status exchanged = Exchange(old_files, new_files);
  for (const auto& [path, bytes] : new_files) fs::remove(DraftOf(path), error);
  return exchanged;
}

}  // namespace trinity::cli
