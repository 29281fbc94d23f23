// The habits of the library's public clients: NNStreamer, ONE and its daemon npud.
#include <fcntl.h>
#include <misc/trinity.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <future>
#include <set>

#include "base/mapping.h"
#include "model/tvn.h"
#include "tests/host/npu.h"
#include "tests/model/sample_models.h"

namespace trinity::test {
namespace {

// One frame through NNStreamer's filter. `outputs` holds whatever its stack did. The filter has
// uint8, where the int8 model's input and the result of this function have values 128 lower.
Bytes NnstreamerFrame(const Npu& npu, Bytes input, output_buffers& outputs) {
  tensors_data_info bytes{1, {{DATA_LAYOUT_MODEL, DATA_TYPE_UINT8}}};
  input = MovedBy128(input);
  input_buffers inputs;
  std::memset(&inputs, 0xA5, sizeof inputs);
  inputs.num_buffers = 1;
  inputs.bufs[0].addr = input.data();
  inputs.bufs[0].size = input.size();
  inputs.bufs[0].type = BUFFER_MAPPED;

  int id = 0;
  REQUIRE(createNPU_request(npu.dev, npu.model_id, &id) == 0);
  REQUIRE(setNPU_requestData(npu.dev, id, &inputs, &bytes, &outputs, &bytes) == 0);
  REQUIRE(submitNPU_request(npu.dev, id) == 0);
  REQUIRE(removeNPU_request(npu.dev, id) == 0);
  REQUIRE(outputs.num_buffers == 1);
  return MovedBy128(Contents(outputs.bufs[0]));
}

// Memory that ONE's pipeline gets from the driver, behind the library's back.
class OnertBuffer {
 public:
  explicit OnertBuffer(ByteView contents) : size_(contents.size()) {
    trinity_ioctl_hwmem request{.size = RoundUp(size_, 4096)};
    fd_ = UniqueFd(ioctl(node_.get(), TRINITY_IOCTL_HWMEM_ALLOC, &request));
    REQUIRE(fd_);
    mapping_ = Must(Mapping::Create(fd_.get(), size_));
    Fill(contents);
  }

  void Fill(ByteView contents) const {
    REQUIRE(contents.size() == size_);
    std::ranges::copy(contents, mapping_.bytes().begin());
  }

  generic_buffer Describe() const {
    return {
        .addr = mapping_.bytes().data(), .dmabuf = fd_.get(), .size = size_, .type = BUFFER_DMABUF};
  }

 private:
  UniqueFd node_{open("/dev/triv2-0", O_RDWR | O_CLOEXEC)};
  size_t size_;
  UniqueFd fd_;
  Mapping mapping_;
};

TEST_CASE("NNStreamer registers a file by the size in its header, and frees the header") {
  const TempDir dir;
  const std::string path = dir.Write("shapes.tvn", AsText(ShapesTvn()));
  npubin_meta* meta = getNPUmodel_metadata(path.c_str(), false);
  REQUIRE(meta != nullptr);
  CHECK(std::to_array(meta->input_seg_dims[0]) == std::array{1U, 48U, 48U, 3U});
  generic_buffer file{.filepath = path.c_str(), .size = meta->size, .type = BUFFER_FILE};
  free(meta);

  Npu npu;
  REQUIRE(registerNPUmodel(npu.dev, &file, &npu.model_id) == 0);
  CHECK(npu.Run(ShapesInput()) == ShapesOutput());
  CHECK(unregisterNPUmodel_all(npu.dev) == 0);
  CHECK(unregisterNPUmodel_all(npu.dev) == 0);
}

TEST_CASE("NNStreamer's uninitialised output structure gets outputs that it can free") {
  const Npu npu;
  Bytes bystander(6, std::byte{0x55});
  output_buffers outputs;
  std::memset(&outputs, GENERATE(0x00, 0x01, 0x84, 0xFF), sizeof outputs);
  SECTION("of repeated bytes") {}
  SECTION("with the right count and a stray pointer") {
    outputs.num_buffers = 1;
    outputs.bufs[0] = {.addr = bystander.data(), .size = 0x7FFC12345678, .type = BUFFER_MAPPED};
  }
  CHECK(NnstreamerFrame(npu, ShapesInput(), outputs) == ShapesOutput());
  CHECK(bystander == Bytes(6, std::byte{0x55}));
  free(outputs.bufs[0].addr);
}

TEST_CASE("The previous frame's outputs, left in the same stack slot, are not written again") {
  const Npu first;
  const Npu second;
  output_buffers outputs{};
  NnstreamerFrame(first, ShapesInput("star"), outputs);
  const generic_buffer downstream = outputs.bufs[0];

  const Npu& next = GENERATE(false, true) ? second : first;
  CHECK(NnstreamerFrame(next, ShapesInput("ring"), outputs) == ShapesOutput("ring"));
  REQUIRE(outputs.bufs[0].addr != downstream.addr);
  CHECK(MovedBy128(Take(downstream)) == ShapesOutput("star"));
  free(outputs.bufs[0].addr);
}

TEST_CASE("A structure that was cleared may describe memory that the library once gave out") {
  const Npu npu;
  output_buffers outputs{};
  NnstreamerFrame(npu, ShapesInput("star"), outputs);
  const generic_buffer reused = Mapped({static_cast<std::byte*>(outputs.bufs[0].addr), 6});
  outputs = Only(reused);
  NnstreamerFrame(npu, ShapesInput("ring"), outputs);
  CHECK(MovedBy128(Take(reused)) == ShapesOutput("ring"));
}

TEST_CASE("A structure with the library's address and a size of its own is refused") {
  const Npu npu;
  Bytes input = ShapesInput();
  const input_buffers inputs = Only(Mapped(input));
  output_buffers outputs{};
  REQUIRE(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs) > 0);
  outputs.bufs[0].size = 8;
  CHECK_REFUSED(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs), EINVAL,
                "zero the structure");
  free(outputs.bufs[0].addr);
}

