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
#include "tests/support/process.h"

namespace trinity::test {
namespace {

// One frame through NNStreamer's filter. `outputs` holds whatever its stack did.
Bytes NnstreamerFrame(const Npu& npu, Bytes input, output_buffers& outputs) {
  tensors_data_info bytes{1, {{DATA_LAYOUT_MODEL, DATA_TYPE_UINT8}}};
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
  return Contents(outputs.bufs[0]);
}

// Memory that ONE's pipeline gets from the driver, behind the library's back.
class RawBuffer {
 public:
  explicit RawBuffer(ByteView contents) : size_(contents.size()) {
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
  CHECK(Take(downstream) == ShapesOutput("star"));
  free(outputs.bufs[0].addr);
}

TEST_CASE("A structure that was cleared may describe memory that the library once gave out") {
  const Npu npu;
  output_buffers outputs{};
  NnstreamerFrame(npu, ShapesInput("star"), outputs);
  const generic_buffer reused = Mapped({static_cast<std::byte*>(outputs.bufs[0].addr), 6});
  outputs = Only(reused);
  NnstreamerFrame(npu, ShapesInput("ring"), outputs);
  CHECK(Take(reused) == ShapesOutput("ring"));
}

// A process warns once, so the test below runs each of these in a process of its own.
TEST_CASE("Frames of uint8 for an int8 model", "[.]") {
  const Npu npu;
  for (const char* name : {"star", "ring"}) {
    output_buffers outputs{};
    CHECK(NnstreamerFrame(npu, ShapesInput(name), outputs) == ShapesOutput(name));
    free(outputs.bufs[0].addr);
  }
}

TEST_CASE("Inputs of uint8 and outputs of int8 for a uint8 model", "[.]") {
  const Npu npu(ShapesTvn({.qasymm8_edges = true}));
  tensors_data_info inputs{1, {{DATA_LAYOUT_MODEL, DATA_TYPE_UINT8}}};
  tensors_data_info outputs{1, {{DATA_LAYOUT_MODEL, DATA_TYPE_INT8}}};
  CHECK(setNPU_dataInfo(npu.dev, npu.model_id, &inputs, &outputs) == 0);
}

TEST_CASE("Declaring the wrong sign draws one warning, and changes no result") {
  const auto [scenario, warning] = GENERATE(table<std::string, std::string>({
      {"Frames of uint8*", "input 0 is declared as uint8, but the model has int8"},
      {"Inputs of uint8*", "output 0 is declared as int8, but the model has qasymm8"},
  }));
  const Outcome outcome = Run({BuildPath("tests/host_test"), scenario});
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, Mentions(warning) && Mentions("--io qasymm8"));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
}

TEST_CASE("NNStreamer gets dense outputs from a model whose layout has padding") {
  const Npu npu(ShapesTvn({.triv2_layout = true}));
  output_buffers outputs{};
  CHECK(NnstreamerFrame(npu, ShapesInput(), outputs) == ShapesOutput());
  free(outputs.bufs[0].addr);
}

TEST_CASE("ONE's own output buffer is filled in place by a submit from another thread") {
  const Npu npu(ShapesTvn({.qasymm8_edges = true, .triv2_layout = true}));
  const auto to_unsigned = [](Bytes bytes) {
    for (std::byte& each : bytes) each ^= std::byte{0x80};
    return bytes;
  };
  Bytes input = to_unsigned(ShapesInput());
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
  CHECK(output == to_unsigned(ShapesOutput()));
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
  const RawBuffer program(tvn.program);
  const RawBuffer weights(tvn.weights);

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
