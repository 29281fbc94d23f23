#include "emul/worker/replay/recording.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "base/file.h"

namespace trinity::emul {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = ".run";

Result<RunKey> ReadKey(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::array<std::byte, sizeof(RunHead)> start;
  const ssize_t count = fd ? read(fd.get(), start.data(), start.size()) : -1;
  if (count < 0) return FailErrno("cannot read it");
  return DecodeRunKey(std::span(start).first(count));
}

struct Differences {
  Differences(const RunKey& wanted, const RunKey& recorded)
      : tensors(wanted.tensors != recorded.tensors),
        weights(wanted.weights != recorded.weights),
        other_tops(wanted.tops != recorded.tops ? recorded.tops : 0) {
    for (size_t i = 0; i < wanted.num_inputs; ++i) {
      if (wanted.inputs[i] != recorded.inputs[i]) inputs.push_back(i);
    }
    const size_t after = wanted.num_inputs;
    state =
        !tensors && after < wanted.inputs.size() && wanted.inputs[after] != recorded.inputs[after];
  }

  // A run of the same model is nearer than one that only shares an input.
  auto Distance() const { return std::tuple(tensors, weights, inputs.size(), state, other_tops); }

  std::string Describe() const {
    std::vector<std::string> parts;
    if (tensors) parts.emplace_back("the tensors' shapes or places");
    if (weights) parts.emplace_back("the weights");
    for (const size_t index : inputs) parts.push_back(fmt::format("input {}", index));
    if (state) parts.emplace_back("the state that earlier runs left");
    if (other_tops != 0) {
      parts.push_back(fmt::format("the device (recorded on {} TOPS)", other_tops));
    }
    if (parts.empty()) return "the file's name, which must stay as it was recorded";
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  bool tensors;
  bool weights;
  bool state;
  uint32_t other_tops;
  std::vector<size_t> inputs;
};

}  // namespace

std::string Recording::FolderOf(const RunKey& key) const {
  return fmt::format("{}/{}", folder_, Hex(key.program));
}

std::string Recording::PathOf(const RunKey& key) const {
  return fmt::format("{}/{}{}", FolderOf(key), Hex(DigestOf(BytesOf(key))), kSuffix);
}

Status Recording::Save(const RecordedRun& run) const {
  const std::string folder = FolderOf(run.key);
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) {
    return FailErrno("cannot create {}", folder);
  }
  return WriteAtomically(PathOf(run.key), EncodeRun(run));
}

std::string Recording::ExplainMiss(const RunKey& key) const {
  std::optional<Differences> nearest;
  std::string nearest_path;
  std::string unreadable;
  std::error_code error;
  for (fs::directory_iterator file(FolderOf(key), error); file != end(file);
       file.increment(error)) {
    const std::string& path = file->path().native();
    if (!path.ends_with(kSuffix)) continue;
    const Result<RunKey> recorded = ReadKey(path);
    if (!recorded) {
      unreadable = fmt::format(" (passed over {}: {})", path, recorded.error().reason);
    } else if (Differences found(key, *recorded);
               !nearest || found.Distance() < nearest->Distance()) {
      nearest = std::move(found);
      nearest_path = path;
    }
  }
  if (!nearest) {
    return fmt::format("it differs in the program, of which {} holds no run{}", folder_,
                       unreadable);
  }
  return fmt::format("it differs in {} from the nearest, {}{}", nearest->Describe(), nearest_path,
                     unreadable);
}

}  // namespace trinity::emul