TEST_CASE("An output buffer is the caller's however roomy it is, and only its start is written") {
  const Npu npu(ShapesTvn({.triv2_layout = GENERATE(false, true)}));
  Bytes input = ShapesInput();
  const input_buffers inputs = Only(Mapped(input));
  output_buffers outputs{};
  // The structure has been the library's before.
  REQUIRE(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs) > 0);
  void* const earlier = outputs.bufs[0].addr;
  Bytes roomy(GENERATE(7, 64, 6 * 16, 64 << 10, 16 << 20), std::byte{0x55});
  Bytes expected = roomy;
  std::ranges::copy(ShapesOutput(), expected.begin());
  outputs.bufs[0].addr = roomy.data();
  outputs.bufs[0].size = roomy.size();
  REQUIRE(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs) > 0);
  CHECK(std::ranges::equal(roomy, expected));
  free(earlier);
}

TEST_CASE("Without a layout, or with the model's and the dense size, buffers are NHWC") {
  // The model adds 1 to each stored byte. Its input is said to be dense, and its output TRIV2.
  constexpr uint32_t kChannels = 128;
  const Bytes sample = CountingModel(1, 2 * kChannels);
  model::Tvn tvn = Must(model::ParseTvn(sample));
  std::ranges::copy(std::array{1U, 1U, 2U, kChannels}, tvn.meta.output_seg_dims[0]);
  tvn.meta.output_seg_layout[0] = DATA_LAYOUT_TRIV2;
  Npu npu(model::EncodeTvn(tvn));
  const auto blocks = [](std::initializer_list<int> values) {
    Bytes bytes;
    for (const int value : values) bytes.insert(bytes.end(), 64, static_cast<std::byte>(value));
    return bytes;
  };
  const auto layout = GENERATE(DATA_LAYOUT_NONE, DATA_LAYOUT_MODEL, DATA_LAYOUT_TRIV2);
  tensors_data_info none{};
  tensors_data_info info{1, {{layout, DATA_TYPE_MODEL}}};
  REQUIRE(setNPU_dataInfo(npu.dev, npu.model_id, &none,
                          layout == DATA_LAYOUT_NONE ? &none : &info) == 0);
  const Bytes expected = layout == DATA_LAYOUT_TRIV2 ? blocks({1, 2, 3, 4}) : blocks({1, 3, 2, 4});

  Bytes input = blocks({0, 1, 2, 3});
  CHECK(npu.Run(input) == expected);
  Bytes output(expected.size());
  const input_buffers inputs = Only(Mapped(input));
  output_buffers outputs = Only(Mapped(output));
  REQUIRE(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs) > 0);
  CHECK(output == expected);
}

TEST_CASE("A buffer of the padded size needs its layout declared") {
  const Bytes sample = CountingModel(1, 128);
  model::Tvn tvn = Must(model::ParseTvn(sample));
  std::ranges::copy(std::array{1U, 1U, 2U, 10U}, tvn.meta.output_seg_dims[0]);
  tvn.meta.output_seg_layout[0] = DATA_LAYOUT_TRIV2;
  const Npu npu(model::EncodeTvn(tvn));
  uint32_t size = 0;
  REQUIRE(getNPUmodel_outputTensorSize(npu.dev, npu.model_id, 0, &size) == 0);
  CHECK(size == 20);
  Bytes input(128);
  Bytes output(128);
  const input_buffers inputs = Only(Mapped(input));
  output_buffers outputs = Only(Mapped(output));
  CHECK_REFUSED(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs), EINVAL, "DATA_LAYOUT_TRIV2");
  tensors_data_info stored{1, {{DATA_LAYOUT_MODEL, DATA_TYPE_MODEL}}};
  REQUIRE(setNPU_dataInfo(npu.dev, npu.model_id, &stored, &stored) == 0);
  REQUIRE(runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs) > 0);
  CHECK(output == Bytes(128, std::byte{1}));
}

