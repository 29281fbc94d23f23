#include "host/profiles.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/file.h"
#include "base/folder_share.h"
#include "base/text.h"

namespace trinity::host {
namespace {

static_assert(sizeof(npu_profile_layer) == sizeof(triv2_op_profile));
static_assert(offsetof(npu_profile_layer, visa_opcode) == offsetof(triv2_op_profile, opcode));
static_assert(offsetof(npu_profile_layer, node_id) == offsetof(triv2_op_profile, reserved));

// More than the runs that can be queued, plus those whose profiles the device keeps.
constexpr size_t kMaxEntries = 512;
constexpr int64_t kNoLayer = -1;
constexpr uint64_t kMaxFileBytes = uint64_t{1} << 30;

// Hardware has no such command, and no file.
std::string FilePath(const DeviceNode& node, int req_id) {
  trinity_emul_profile_path request{.req_id = req_id};
  if (!node.Send(ioctls::kEmulProfilePath, request)) return "";
  return std::string(FieldText(request.path));
}

Result<RunProfile> ReadFromDevice(const DeviceNode& node, int req_id) {
  trinity_ioctl_profile_meta meta{.req_id = req_id};
  auto found = node.Send(ioctls::kGetProfileMeta, meta);
  if (!found && found.error().code == ENOENT) {
    return Fail(ENOENT,
                "request {} has no profile: it has not finished, or is no longer among the last 32 "
                "of this process",
                req_id);
  }
  TRY(found);
  // The path comes first, since a device may drop the profile with its last byte.
  RunProfile profile{FilePath(node, req_id), meta.total_cycles, meta.input_footprint,
                     meta.output_footprint};
  profile.layers.resize(meta.profile_size / sizeof(npu_profile_layer));
  trinity_ioctl_profile_buff request{
      .req_id = req_id,
      .profile_size = static_cast<uint32_t>(std::span(profile.layers).size_bytes()),
      .profile_buf = profile.layers.data()};
  TRY(node.Send(ioctls::kGetProfileBuff, request));
  // The posted drivers leave the footprints to us.
  if (profile.input_footprint < 0) {
    profile.input_footprint = profile.output_footprint = 0;
    for (const npu_profile_layer& record : profile.layers) {
      profile.input_footprint += record.dram_read_bytes;
      profile.output_footprint += record.dram_write_bytes;
    }
  }
  return profile;
}

void AssignLayers(std::span<npu_profile_layer> records, const model::LayerTable* table) {
  std::map<int64_t, int64_t> layer_of_instruction;
  if (table != nullptr) {
    for (const auto& [instruction, ids] : table->origins) {
      if (!ids.empty()) layer_of_instruction.emplace(instruction, ids.front());
    }
  }
  for (npu_profile_layer& record : records) {
    const auto found = layer_of_instruction.find(int64_t{record.visa_prog_seq});
    record.node_id = found != layer_of_instruction.end() ? found->second : kNoLayer;
  }
}

int64_t BytesMoved(const npu_profile_layer& record) {
  return record.dram_read_bytes + record.dram_write_bytes;
}

void Accumulate(npu_profile_layer& layer, const npu_profile_layer& record) {
  // A layer's opcode is that of its computation, and not of the transfers around it.
  if (BytesMoved(record) == 0) layer.visa_opcode = record.visa_opcode;
  layer.running_cycles += record.running_cycles;
  layer.dram_read_bytes += record.dram_read_bytes;
  layer.dram_write_bytes += record.dram_write_bytes;
  layer.sram_read_bytes += record.sram_read_bytes;
  layer.sram_write_bytes += record.sram_write_bytes;
  if (record.start_cycles < layer.start_cycles) layer.start_cycles = record.start_cycles;
  if (record.end_cycles > layer.end_cycles) layer.end_cycles = record.end_cycles;
}

// In the order in which the layers first appear.
std::vector<npu_profile_layer> SumByLayer(std::span<const npu_profile_layer> records,
                                          const model::LayerTable& table) {
  std::map<int64_t, std::string_view> names{{kNoLayer, "(no layer)"}};
  for (const auto& [id, name] : table.layers) names.emplace(id, name);
  std::map<int64_t, size_t> positions;
  std::vector<npu_profile_layer> layers;
  for (const npu_profile_layer& record : records) {
    const int64_t id = record.node_id;
    const auto [position, is_new] = positions.emplace(id, layers.size());
    if (is_new) {
      SetField(layers.emplace_back(record).name, names[id]);
    } else {
      Accumulate(layers[position->second], record);
    }
  }
  return layers;
}

// Applications on different emulators have the same request ids, and may share the folder.
std::string TagIn(const std::string& folder) {
  static std::mutex mutex;
  static auto* const share = new FolderShare;  // threads may still call during exit
  const std::scoped_lock lock(mutex);
  return share->TagIn(folder);
}

}  // namespace

Status KeepFileIn(const std::string& folder, RunProfile& profile) {
  if (folder.empty() || profile.path.empty()) return {};
  std::error_code ignored;  // creating the file tells
  std::filesystem::create_directories(folder, ignored);
  const std::filesystem::path source = profile.path;
  if (std::filesystem::equivalent(folder, source.parent_path(), ignored)) return {};
  const Bytes contents = TRY(ReadFile(profile.path, kMaxFileBytes));
  const std::string path =
      fmt::format("{}/{}{}.rec", folder, source.stem().string(), TagIn(folder));
  // The folder may be shared, so this follows no link, and lets nobody else read the file.
  unlink(path.c_str());
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return FailErrno("cannot create {}", path);
  TRY(WriteAll(file.get(), contents));
  profile.path = path;
  return {};
}

std::shared_ptr<ProfileTicket> UnreadProfiles::Add(
    int req_id, std::shared_ptr<const model::LayerTable> layers) {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() == kMaxEntries) entries_.pop_back();
  entries_.push_front({req_id, std::move(layers), std::make_shared<ProfileTicket>()});
  return entries_.front().ticket;
}

Result<RunProfile> UnreadProfiles::Fetch(const DeviceNode& node, int req_id,
                                         profile_level_type level) {
  std::unique_lock lock(mutex_);
  const auto entry = std::ranges::find(entries_, req_id, &Entry::req_id);
  if (entry == entries_.end()) {
    return Fail(ENOENT, "request {} is no recent run of this handle, or its profile was fetched",
                req_id);
  }
  if (!entry->ticket->is_ready) {
    return Fail(ENOENT, "request {} has no profile: its latest run has failed, or has not finished",
                req_id);
  }
  const std::shared_ptr<const model::LayerTable> table = entry->layers;
  if (level == PROFILE_LEVEL_LAYER && !table) {
    return Fail(EINVAL, "the model has no layer tables; ask for PROFILE_LEVEL_VISA");
  }
  RunProfile profile = TRY(ReadFromDevice(node, req_id));
  std::erase_if(entries_, [&](const Entry& each) { return each.req_id == req_id; });
  lock.unlock();

  AssignLayers(profile.layers, table.get());
  if (table && level != PROFILE_LEVEL_VISA) profile.layers = SumByLayer(profile.layers, *table);
  return profile;
}

}  // namespace trinity::host
