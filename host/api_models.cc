// The C functions for models.
#include <fcntl.h>
#include <npu_models.h>
#include <sys/stat.h>

#include "host/api.h"
#include "host/c_values.h"

using namespace trinity;
using namespace trinity::host;

namespace {

template <class T>
Result<T> Naming(const char* path, Result<T> result) {
  if (result) return result;
  return Fail(result.error().code, "{}: {}", path, result.error().reason);
}

// Reads no more than the header and what `need_extra` asks for, however large the weights are.
Result<Malloced<npubin_meta>> ReadMetadata(const char* path, bool need_extra) {
  const UniqueFd fd(static_cast<int>(TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC))));
  Bytes header(NPUBIN_META_SIZE);
  struct stat info{};
  if (!fd || TEMP_FAILURE_RETRY(fstat(fd.get(), &info)) != 0) return FailErrno("cannot open it");
  const ssize_t count = pread(fd.get(), header.data(), header.size(), 0);
  if (count < 0) return FailErrno("cannot read it");
  const npubin_meta meta = TRY(model::ParseHeader(ByteView(header).first(count)));
  if (std::cmp_not_equal(meta.size, info.st_size)) {
    return Fail(EINVAL, "the model has {} bytes, but its header says {}; copy or compile it again",
                info.st_size, meta.size);
  }
  const size_t extra = need_extra ? model::ExtendedSize(meta) : 0;
  auto copy = Malloc<npubin_meta>(sizeof meta + extra);
  *copy = meta;
  if (std::cmp_not_equal(pread(fd.get(), copy.get() + 1, extra, sizeof meta), extra)) {
    return Fail(EIO, "cannot read the extended metadata");
  }
  return copy;
}

// The header comes first, so that what is wrong with a file is said before it is read whole.
Result<Region> ModelBytes(Handle& handle, const generic_buffer& model) {
  if (NumberOf(model.type) == BUFFER_FILE && model.filepath != nullptr) {
    TRY(Naming(model.filepath, ReadMetadata(model.filepath, false)));
  }
  return handle.buffers().Resolve(model);
}

Result<ExternalSections> ResolveSections(Handle& handle, ByteView model,
                                         const generic_buffer* program,
                                         const generic_buffer* weight) {
  TRY(Require(program, "program"));
  ExternalSections sections{TRY(Naming("program", handle.buffers().Resolve(*program)))};
  // Without weights, ONE passes a buffer that it never allocated.
  if (TRY(model::ParseHeader(model)).weight_size > 0) {
    TRY(Require(weight, "weight"));
    sections.weights = TRY(Naming("weight", handle.buffers().Resolve(*weight)));
  }
  return sections;
}

int TensorSize(const char* function, npudev_h dev, uint32_t model_id, model::Side side,
               uint32_t index, uint32_t* size) {
  return Call(function, dev, [&](Handle& handle) -> Status {
    TRY(Require(size, "size"));
    const uint64_t bytes = TRY(handle.TensorSize(model_id, side, index));
    if (bytes > UINT32_MAX) return Fail(EOVERFLOW, "the tensor takes {} bytes", bytes);
    *size = bytes;
    return {};
  });
}

int TensorName(const char* function, npudev_h dev, uint32_t model_id, model::Side side,
               uint32_t index, char* name, size_t size) {
  return Call(function, dev, [&](Handle& handle) -> Result<int> {
    if (size > 0) TRY(Require(name, "name"));
    const std::string text = TRY(handle.TensorName(model_id, side, index));
    if (size > 0 && text.size() >= size) {
      return Fail(ERANGE, "the name takes {} bytes, but size is {}", text.size() + 1, size);
    }
    if (size > 0) std::memcpy(name, text.c_str(), text.size() + 1);
    return static_cast<int>(text.size());
  });
}

}  // namespace

npubin_meta* getNPUmodel_metadata(const char* model, bool need_extra) {
  npubin_meta* meta = nullptr;
  Call(__func__, [&]() -> Status {
    TRY(Require(model, "model"));
    meta = TRY(Naming(model, ReadMetadata(model, need_extra))).release();
    return {};
  });
  return meta;
}

int registerNPUmodel(npudev_h dev, generic_buffer* model, uint32_t* model_id) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(model, "model"));
    TRY(Require(model_id, "model_id"));
    const Region file = TRY(ModelBytes(handle, *model));
    *model_id = TRY(handle.Register(file.bytes));
    return {};
  });
}

int registerNPUmodel_ext(npudev_h dev, generic_buffer* model, generic_buffer* program,
                         generic_buffer* weight, uint32_t* model_id) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(model, "model"));
    TRY(Require(model_id, "model_id"));
    const Region file = TRY(ModelBytes(handle, *model));
    const ExternalSections sections = TRY(ResolveSections(handle, file.bytes, program, weight));
    *model_id = TRY(handle.Register(file.bytes, sections));
    return {};
  });
}

int unregisterNPUmodel(npudev_h dev, uint32_t model_id) {
  return Call(__func__, dev, [&](Handle& handle) { return handle.Unregister(model_id); });
}

int unregisterNPUmodel_all(npudev_h dev) {
  return Call(__func__, dev, [](Handle& handle) -> Status {
    handle.UnregisterAll();
    return {};
  });
}

int setNPU_dataInfo(npudev_h dev, uint32_t model_id, tensors_data_info* info_in,
                    tensors_data_info* info_out) {
  return Call(__func__, dev, [&](Handle& handle) -> Status {
    TRY(Require(info_in, "info_in"));
    TRY(Require(info_out, "info_out"));
    return handle.SetDataInfo(model_id, info_in, info_out);
  });
}

int setNPU_constraint(npudev_h dev, uint32_t model_id, npu_constraint constraint) {
  return Call(__func__, dev,
              [&](Handle& handle) { return handle.SetConstraint(model_id, constraint); });
}

int getNPUmodel_inputTensorSize(npudev_h dev, uint32_t model_id, uint32_t index, uint32_t* size) {
  return TensorSize(__func__, dev, model_id, model::Side::kInput, index, size);
}

int getNPUmodel_outputTensorSize(npudev_h dev, uint32_t model_id, uint32_t index, uint32_t* size) {
  return TensorSize(__func__, dev, model_id, model::Side::kOutput, index, size);
}

int getNPUmodel_inputTensorName(npudev_h dev, uint32_t model_id, uint32_t index, char* name,
                                size_t size) {
  return TensorName(__func__, dev, model_id, model::Side::kInput, index, name, size);
}

int getNPUmodel_outputTensorName(npudev_h dev, uint32_t model_id, uint32_t index, char* name,
                                 size_t size) {
  return TensorName(__func__, dev, model_id, model::Side::kOutput, index, name, size);
}

int resetNPUmodel_state(npudev_h dev, uint32_t model_id) {
  return Call(__func__, dev, [&](Handle& handle) { return handle.ResetState(model_id); });
}
