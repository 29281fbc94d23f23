#include "emul/worker/replay/run_key.h"

#include <algorithm>

namespace trinity::emul {
namespace {

using model::Side;

static_assert(sizeof(RunKey) == 312 && std::has_unique_object_representations_v<RunKey>);
static_assert(MAX_TENSORS <= RunKey{}.inputs.size());

Result<MutableByteView> Locate(const MappedRun& run, uint32_t segment, uint64_t offset,
                               uint64_t size) {
  const uint64_t room = segment < run.segments.size() ? run.segments[segment].size() : 0;
  if (size == 0) return MutableByteView();
  if (RangeFits(offset, size, room)) return run.segments[segment].subspan(offset, size);
  return Fail(EINVAL, "the model's header needs {} bytes in segment {}, but the run gives it {}",
              offset + size, segment, room);
}

Result<std::vector<Operands::Tensor>> LocateSide(const MappedRun& run, const npubin_meta& header,
                                                 Side side) {
  std::vector<Operands::Tensor> tensors;
  for (const model::TensorInfo& info : model::TensorsOf(header, side)) {
    tensors.push_back({info, TRY(Locate(run, info.segment, info.offset, StoredSize(info)))});
  }
  return tensors;
}

// The lanes that fill up the last group of channels hold no value, and count as zeros.
Digest DigestOfValues(const Operands::Tensor& tensor) {
  const auto [batch, height, width, channels] = tensor.info.dims;
  const uint32_t group = model::ChannelGroup(tensor.info);
  if (channels % group == 0) return DigestOf(tensor.bytes);

  const size_t element_bytes = model::ElementSize(tensor.info.type);
  const size_t pixel_bytes = group * element_bytes;
  const size_t used_bytes = channels % group * element_bytes;
  const size_t plane_bytes = pixel_bytes * height * width;
  const size_t item_bytes = tensor.bytes.size() / batch;
  Bytes copy(tensor.bytes.begin(), tensor.bytes.end());
  for (size_t item_end = item_bytes; item_end <= copy.size(); item_end += item_bytes) {
    for (size_t pixel = item_end - plane_bytes; pixel < item_end; pixel += pixel_bytes) {
      std::fill_n(&copy[pixel + used_bytes], pixel_bytes - used_bytes, std::byte{0});
    }
  }
  return DigestOf(copy);
}

Digest DigestOfPlaces(const Operands& operands) {
  std::vector<uint32_t> words;
  for (const auto* side : {&operands.inputs, &operands.outputs}) {
    words.push_back(side->size());
    for (const auto& [info, bytes] : *side) {
      const auto [batch, height, width, channels] = info.dims;
      words.insert(words.end(), {info.segment, info.offset, batch, height, width, channels,
                                 model::ElementSize(info.type), model::ChannelGroup(info)});
    }
  }
  return DigestOf(std::as_bytes(std::span(words)));
}

}  // namespace

Result<Operands> FindOperands(const MappedRun& run) {
  if (run.metadata.empty()) {
    return Fail(EINVAL,
                "record and replay find the tensors through the model's header: register it as "
                "metadata_dbuf_fd");
  }
  const Result<npubin_meta> header = model::ParseHeader(run.metadata);
  if (!header) {
    return Fail(EINVAL, "record and replay cannot use the header in metadata_dbuf_fd: {}",
                header.error().reason);
  }
  Operands operands;
  operands.weights = TRY(Locate(run, header->weight_seg_idx, 0, header->weight_size));
  operands.inputs = TRY(LocateSide(run, *header, Side::kInput));
  operands.outputs = TRY(LocateSide(run, *header, Side::kOutput));
  if (const std::optional<uint32_t> segment = model::StateSegment(*header)) {
    if (operands.inputs.size() == RunKey{}.inputs.size()) {
      return Fail(ENOTSUP, "record and replay take at most {} inputs in a model with state",
                  operands.inputs.size() - 1);
    }
    operands.state = TRY(Locate(run, *segment, 0, header->segment_size[*segment]));
  }
  return operands;
}

RunKey KeyOf(ByteView program, const Operands& operands, uint32_t tops) {
  RunKey key{.tops = tops,
             .num_inputs = static_cast<uint32_t>(operands.inputs.size()),
             .program = DigestOf(program),
             .weights = DigestOf(operands.weights),
             .tensors = DigestOfPlaces(operands)};
  std::ranges::transform(operands.inputs, key.inputs.begin(), DigestOfValues);
  if (!operands.state.empty()) key.inputs[key.num_inputs] = DigestOf(operands.state);
  return key;
}

}  // namespace trinity::emul
