// Devices, buffers, blocking runs, statistics and profiles.
#include <npu_models.h>
#include <sys/mman.h>

#include <algorithm>
#include <set>

#include "base/cleanup.h"
#include "base/text.h"
#include "model/layer_table.h"
#include "model/tvn.h"
#include "tests/host/npu.h"
#include "tests/model/sample_models.h"

namespace trinity::test {
namespace {

uint32_t TopsOfAny(uint32_t at_least) {
  npudev_h dev = nullptr;
  uint32_t tops = 0;
  REQUIRE(getNPUdeviceByTypeAny(&dev, NPUCOND_TRIV2_CONN_SOCIP, at_least) == 0);
  REQUIRE(getNPU_tops(dev, &tops) == 0);
  putNPUdevice(dev);
  return tops;
}

size_t MemoryInUse(npudev_h dev) {
  size_t allocated = 0;
  size_t freed = 0;
  REQUIRE(getNPU_memoryStatus(dev, &allocated, &freed) == 0);
  return allocated - freed;
}

uint32_t ActiveRequests(npudev_h dev) {
  npu_status status = NPU_UNKNOWN;
  uint32_t count = 0;
  REQUIRE(getNPU_deviceStatus(dev, &status, &count) == 0);
  REQUIRE(status == NPU_READY);
  return count;
}

struct Profile : npu_profile {
  Profile(const Npu& npu, profile_level_type level) : npu_profile{} {
    REQUIRE(getNPU_profile_opt(npu.dev, npu.req_id, {level}, this) == 0);
  }
  Profile(const Profile&) = delete;
  ~Profile() { putNPU_profile(this); }

