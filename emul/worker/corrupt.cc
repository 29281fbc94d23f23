#include "emul/worker/corrupt.h"

#include "model/tvn.h"

namespace trinity::emul {

Status CorruptFirstOutput(const MappedRun& run) {
  const Result<npubin_meta> header = model::ParseHeader(run.metadata);
  if (!header || header->output_seg_num == 0) {
    return Fail(EINVAL, "to corrupt an output, register the model's header as metadata_dbuf_fd");
  }
  const model::TensorInfo output = model::TensorsOf(*header, model::Side::kOutput).front();
  const uint64_t size = model::StoredSize(output);
  if (output.segment >= run.segments.size() ||
      !RangeFits(output.offset, size, run.segments[output.segment].size())) {
    return Fail(EINVAL, "the output to corrupt is not inside the run's segments");
  }
  for (std::byte& byte : run.segments[output.segment].subspan(output.offset, size)) byte = ~byte;
  return {};
}

}  // namespace trinity::emul
