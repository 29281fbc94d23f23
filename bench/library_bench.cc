// What libnpu-engine adds to the RUN_INPUT inside a request.
//
//   triv2 run -- library_bench MODEL.tvn [ROUNDS]
//
// Each round runs the model once in each way, and ratios are taken within a round, so that a
// change in the machine's load affects both sides.
#include <libnpuhost.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <memory>

#include "base/file.h"
#include "base/text.h"
#include "bench/raw_run.h"
#include "model/tvn.h"

namespace trinity {
namespace {

using model::Side;
using Way = std::function<Status()>;

constexpr uint32_t kTimeoutMs = 60'000;
constexpr uint64_t kWarmUpRounds = 5;

Status Check(int result) {
  if (result < 0) return Fail(-result, "the library gave {}", ErrnoName(-result));
  return {};
}

generic_buffers Sized(const npubin_meta& meta, Side side) {
  generic_buffers buffers{};
  for (const model::TensorInfo& tensor : model::TensorsOf(meta, side)) {
    buffers.bufs[buffers.num_buffers++].size = model::StoredSize(tensor);
  }
  return buffers;
}

std::span<generic_buffer> Listed(generic_buffers& buffers) {
  return {buffers.bufs, buffers.num_buffers};
}

Status Request(npudev_h dev, uint32_t model_id, input_buffers& inputs, output_buffers& outputs) {
  int id = 0;
  TRY(Check(createNPU_request(dev, model_id, &id)));
  TRY(Check(setNPU_requestData(dev, id, &inputs, nullptr, &outputs, nullptr)));
  TRY(Check(submitNPU_request(dev, id)));
  return Check(removeNPU_request(dev, id));
}

// The buffers are inaccessible to this process, so that a copy would be a crash.
Result<Way> WithDeviceBuffers(npudev_h dev, uint32_t model_id, const npubin_meta& meta) {
  std::array sides{Sized(meta, Side::kInput), Sized(meta, Side::kOutput)};
  for (generic_buffers& side : sides) {
    TRY(Check(allocNPU_genericBuffers(dev, &side)));
    for (const generic_buffer& buffer : Listed(side)) {
      std::memset(buffer.addr, 0, buffer.size);
      if (mprotect(buffer.addr, buffer.size, PROT_NONE) != 0) return FailErrno("mprotect");
    }
  }
  return [=]() mutable { return Request(dev, model_id, sides[0], sides[1]); };
}

// As NNStreamer does it: inputs on the heap, and outputs from the library.
Way WithHeapBuffers(npudev_h dev, uint32_t model_id, const npubin_meta& meta) {
  input_buffers inputs = Sized(meta, Side::kInput);
  auto memory = std::make_shared<std::vector<Bytes>>();
  for (generic_buffer& input : Listed(inputs)) input.addr = memory->emplace_back(input.size).data();
  return [=, memory = std::move(memory)]() mutable -> Status {
    output_buffers outputs{};
    TRY(Request(dev, model_id, inputs, outputs));
    for (const generic_buffer& output : Listed(outputs)) free(output.addr);
    return {};
  };
}

Result<double> Milliseconds(const Way& way) {
  const auto start = std::chrono::steady_clock::now();
  TRY(way());
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Status Compare(const std::array<std::pair<const char*, Way>, 3>& ways, uint64_t rounds) {
  std::array<std::vector<double>, 3> times;
  std::array<std::vector<double>, 3> ratios;
  for (uint64_t round = 0; round < kWarmUpRounds + rounds; ++round) {
    std::array<double, 3> time{};
    for (size_t turn = 0; turn < ways.size(); ++turn) {
      const size_t i = (round + turn) % ways.size();
      time[i] = TRY(Milliseconds(ways[i].second));
    }
    for (size_t i = 0; round >= kWarmUpRounds && i < ways.size(); ++i) {
      times[i].push_back(time[i]);
      ratios[i].push_back(time[i] / time[0]);
    }
  }
  fmt::print("{:<42} {:>10} {:>7}\n", fmt::format("Median of {} rounds", rounds), "ms", "ratio");
  for (size_t i = 0; i < ways.size(); ++i) {
    fmt::print("{:<42} {:>10.3f} {:>7.3f}\n", ways[i].first, Median(times[i]), Median(ratios[i]));
  }
  return {};
}

Status Main(int argc, char** argv) {
  const uint64_t rounds = argc == 3 ? ParseUnsigned(argv[2]).value_or(0) : 200;
  if (argc < 2 || argc > 3 || rounds == 0) {
    return Fail(EINVAL, "usage: triv2 run -- library_bench MODEL.tvn [ROUNDS]");
  }
  Bytes file = TRY(ReadFile(argv[1], model::kMaxTvnBytes));
  const npubin_meta meta = TRY(model::ParseHeader(file));
  npudev_h dev = nullptr;
  uint32_t model_id = 0;
  generic_buffer model{.addr = file.data(), .size = file.size(), .type = BUFFER_MAPPED};
  TRY(Check(getNPUdeviceByType(&dev, NPUCOND_TRIV2_CONN_SOCIP, 0)));
  TRY(Check(registerNPUmodel(dev, &model, &model_id)));
  TRY(Check(setNPU_constraint(dev, model_id, {kTimeoutMs, default_priority})));
  const Way raw = TRY(RawRun(file));
  const Way uncopied = TRY(WithDeviceBuffers(dev, model_id, meta));
  TRY(Compare({{{"RUN_INPUT alone", raw},
                {"A request, on device buffers (not copied)", uncopied},
                {"A request, on heap buffers", WithHeapBuffers(dev, model_id, meta)}}},
              rounds));
  putNPUdevice(dev);
  return {};
}

}  // namespace
}  // namespace trinity

int main(int argc, char** argv) {
  const trinity::Status done = trinity::Main(argc, argv);
  if (!done) fmt::print(stderr, "library_bench: {}\n", done.error().reason);
  return done ? 0 : 1;
}