  std::span<const npu_profile_layer> All() const { return {layers, num_layers}; }
  std::array<int64_t, 3> Sums() const {
    std::array<int64_t, 3> sums{};
    for (const npu_profile_layer& layer : All()) {
      sums = {sums[0] + layer.running_cycles, sums[1] + layer.dram_read_bytes,
              sums[2] + layer.dram_write_bytes};
    }
    return sums;
  }
};

TEST_CASE("a variable that the device would refuse does not stop the library") {
  setenv("NE_NUM_THREADS", "0", 1);
  const Cleanup restore([] { unsetenv("NE_NUM_THREADS"); });
  CHECK(Npu().Run(ShapesInput()) == ShapesOutput());
}

TEST_CASE("A TOPS figure is a minimum, and the devices that reach it take turns") {
  CHECK(getnumNPUdeviceByType(NPUCOND_TRIV2_CONN_SOCIP) == 2);
  CHECK(getnumNPUdeviceByType(NPUCOND_TRIA_CONN_SOCIP) == 0);
  CHECK(std::set{TopsOfAny(2), TopsOfAny(2)} == std::set{2U, 8U});
  CHECK(std::set{TopsOfAny(4), TopsOfAny(8)} == std::set{8U});
}

TEST_CASE("The library reports its own version and the driver's figures") {
  std::array<uint32_t, 5> got{};
  const Npu npu;
  getVersion(nullptr, nullptr, nullptr);
  getVersion(got.data(), &got[1], &got[2]);
  CHECK(getNPU_driverAPILevel(npu.dev, &got[3]) == 0);
  CHECK(getNPU_dspmSize(npu.dev, &got[4]) == 0);
  CHECK(got == std::array{2U, 6U, 0U, 12U, 0x30000U});
}

TEST_CASE("Releasing one handle gives back all its memory, and spares the others' models") {
  Npu kept;
  kept.Run(ShapesInput());
  const size_t before = MemoryInUse(kept.dev);
  {
    Npu released;
    released.Run(ShapesInput());
    released.Request(Only(released.OnDevice(ShapesInput())), nullptr);
    CHECK(MemoryInUse(kept.dev) > before);
  }
  CHECK(MemoryInUse(kept.dev) == before);
  CHECK(kept.Run(ShapesInput("ring")) == ShapesOutput("ring"));
}

TEST_CASE("Device buffers are not copied: a run works while this process cannot touch them") {
  const Npu npu;
  const Bytes input = ShapesInput();
  generic_buffers buffers{2, {{.size = input.size()}, {.size = 6}}};
  REQUIRE(allocNPU_genericBuffers(npu.dev, &buffers) == 0);
  std::memcpy(buffers.bufs[0].addr, input.data(), input.size());
  const auto protect = [&](int access) {
    for (const generic_buffer& each : std::span(buffers.bufs, 2)) {
      REQUIRE(mprotect(each.addr, each.size, access) == 0);
    }
  };

  protect(PROT_NONE);
  output_buffers outputs = Only(buffers.bufs[1]);
  REQUIRE(submitNPU_request(npu.dev, npu.Request(Only(buffers.bufs[0]), &outputs)) == 0);
  protect(PROT_READ);
  CHECK(Contents(buffers.bufs[1]) == ShapesOutput());
  CHECK(cleanNPU_genericBuffers(npu.dev, &buffers) == 0);
}

TEST_CASE("A tensor may lie anywhere in a device buffer, and its neighbours are left alone") {
  const Npu npu;
  const size_t offset = GENERATE(64, 3);
  const generic_buffer whole = npu.OnDevice(Bytes(256, std::byte{0x55}));
  output_buffers outputs =
      Only({.dmabuf = whole.dmabuf, .offset = offset, .size = 6, .type = BUFFER_DMABUF});
  Bytes input = ShapesInput();
  REQUIRE(submitNPU_request(npu.dev, npu.Request(Only(Mapped(input)), &outputs)) == 0);
  Bytes expected(256, std::byte{0x55});
  std::ranges::copy(ShapesOutput(), &expected[offset]);
  CHECK(Contents(whole) == expected);
}

TEST_CASE("A request can be submitted again, and reads its input each time") {
  const Npu npu;
  Bytes input = ShapesInput("star");
  output_buffers outputs{};
  const int id = npu.Request(Only(Mapped(input)), &outputs);
  uint32_t model_id = 0;
  CHECK(getNPU_requestModel(npu.dev, id, &model_id) == 0);
  CHECK(model_id == npu.model_id);
  CHECK(setNPU_requestScheduler(npu.dev, id, NPU_SCHEDULER_SR, nullptr) == 0);
  for (const char* name : {"cross", "ring"}) {
    std::ranges::copy(ShapesInput(name), input.begin());
    REQUIRE(submitNPU_request(npu.dev, id) == 0);
    CHECK(Take(outputs.bufs[0]) == ShapesOutput(name));
  }
}

TEST_CASE("Data info quantizes planar floats on the way in, and dequantizes on the way out") {
  const Bytes file = ShapesTvn({.triv2_layout = GENERATE(false, true)});
  const npubin_meta meta = Must(model::ParseHeader(file));
  Npu npu(file);
  tensors_data_info planar{1, {{DATA_LAYOUT_NCHW, DATA_TYPE_FLOAT32}}};
  REQUIRE(setNPU_dataInfo(npu.dev, npu.model_id, &planar, &planar) == 0);
  uint32_t size = 0;
  REQUIRE(getNPUmodel_inputTensorSize(npu.dev, npu.model_id, 0, &size) == 0);

  const auto real = [](std::byte stored, float scale, int zero_point) {
    return scale * static_cast<float>(static_cast<int8_t>(stored) - zero_point);
  };
  const Bytes pixels = ShapesInput();
  Bytes input(size);
  for (size_t i = 0; i < pixels.size(); ++i) {
    const float value = real(pixels[i], meta.input_seg_quant_s[0], meta.input_seg_quant_z[0]);
    std::memcpy(&input.at(((i % 3 * 48 * 48) + (i / 3)) * sizeof value), &value, sizeof value);
  }
  const Bytes output = npu.Run(input);
  REQUIRE(output.size() == 6 * sizeof(float));
  for (size_t i = 0; i < 6; ++i) {
    CHECK(Load<float>(ByteView(output).subspan(i * sizeof(float))) ==
          real(ShapesOutput()[i], meta.output_seg_quant_s[0], meta.output_seg_quant_z[0]));
  }
}

TEST_CASE("A repeating run stays active until it is stopped, or its model is unregistered") {
  Npu npu;
  const int id = runNPU_internalInput(npu.dev, npu.model_id, NPUINPUT_HW_RECURRING, nullptr);
  REQUIRE(id > 0);
  CHECK(npu.Run(ShapesInput()) == ShapesOutput());
  CHECK(ActiveRequests(npu.dev) == 1);
  SECTION("stopped") { CHECK(stopNPU_internalInput(npu.dev, id) == 0); }
  SECTION("unregistered") { CHECK(unregisterNPUmodel(npu.dev, npu.model_id) == 0); }
  CHECK(ComesToHaveRequests(npu.dev, 0));
  CHECK_REFUSED(stopNPU_internalInput(npu.dev, id), ENOENT, "not a repeating run");
}

TEST_CASE("Statistics list this process, and its requests with their constraint") {
  Npu npu(ShapesTvn(), 1);
  REQUIRE(setNPU_constraint(npu.dev, npu.model_id, {60'000, NPU_PRIORITY_LOW, NPU_POLLING}) == 0);
  // The driver lists the oldest of the records that it keeps.
  for (int i = 0; i < 32; ++i) npu.Run(ShapesInput());

  npu_stat_apps apps{};
  REQUIRE(getNPU_statApps(npu.dev, &apps) == 0);
  REQUIRE(apps.num == 1);
  CHECK(apps.stat[0].app_id == getpid());
  CHECK(apps.stat[0].num_total_reqs == 32);
  putNPU_statApps(&apps);
  CHECK(apps.stat == nullptr);

  npu_stat_reqs requests{};
  REQUIRE(getNPU_statReqs(npu.dev, getpid(), &requests) == 0);
  REQUIRE(requests.num == 10);
  CHECK(requests.stat[0].req_id == npu.req_id - 31);
  CHECK(requests.stat[0].priority == NPU_PRIORITY_LOW);
  CHECK(requests.stat[0].status == NPU_REQ_STATUS_FINISHED);
  putNPU_statReqs(&requests);
}

TEST_CASE("A profile by layer has the source model's names, and the instructions' totals") {
  const Bytes file = ShapesTvn();
  const auto table = Must(model::DecodeLayerTable(Must(model::ParseTvn(file)).extended));
  Npu npu(file);
  npu.Run(ShapesInput());
  const Profile instructions(npu, PROFILE_LEVEL_VISA);
  npu.Run(ShapesInput());
  const Profile layers(npu, GENERATE(PROFILE_LEVEL_LAYER, PROFILE_LEVEL_EXT_META));

  CHECK(layers.total_system_cycles > 0);
  CHECK(layers.dram_input_footprint >= 48 * 48 * 3);
  CHECK(layers.dram_output_footprint >= 6);
  CHECK_THAT(layers.prof_path, Mentions(fmt::format("/ne_profile.{}.rec", npu.req_id)));
  CHECK_FALSE(FileBytes(layers.prof_path).empty());
  CHECK(FieldText(instructions.layers[0].name).ends_with("DMA_IN"));
  CHECK(layers.num_layers < instructions.num_layers);
  CHECK(layers.Sums() == instructions.Sums());
  for (const npu_profile_layer& layer : layers.All()) {
    const auto source =
        std::ranges::find(table.layers, +layer.node_id, &model::LayerTable::Layer::id);
    REQUIRE(source != table.layers.end());
    CHECK(FieldText(layer.name) == source->name.substr(0, NPU_OPNAME_MAX - 1));
  }
}

TEST_CASE("Without layer tables a profile is by instruction") {
  const Bytes file = ShapesTvn();
  model::Tvn bare = Must(model::ParseTvn(file));
  bare.extended = {};
  Npu npu(model::EncodeTvn(bare));
  npu.Run(ShapesInput());
  npu_profile none;
  CHECK_REFUSED(getNPU_profile_opt(npu.dev, npu.req_id, {PROFILE_LEVEL_LAYER}, &none), EINVAL,
                "no layer tables");
  const Profile profile(npu, PROFILE_LEVEL_EXT_META);
  CHECK(FieldText(profile.layers[0].name).ends_with("DMA_IN"));
  CHECK(+profile.layers[0].node_id == -1);
}

TEST_CASE("A profile can be fetched once, while it is among the last 32") {
  Npu npu;
  for (int i = 0; i < 33; ++i) npu.Run(ShapesInput());
  npu_profile profile;
  CHECK_REFUSED(getNPU_profile(npu.dev, npu.req_id - 32, &profile), ENOENT, "the last 32");
  REQUIRE(getNPU_profile(npu.dev, npu.req_id - 31, &profile) == 0);
  putNPU_profile(&profile);
  CHECK(profile.layers == nullptr);
  CHECK_REFUSED(getNPU_profile(npu.dev, npu.req_id - 31, &profile), ENOENT, "was fetched");
}

TEST_CASE("The extended metadata follows the header on request") {
  const TempDir dir;
  const Bytes file = ShapesTvn();
  npubin_meta* meta = getNPUmodel_metadata(dir.Write("m.tvn", AsText(file)).c_str(), true);
  REQUIRE(meta != nullptr);
  CHECK(std::memcmp(meta, file.data(), sizeof *meta + meta->extended_metasize) == 0);
  free(meta);
}

TEST_CASE("Tensors have the names that the source model gave them") {
  const Bytes file = ShapesTvn();
  const auto table = Must(model::DecodeLayerTable(Must(model::ParseTvn(file)).extended));
  const Npu npu(file);
  std::array<char, 256> name{};
  const int length = getNPUmodel_inputTensorName(npu.dev, npu.model_id, 0, nullptr, 0);
  REQUIRE(length > 0);
  CHECK(getNPUmodel_inputTensorName(npu.dev, npu.model_id, 0, name.data(), length + 1) == length);
  CHECK(name.data() == table.edges.at(0).name);
  CHECK(getNPUmodel_outputTensorName(npu.dev, npu.model_id, 0, name.data(), name.size()) > 0);
  CHECK(name.data() == table.edges.at(1).name);

  CHECK_REFUSED(getNPUmodel_inputTensorName(npu.dev, npu.model_id, 0, name.data(), length), ERANGE,
                "the name takes");
  CHECK_REFUSED(getNPUmodel_outputTensorName(npu.dev, npu.model_id, 1, nullptr, 0), EINVAL,
                "index");
  const Npu nameless(CountingModel(1));
  CHECK_REFUSED(getNPUmodel_inputTensorName(nameless.dev, nameless.model_id, 0, nullptr, 0),
                ENODATA, "no names");
}

TEST_CASE("An application's log line obeys the level, and stays one line") {
  const CapturedLog log;
  writeNPU_logError("app", "frame %d\nis late\n", 7);
  writeNPU_logInfo("app", "unseen");
  CHECK(log.Text() == "npu-engine: error: app: frame 7\\x0ais late\n");
}

}  // namespace
}  // namespace trinity::test
