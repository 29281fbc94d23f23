#include "model/tvn.h"

#include <algorithm>
#include <bit>

#include "base/file_format.h"

namespace trinity::model {
namespace {

static_assert(std::endian::native == std::endian::little, "the header is the file's image");
static_assert(sizeof(npubin_meta) == NPUBIN_META_SIZE);
static_assert(offsetof(npubin_meta, extended_metasize) == 188);
static_assert(offsetof(npubin_meta, program_size) == 224);
static_assert(offsetof(npubin_meta, input_seg_num) == 1272);
static_assert(offsetof(npubin_meta, output_seg_num) == 1980);
static_assert(offsetof(npubin_meta, input_seg_layout) == 2688);

struct TypeTraits {
  std::string_view name;
  uint32_t size;
};

constexpr std::array<TypeTraits, DATA_TYPE_MODEL> kTypes{{
    {"srnpu", 1},
    {"qasymm8", 1},
    {"qsymm16", 2},
    {"int8", 1},
    {"uint8", 1},
    {"int16", 2},
    {"uint16", 2},
    {"int32", 4},
    {"uint32", 4},
    {"int64", 8},
    {"uint64", 8},
    {"float32", 4},
    {"float64", 8},
}};

constexpr std::array<std::string_view, DATA_LAYOUT_MODEL> kLayouts{"none", "nhwc", "nchw", "triv",
                                                                   "triv2"};

// The header spells the same members twice, once for each side.
template <class Meta>
auto MembersOf(Meta& m, Side side) {
  struct Members {
    decltype((m.input_seg_num)) count;
    decltype((m.input_seg_idx)) segment, offset;
    decltype((m.input_seg_dims)) dims;
    decltype((m.input_seg_quant_type)) type;
    decltype((m.input_seg_quant_z)) zero_point;
    decltype((m.input_seg_quant_s)) scale;
    decltype((m.input_seg_layout)) layout;
  };
  if (side == Side::kInput) {
    return Members{m.input_seg_num,     m.input_seg_idx,        m.input_seg_off,
                   m.input_seg_dims,    m.input_seg_quant_type, m.input_seg_quant_z,
                   m.input_seg_quant_s, m.input_seg_layout};
  }
  return Members{m.output_seg_num,     m.output_seg_idx,        m.output_seg_off,
                 m.output_seg_dims,    m.output_seg_quant_type, m.output_seg_quant_z,
                 m.output_seg_quant_s, m.output_seg_layout};
}

// A file may hold any number where an enumerator belongs, and loading that as one is undefined.
template <class Enum>
uint32_t StoredNumber(const Enum& field) {
  static_assert(sizeof(Enum) == sizeof(uint32_t));
  return Load<uint32_t>(BytesOf(field));
}

Status CheckPlace(const npubin_meta& meta, const TensorInfo& tensor, const std::string& name) {
  if (tensor.segment >= meta.segment_num) {
    return Fail(EINVAL, "{} is in segment {}, but the model has {} segments", name, tensor.segment,
                meta.segment_num);
  }
  uint64_t elements = 1;
  for (const uint32_t dim : tensor.dims) {
    elements *= dim;
    if (elements == 0) return Fail(EINVAL, "{} has a dimension of 0", name);
    if (elements > UINT32_MAX) return Fail(EINVAL, "{} is larger than any segment", name);
  }
  const uint32_t room = meta.segment_size[tensor.segment];
  if (!RangeFits(tensor.offset, StoredSize(tensor), room)) {
    return Fail(EINVAL, "{} ({} bytes at offset {}) leaves segment {} of {} bytes", name,
                StoredSize(tensor), tensor.offset, tensor.segment, room);
  }
  return {};
}

Status CheckSide(const npubin_meta& meta, Side side) {
  const auto members = MembersOf(meta, side);
  const char* noun = side == Side::kInput ? "input" : "output";
  if (members.count > MAX_TENSORS) {
    return Fail(EINVAL, "the model has {} {}s; the limit is {}", members.count, noun, MAX_TENSORS);
  }
  for (uint32_t i = 0; i < members.count; ++i) {
    if (const uint32_t type = StoredNumber(members.type[i]); type >= kTypes.size()) {
      return Fail(EINVAL, "{} {} has the unknown type {}", noun, i, type);
    }
    if (const uint32_t layout = StoredNumber(members.layout[i]); layout >= kLayouts.size()) {
      return Fail(EINVAL, "{} {} has the unknown layout {}", noun, i, layout);
    }
  }
  for (int i = 0; const TensorInfo& tensor : TensorsOf(meta, side)) {
    TRY(CheckPlace(meta, tensor, fmt::format("{} {}", noun, i++)));
  }
  return {};
}

Status CheckSections(const npubin_meta& meta) {
  if (meta.size > kMaxTvnBytes || meta.program_size > meta.size || meta.weight_size > meta.size ||
      NPUBIN_META_SIZE + ExtendedSize(meta) + meta.program_size + meta.weight_size != meta.size) {
    return Fail(EINVAL,
                "the model's sections (metadata {}, program {}, weights {}) do not add up to its "
                "size of {} bytes, or exceed 4 GiB",
                NPUBIN_META_SIZE + ExtendedSize(meta), meta.program_size, meta.weight_size,
                meta.size);
  }
  if (meta.weight_size > 0 && (meta.weight_seg_idx >= meta.segment_num ||
                               meta.weight_size > meta.segment_size[meta.weight_seg_idx])) {
    return Fail(EINVAL, "the model's {} bytes of weights do not fit segment {}", meta.weight_size,
                meta.weight_seg_idx);
  }
  return {};
}

// The last bytes of the header, in a model that has state.
struct StateMark {
  std::array<char, 8> signature{'O', 'P', 'E', 'N', 'S', 'T', 'A', 'T'};
  uint32_t version = 1;
  uint32_t segment = 0;
};

std::optional<StateMark> StateMarkOf(const npubin_meta& meta) {
  const auto mark = Load<StateMark>(BytesOf(meta).last(sizeof(StateMark)));
  return mark.signature == StateMark{}.signature ? std::optional(mark) : std::nullopt;
}

Status CheckState(const npubin_meta& meta) {
  const std::optional<StateMark> mark = StateMarkOf(meta);
  if (!mark) return {};
  if (mark->version != StateMark{}.version) {
    return Fail(EINVAL, "the model's state has version {}, which this release does not know",
                mark->version);
  }
  bool taken = meta.weight_size > 0 && meta.weight_seg_idx == mark->segment;
  for (const Side side : {Side::kInput, Side::kOutput}) {
    for (const TensorInfo& tensor : TensorsOf(meta, side)) taken |= tensor.segment == mark->segment;
  }
  if (mark->segment >= meta.segment_num || taken) {
    return Fail(EINVAL, "the model's state is in segment {}, which is missing or has another use",
                mark->segment);
  }
  return {};
}

}  // namespace

uint32_t ElementSize(data_type type) {
  return static_cast<size_t>(type) < kTypes.size() ? kTypes[type].size : 0;
}

std::string_view TypeName(data_type type) {
  return static_cast<size_t>(type) < kTypes.size() ? kTypes[type].name : "model";
}

std::string_view LayoutName(data_layout layout) {
  return static_cast<size_t>(layout) < kLayouts.size() ? kLayouts[layout] : "model";
}

uint32_t ChannelGroup(const TensorInfo& tensor) {
  const uint32_t channels = tensor.dims[3];
  const bool picture = tensor.side == Side::kInput && (channels == 1 || channels == 3);
  if (picture || tensor.layout == DATA_LAYOUT_NHWC || tensor.layout == DATA_LAYOUT_NCHW) {
    return channels;
  }
  const uint32_t group_bytes = tensor.tops == 2 ? DATA_GRANULARITY / 2 : DATA_GRANULARITY;
  return group_bytes / std::max(ElementSize(tensor.type), 1U);
}

uint64_t ElementCount(const TensorInfo& tensor) {
  return uint64_t{tensor.dims[0]} * tensor.dims[1] * tensor.dims[2] * tensor.dims[3];
}

uint64_t DenseSize(const TensorInfo& tensor) {
  return ElementCount(tensor) * ElementSize(tensor.type);
}

uint64_t StoredSize(const TensorInfo& tensor) {
  const uint64_t pixels = uint64_t{tensor.dims[0]} * tensor.dims[1] * tensor.dims[2];
  return pixels * RoundUp(tensor.dims[3], ChannelGroup(tensor)) * ElementSize(tensor.type);
}

Status CheckHeader(const npubin_meta& meta) {
  if (!CHECK_NPUBIN(meta.magiccode)) {
    return Fail(EINVAL, "not a .tvn model (no magic code); `triv2 compile` makes one");
  }
  if (NPUBIN_VERSION(meta.magiccode) != kTvnVersion) {
    return Fail(EINVAL, "the model has format version {}, but TRIV2 needs version {}",
                NPUBIN_VERSION(meta.magiccode), kTvnVersion);
  }
  if (meta.segment_num == 0 || meta.segment_num > MAX_SEGMENTS) {
    return Fail(EINVAL, "the model has {} segments, not 1 to {}", meta.segment_num, MAX_SEGMENTS);
  }
  TRY(CheckSections(meta));
  TRY(CheckSide(meta, Side::kInput));
  TRY(CheckSide(meta, Side::kOutput));
  return CheckState(meta);
}

std::vector<TensorInfo> TensorsOf(const npubin_meta& meta, Side side) {
  const auto members = MembersOf(meta, side);
  const auto tops = static_cast<uint32_t>(NPU_VERSION_TOPS(meta.npu_version));
  std::vector<TensorInfo> tensors;
  for (uint32_t i = 0; i < members.count; ++i) {
    const data_layout layout = members.layout[i];
    tensors.push_back({.side = side,
                       .segment = members.segment[i],
                       .offset = members.offset[i],
                       .dims = std::to_array(members.dims[i]),
                       .type = members.type[i],
                       .layout = layout == DATA_LAYOUT_NONE ? DATA_LAYOUT_TRIV2 : layout,
                       .zero_point = members.zero_point[i],
                       .scale = members.scale[i],
                       .tops = tops == 0 ? 8 : tops});
  }
  return tensors;
}

uint64_t ExtendedSize(const npubin_meta& meta) {
  return meta.extended_metasize != 0 ? meta.extended_metasize
                                     : NPUBIN_META_EXTENDED_SIZE(meta.magiccode);
}

void AddTensor(npubin_meta& meta, const TensorInfo& tensor) {
  const auto members = MembersOf(meta, tensor.side);
  const uint32_t i = members.count++;
  members.segment[i] = tensor.segment;
  members.offset[i] = tensor.offset;
  std::ranges::copy(tensor.dims, members.dims[i]);
  members.type[i] = tensor.type;
  members.zero_point[i] = tensor.zero_point;
  members.scale[i] = tensor.scale;
  members.layout[i] = tensor.layout;
}

std::optional<uint32_t> StateSegment(const npubin_meta& meta) {
  const std::optional<StateMark> mark = StateMarkOf(meta);
  return mark ? std::optional(mark->segment) : std::nullopt;
}

void SetStateSegment(npubin_meta& meta, uint32_t segment) {
  const StateMark mark{.segment = segment};
  std::ranges::copy(BytesOf(mark), MutableBytesOf(meta).last(sizeof mark).begin());
}

Result<npubin_meta> ParseHeader(ByteView bytes) {
  const std::string_view mark = bytes.size() >= 8 ? AsText(bytes).substr(4, 4) : "";
  if (mark == "TFL3" || mark == "CIR0") {
    return Fail(EINVAL, "this is a {} model; `triv2 compile` turns it into a .tvn",
                mark == "TFL3" ? ".tflite" : ".circle");
  }
  if (const auto format = FormatOf(bytes)) return Fail(EINVAL, "not a .tvn model, but {}", *format);
  if (bytes.size() < NPUBIN_META_SIZE) {
    return Fail(EINVAL, "not a .tvn model: it has {} bytes, and the header alone takes {}",
                bytes.size(), NPUBIN_META_SIZE);
  }
  const auto meta = Load<npubin_meta>(bytes);
  TRY(CheckHeader(meta));
  return meta;
}

Result<Tvn> ParseTvn(ByteView file) {
  const npubin_meta meta = TRY(ParseHeader(file));
  if (meta.size != file.size()) {
    return Fail(EINVAL, "the model has {} bytes, but its header says {}; copy or compile it again",
                file.size(), meta.size);
  }
  const uint64_t program_offset = NPUBIN_META_SIZE + ExtendedSize(meta);
  return Tvn{.meta = meta,
             .extended = file.subspan(NPUBIN_META_SIZE, ExtendedSize(meta)),
             .program = file.subspan(program_offset, meta.program_size),
             .weights = file.last(meta.weight_size)};
}

Bytes EncodeTvn(const Tvn& tvn) {
  npubin_meta meta = tvn.meta;
  meta.magiccode = NPUBIN_MAGICCODE | kTvnVersion;
  meta.extended_metasize = tvn.extended.size();
  meta.program_size = tvn.program.size();
  meta.weight_size = tvn.weights.size();
  meta.size = sizeof meta + tvn.extended.size() + tvn.program.size() + tvn.weights.size();
  Bytes file;
  file.reserve(meta.size);
  for (const ByteView section : {BytesOf(meta), tvn.extended, tvn.program, tvn.weights}) {
    file.insert(file.end(), section.begin(), section.end());
  }
  return file;
}

}  // namespace trinity::model
