// The .tvn container: a header, extended metadata, a program and weights. A run addresses memory
// by segment and offset; the header gives each segment's size and the place of each tensor.
#pragma once

#include <npubinfmt.h>

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::model {

inline constexpr uint64_t kTvnVersion = 3;
inline constexpr uint64_t kMaxTvnBytes = uint64_t{1} << 32;

enum class Side { kInput, kOutput };

// One input or output of a model.
struct TensorInfo {
  Side side = Side::kInput;
  uint32_t segment = 0;
  uint32_t offset = 0;
  std::array<uint32_t, MAX_RANK> dims = {1, 1, 1, 1};  // N, H, W, C
  data_type type = DATA_TYPE_QASYMM8;
  data_layout layout = DATA_LAYOUT_NHWC;  // never NONE: a stored NONE is read as TRIV2
  int32_t zero_point = 0;
  float scale = 0;
  uint32_t tops = 8;  // of the model's target, which decides the TRIV2 layout
};

// 0 for DATA_TYPE_MODEL and unknown values.
uint32_t ElementSize(data_type type);

// "qasymm8", "float32"; "nhwc", "triv2".
std::string_view TypeName(data_type type);
std::string_view LayoutName(data_layout layout);

// The TRIV2 layout cuts the channels into groups of G, and stores each group as a whole H x W x G
// plane, the last one padded with zero bytes. Batch items follow one another. This returns G. For
// a tensor stored dense (NHWC, NCHW, or an input of 1 or 3 channels) it returns the channel count.
uint32_t ChannelGroup(const TensorInfo& tensor);

uint64_t ElementCount(const TensorInfo& tensor);
uint64_t DenseSize(const TensorInfo& tensor);
// Bytes in the tensor's segment, with the padding of its layout.
uint64_t StoredSize(const TensorInfo& tensor);

// Checks everything that the header alone can show. Errors are EINVAL, and name the field.
Status CheckHeader(const npubin_meta& meta);

// These two need a header that has passed CheckHeader.
std::vector<TensorInfo> TensorsOf(const npubin_meta& meta, Side side);
uint64_t ExtendedSize(const npubin_meta& meta);

// Appends a tensor to its side of the header, which must have room for it.
void AddTensor(npubin_meta& meta, const TensorInfo& tensor);

// The segment in which a model keeps what it carries from one run to the next, if it has one. All
// zeros there mean a fresh start. The mark is in the header's reserved bytes, and the header must
// have passed CheckHeader.
std::optional<uint32_t> StateSegment(const npubin_meta& meta);
void SetStateSegment(npubin_meta& meta, uint32_t segment);

// A checked header, and views of the file that it came from.
struct Tvn {
  npubin_meta meta;
  ByteView extended;
  ByteView program;
  ByteView weights;
};

// Reads and checks the header at the start of `bytes`; the rest of the file need not follow.
Result<npubin_meta> ParseHeader(ByteView bytes);

// Checks the header and the sections' sizes. It does not look inside the program.
Result<Tvn> ParseTvn(ByteView file);

// Makes a file. The magic code and the sizes of the sections are filled in here.
Bytes EncodeTvn(const Tvn& tvn);

}  // namespace trinity::model