TEST_CASE("NNStreamer gets dense outputs from a model whose layout has padding") {
  const Npu npu(ShapesTvn({.triv2_layout = true}));
  output_buffers outputs{};
  CHECK(NnstreamerFrame(npu, ShapesInput(), outputs) == ShapesOutput());
  free(outputs.bufs[0].addr);
}

TEST_CASE("ONE's own output buffer is filled in place by a submit from another thread") {
  const Npu npu(ShapesTvn({.qasymm8_edges = true, .triv2_layout = true}));
  Bytes input = MovedBy128(ShapesInput());
  Bytes output(6);
  int id = 0;
  REQUIRE(createNPU_request(npu.dev, npu.model_id, &id) == 0);
  // As with npud, the descriptions are gone by the time of the submit.
  auto info = std::make_unique<tensors_data_info>(
      tensors_data_info{1, {{DATA_LAYOUT_NHWC, DATA_TYPE_QASYMM8}}});
  auto in = std::make_unique<input_buffers>(Only(Mapped(input)));
  auto out = std::make_unique<output_buffers>(Only(Mapped(output)));
  REQUIRE(setNPU_requestData(npu.dev, id, in.get(), info.get(), out.get(), info.get()) == 0);
  *in = *out = {};
  *info = {};

  CHECK(std::async(std::launch::async, submitNPU_request, npu.dev, id).get() == 0);
  CHECK(removeNPU_request(npu.dev, id) == 0);
  CHECK(output == MovedBy128(ShapesOutput()));
  CHECK(out->num_buffers == 0);
}

TEST_CASE("npud can key its tables by id across handles, and cast its own buffers") {
  STATIC_REQUIRE(sizeof(generic_buffers) == 648);
  STATIC_REQUIRE(offsetof(generic_buffer, size) == 24);
  STATIC_REQUIRE(BUFFER_DMABUF == 1);
  std::set<int64_t> models{0};
  std::set<int64_t> requests{0};
  for (const uint32_t device : {0, 1, 0}) {
    Npu npu(ShapesTvn(), device);
    npu.Run(ShapesInput());
    CHECK(models.insert(npu.model_id).second);
    CHECK(requests.insert(npu.req_id).second);
  }
}

TEST_CASE("ONE's pipeline rewrites the program and weights in buffers of its own") {
  const TempDir dir;
  const Bytes file = CountingModel(3, 64);
  const model::Tvn tvn = Must(model::ParseTvn(file));
  const std::string path = dir.Write("first.tvn", AsText(file));
  const OnertBuffer program(tvn.program);
  const OnertBuffer weights(tvn.weights);

  Npu npu;
  putNPUdevice(npu.dev);
  REQUIRE(getNPUdeviceByType(&npu.dev, NPUCOND_TRIV24_CONN_SOCIP, 0) == 0);
  generic_buffer model{.filepath = path.c_str(), .size = file.size(), .type = BUFFER_FILE};
  generic_buffer sections[] = {program.Describe(), weights.Describe()};
  REQUIRE(registerNPUmodel_ext(npu.dev, &model, sections, sections + 1, &npu.model_id) == 0);

  // It gives no data info, and the sizes of whole segments.
  Bytes input(64, std::byte{1});
  Bytes output(64);
  input_buffers inputs = Only(Mapped(input));
  output_buffers outputs = Only(Mapped(output));
  inputs.bufs[0].size = tvn.meta.segment_size[tvn.meta.input_seg_idx[0]];
  outputs.bufs[0].size = tvn.meta.segment_size[tvn.meta.output_seg_idx[0]];
  const auto run = [&] {
    return runNPU_model(npu.dev, npu.model_id, NPU_INFER_BLOCKING, &inputs, &outputs, nullptr,
                        nullptr);
  };
  REQUIRE(run() > 0);
  CHECK(output == Bytes(64, std::byte{4}));

  // The next file's program computes only half of the tensor, and its table adds 2 at each step.
  const Bytes next_file = CountingModel(3, 32);
  Bytes table(256);
  for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<std::byte>(i + 2);
  program.Fill(Must(model::ParseTvn(next_file)).program);
  weights.Fill(table);
  REQUIRE(run() > 0);
  CHECK(output.front() == std::byte{7});
  CHECK(output.back() != std::byte{7});
}

TEST_CASE("ONE's pipeline passes a weight buffer that it never allocated if there are no weights") {
  const Bytes sample = CountingModel(1);
  model::Tvn tvn = Must(model::ParseTvn(sample));
  tvn.weights = {};
  Bytes file = model::EncodeTvn(tvn);
  Npu npu;
  generic_buffer model = Mapped(file);
  generic_buffer program = npu.OnDevice(tvn.program);
  generic_buffer never_allocated{.dmabuf = -1, .type = BUFFER_DMABUF};
  REQUIRE(registerNPUmodel_ext(npu.dev, &model, &program, &never_allocated, &npu.model_id) == 0);
  // Its table is now a segment like any other, which starts as zeros.
  CHECK(npu.Run(Bytes(64, std::byte{1})) == Bytes(64));
}

}  // namespace
}  // namespace trinity::test
