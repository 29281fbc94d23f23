// Each mistake gives a negative errno and a log line with its cause.
#include "model/tvn.h"
#include "tests/host/npu.h"
#include "tests/model/sample_models.h"

namespace trinity::test {
namespace {

// A number that is none of the enumerators, as only C could pass it by value.
template <class Enum>
void Garble(Enum& field) {
  std::memset(&field, 0x7F, sizeof field);
}

TEST_CASE("Null pointers are refused by name") {
  const Npu npu;
  npudev_h dev = npu.dev;
  const uint32_t model = npu.model_id;
  Bytes input = ShapesInput();
  input_buffers inputs = Only(Mapped(input));
  const int id = npu.Request(inputs, nullptr);
  uint32_t word = 0;

  CHECK_REFUSED(getNPUdeviceByType(nullptr, NPUCOND_TRIV2_CONN_SOCIP, 0), EINVAL, "dev is null");
  CHECK_REFUSED(submitNPU_request(nullptr, id), EINVAL, "submitNPU_request: dev is null");
  CHECK_REFUSED(getNPU_tops(dev, nullptr), EINVAL, "is null");
  CHECK_REFUSED(getNPU_memoryStatus(dev, nullptr, nullptr), EINVAL, "alloc_total is null");
  CHECK_REFUSED(getNPU_deviceStatus(dev, nullptr, &word), EINVAL, "status is null");
  CHECK_REFUSED(getNPU_statApps(dev, nullptr), EINVAL, "stat is null");
  CHECK_REFUSED(getNPU_statReqs(dev, 0, nullptr), EINVAL, "stat is null");
  CHECK_REFUSED(allocNPU_inputBuffer(dev, nullptr), EINVAL, "buffer is null");
  CHECK_REFUSED(cleanNPU_inputBuffers(dev, nullptr), EINVAL, "buffers is null");
  CHECK_REFUSED(registerNPUmodel(dev, nullptr, &word), EINVAL, "model is null");
  CHECK_REFUSED(registerNPUmodel(dev, inputs.bufs, nullptr), EINVAL, "model_id is null");
  CHECK_REFUSED(registerNPUmodel_ext(dev, inputs.bufs, nullptr, nullptr, &word), EINVAL,
                "program is null");
  CHECK_REFUSED(setNPU_dataInfo(dev, model, nullptr, nullptr), EINVAL, "info_in is null");
  CHECK_REFUSED(getNPUmodel_inputTensorSize(dev, model, 0, nullptr), EINVAL, "size is null");
  CHECK_REFUSED(createNPU_request(dev, model, nullptr), EINVAL, "req_id is null");
  CHECK_REFUSED(getNPU_requestModel(dev, id, nullptr), EINVAL, "model_id is null");
  CHECK_REFUSED(setNPU_requestData(dev, id, nullptr, nullptr, nullptr, nullptr), EINVAL,
                "input is null");
  CHECK_REFUSED(submitNPU_request(dev, id), EINVAL, "needs output buffers or a callback");
  CHECK_REFUSED(runNPU_sync(dev, model, &inputs, nullptr), EINVAL, "output is null");
  CHECK_REFUSED(runNPU_async(dev, model, &inputs, nullptr, nullptr, nullptr, NPUASYNC_WAIT), EINVAL,
                "cb is null");
  CHECK_REFUSED(getNPU_profile(dev, id, nullptr), EINVAL, "profile is null");
  inputs.bufs[0].addr = nullptr;
  CHECK_REFUSED(setNPU_requestData(dev, id, &inputs, nullptr, nullptr, nullptr), EINVAL,
                "input 0: a BUFFER_MAPPED has a null addr");
  CHECK(getNPUmodel_metadata(nullptr, false) == nullptr);
  putNPU_profile(nullptr);
  putNPU_statApps(nullptr);
}

TEST_CASE("Stale handles, ids and buffers are refused") {
  Npu npu;
  const Npu other;
  generic_buffer buffer = npu.OnDevice(ShapesInput());
  output_buffers outputs{};
  const int removed = npu.Request(Only(buffer), &outputs);
  const int orphan = npu.Request(Only(buffer), &outputs);
  int id = 0;

  CHECK_REFUSED(submitNPU_request(other.dev, orphan), ENOENT, "not created with this handle");
  CHECK_REFUSED(createNPU_request(other.dev, npu.model_id, &id), ENOENT, "not registered");
  REQUIRE(removeNPU_request(npu.dev, removed) == 0);
  CHECK_REFUSED(submitNPU_request(npu.dev, removed), ENOENT, "has been removed");
  CHECK_REFUSED(removeNPU_request(npu.dev, removed), ENOENT, "has been removed");

  REQUIRE(unregisterNPUmodel(npu.dev, npu.model_id) == 0);
  CHECK_REFUSED(unregisterNPUmodel(npu.dev, npu.model_id), ENOENT, "not registered");
  CHECK_REFUSED(submitNPU_request(npu.dev, orphan), ENOENT, "not registered");
  CHECK(removeNPU_request(npu.dev, orphan) == 0);

  REQUIRE(cleanNPU_genericBuffer(npu.dev, &buffer) == 0);
  CHECK_REFUSED(cleanNPU_genericBuffer(npu.dev, &buffer), EINVAL, "already clean");
  npudev_h released = std::exchange(npu.dev, nullptr);
  putNPUdevice(released);
  CHECK_REFUSED(unregisterNPUmodel_all(released), EINVAL, "putNPUdevice has released it");
}

TEST_CASE("Buffers that do not fit their tensors are refused, and the model still runs") {
  Npu npu;
  Bytes input = ShapesInput();
  Bytes output(6);
  input_buffers inputs = Only(Mapped(input));
  output_buffers outputs = Only(Mapped(output));
  int code = EINVAL;
  const char* cause = nullptr;
  SECTION("a short input") {
    inputs.bufs[0].size = 100;
    cause = "input 0: its buffer has 100 bytes, but 1x48x48x3 of int8 takes 6912";
  }
  SECTION("a short output") {
    outputs.bufs[0].size = 5;
    cause = "output 0: its buffer has 5 bytes";
  }
  SECTION("an output without a size") {
    outputs.bufs[0].size = 0;
    cause = "output 0: its buffer has 0 bytes";
  }
  SECTION("an output without a type") {
    Garble(outputs.bufs[0].type);
    cause = "output 0: a buffer's type";
  }
  SECTION("an output of floats that are not declared") {
    output.resize(6 * sizeof(float));
    outputs = Only(Mapped(output));
    cause = "the size for floats";
  }
  SECTION("too many inputs") {
    inputs.num_buffers = 1000;
    cause = "num_buffers is 1000, but the model has 1 inputs";
  }
  SECTION("an unknown type") {
    Garble(inputs.bufs[0].type);
    cause = "not BUFFER_MAPPED";
  }
  SECTION("past the end of a device buffer") {
    inputs.bufs[0] = npu.OnDevice(output);
    inputs.bufs[0].size = input.size();
    cause = "leave a device buffer of 4096 bytes";
  }
  SECTION("a closed descriptor") {
    inputs.bufs[0] = {.dmabuf = 999, .size = input.size(), .type = BUFFER_DMABUF};
    code = EBADF;
    cause = "descriptor 999";
  }
  CHECK_REFUSED(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs), code, cause);
  CHECK(npu.Run(input) == ShapesOutput());
}

TEST_CASE("Arguments out of range are refused") {
  const Npu npu;
  npudev_h dev = nullptr;
  uint32_t size = 0;
  CHECK_REFUSED(getNPUdeviceByType(&dev, NPUCOND_TRIV2_CONN_SOCIP, 2), ENODEV, "device.count");
  CHECK_REFUSED(getNPUdeviceByTypeAny(&dev, NPUCOND_TRIV2_CONN_SOCIP, 9), ENODEV, "9 TOPS");
  CHECK_REFUSED(getnumNPUdeviceByType(NPUCOND_CONN_UNKNOWN), EINVAL, "no kind of device");
  CHECK_REFUSED(getNPUmodel_outputTensorSize(npu.dev, npu.model_id, 1, &size), EINVAL, "index");

  npu_constraint constraint{};
  Garble(constraint.priority);
  CHECK_REFUSED(setNPU_constraint(npu.dev, npu.model_id, constraint), EINVAL, "npu_priority");
  tensors_data_info info{1, {{DATA_LAYOUT_NHWC, DATA_TYPE_QSYMM16}}};
  CHECK_REFUSED(setNPU_dataInfo(npu.dev, npu.model_id, &info, &info), EINVAL, "no scale");
  info.info[0].type = DATA_TYPE_INT32;
  CHECK_REFUSED(setNPU_dataInfo(npu.dev, npu.model_id, &info, &info), EINVAL,
                "input 0: it is declared as int32, which cannot hold its values");
  Garble(info.info[0].layout);
  CHECK_REFUSED(setNPU_dataInfo(npu.dev, npu.model_id, &info, &info), EINVAL, "data_layout");

  generic_buffers buffers{2, {{.size = 64}, {.size = uint64_t{1} << 40}}};
  CHECK_REFUSED(allocNPU_genericBuffers(npu.dev, &buffers), ENOMEM, "exceeds 4 GiB");
  CHECK(buffers.bufs[0].addr == nullptr);
}

TEST_CASE("A request without data, and what needs other kernel modules, is refused") {
  const Npu npu;
  int id = 0;
  REQUIRE(createNPU_request(npu.dev, npu.model_id, &id) == 0);
  CHECK_REFUSED(submitNPU_request(npu.dev, id), EINVAL, "setNPU_requestData first");
  CHECK_REFUSED(submitNPU_requestKernel(npu.dev, id), ENOTSUP, "kernel module");
  CHECK_REFUSED(setNPU_requestScheduler(npu.dev, id, NPU_SCHEDULER_VD, nullptr), ENOTSUP,
                "kernel module");
  CHECK_REFUSED(runNPU_internalInput(npu.dev, npu.model_id, NPUINPUT_INTERNAL_CAM, nullptr),
                ENOTSUP, "no hardware feeds");
}

TEST_CASE("A run past its timeout fails, and the next one is right") {
  Npu npu(SlowModel(2000, kMegaMacsPerMs));
  Bytes input(64);
  output_buffers outputs{};
  const int id = npu.Request(Only(Mapped(input)), &outputs);
  REQUIRE(setNPU_requestConstraint(npu.dev, id, {1, default_priority}) == 0);
  CHECK_REFUSED(submitNPU_request(npu.dev, id), ECANCELED, "timeout_ms of 1 ");
  CHECK(outputs.num_buffers == 0);

  Bytes quick = CountingModel(3);
  generic_buffer model = Mapped(quick);
  REQUIRE(registerNPUmodel(npu.dev, &model, &npu.model_id) == 0);
  CHECK(npu.Run(input) == Bytes(64, std::byte{3}));
}

TEST_CASE("Damaged model files are refused") {
  Bytes file = ShapesTvn();
  auto& meta = *reinterpret_cast<npubin_meta*>(file.data());
  const char* cause = nullptr;
  bool header_is_sound = false;
  SECTION("empty") {
    file.clear();
    cause = "it has 0 bytes";
  }
  SECTION("cut short") {
    file.pop_back();
    cause = "its header says";
  }
  SECTION("not compiled") {
    file = FileBytes(SourcePath("examples/shapes/model.tflite"));
    cause = "triv2 compile";
  }
  SECTION("a tensor outside its segment") {
    meta.output_seg_off[0] = UINT32_MAX;
    cause = "leaves segment";
  }
  SECTION("a program cut short") {
    model::Tvn tvn = Must(model::ParseTvn(file));
    tvn.program = tvn.program.first(tvn.program.size() - 8);
    file = model::EncodeTvn(tvn);
    cause = "program";
    header_is_sound = true;
  }
  const TempDir dir;
  const std::string path = dir.Write("damaged.tvn", AsText(file));
  generic_buffer model{.filepath = path.c_str(), .size = file.size(), .type = BUFFER_FILE};
  Npu npu;
  CHECK_REFUSED(registerNPUmodel(npu.dev, &model, &npu.model_id), EINVAL, cause);
  if (!header_is_sound) {
    const CapturedLog log;
    CHECK(getNPUmodel_metadata(path.c_str(), false) == nullptr);
    CHECK_THAT(log.Text(), Mentions(path) && Mentions(cause));
  }
}

TEST_CASE("A model's file must exist, and its external sections be device memory") {
  Npu npu;
  generic_buffer missing{.filepath = "/nonexistent.tvn", .size = 5000, .type = BUFFER_FILE};
  CHECK_REFUSED(registerNPUmodel(npu.dev, &missing, &npu.model_id), ENOENT, "/nonexistent.tvn");

  Bytes file = ShapesTvn();
  generic_buffer model = Mapped(file);
  generic_buffer small = npu.OnDevice(Bytes(8));
  CHECK_REFUSED(registerNPUmodel_ext(npu.dev, &model, &model, &model, &npu.model_id), EINVAL,
                "must be a BUFFER_DMABUF");
  CHECK_REFUSED(registerNPUmodel_ext(npu.dev, &model, &small, &small, &npu.model_id), EINVAL,
                "has 8 bytes");
}

}  // namespace
}  // namespace trinity::test
