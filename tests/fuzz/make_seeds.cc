// make_seeds FOLDER: writes first inputs for each target into FOLDER/TARGET, which must exist. Run
// it from the top of the checkout.
#include <misc/trinity_emul.h>
#include <misc/trinity_emul_counters.h>
#include <misc/trinity_emul_faults.h>

#include "base/file.h"
#include "compiler/compiler.h"
#include "emul/sim/timing/timing.h"
#include "emul/worker/replay/run_file.h"
#include "profile/rec_file.h"
#include "tests/compiler/case_file.h"
#include "tests/compiler/circle_cases.h"
#include "tests/emul/sim/random_operations.h"
#include "tests/fuzz/dispatcher_step.h"

namespace trinity::fuzz {
namespace {

Bytes operator+(Bytes first, ByteView second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Bytes Do(Step step, ByteView bytes = {}) {
  bytes = bytes.first(std::min<size_t>(bytes.size(), UINT8_MAX));
  step.size = bytes.size();
  return Bytes() + BytesOf(step) + bytes;
}

Bytes Send(uint32_t command, const auto& argument) {
  return Do({.operand = command}, BytesOf(argument));
}

// Descriptor 0 is the program and the only segment, and 1 the table.
Bytes RunOfModel(int32_t output_mode) {
  return Do({.action = Step::kWrite, .operand = 1}, BytesOf(0)) +
         Send(TRINITY_IOCTL_RUN_INPUT,
              trinity_ioctl_input{
                  .dbuf_fd = 1, .req_id = 1, .num_segments = 1, .output_mode = output_mode});
}

// Each command with an argument that works once there is a model.
std::vector<Bytes> Commands() {
  std::vector<Bytes> all{
      RunOfModel(TRINITY_OUTPUT_HW),
      Do({.action = Step::kMakeMemfd, .operand = 4096}) + Send(TRINITY_IOCTL_EMUL_IMPORT, 2),
      Send(TRINITY_IOCTL_GET_PROFILE_BUFF, trinity_ioctl_profile_buff{1, 0, 256}),
      Send(TRINITY_IOCTL_FPGA_MEMCPY, trinity_ioctl_fpga_memcpy{.user_size = 5}),
      Send(TRINITY_IOCTL_EMUL_SETTING, "device.tops"),
      Send(TRINITY_IOCTL_EMUL_COUNTER_SELECT, std::array{100, 2, 1, 2}) +
          Send(TRINITY_IOCTL_EMUL_COUNTER_READ, std::array<uint64_t, 2>{})};
  for (const uint32_t command :
       {TRINITY_IOCTL_GET_NEXT_REQUEST, TRINITY_IOCTL_HWMEM_DEALLOC, TRINITY_IOCTL_DEREGISTER_MODEL,
        TRINITY_IOCTL_STAT_CURRENT_APP, TRINITY_IOCTL_STAT_APPS, TRINITY_IOCTL_STAT_REQS,
        TRINITY_IOCTL_IDU_SET, TRINITY_IOCTL_EMUL_IDENTITY, TRINITY_IOCTL_EMUL_STATUS,
        TRINITY_IOCTL_EMUL_ACTIVITY, TRINITY_IOCTL_EMUL_FAULT_LIST, TRINITY_IOCTL_EMUL_FAULT_CLEAR,
        TRINITY_IOCTL_EMUL_COUNTER_INFO, TRINITY_IOCTL_EMUL_COUNTER_STATUS,
        TRINITY_IOCTL_EMUL_COUNTER_ACTIVE, TRINITY_IOCTL_EMUL_TRACE_EVENT}) {
    all.push_back(Send(command, std::array<uint64_t, 4>{}));
  }
  for (const uint32_t command :
       {TRINITY_IOCTL_STOP_REQUEST, TRINITY_IOCTL_GET_PROFILE_META, TRINITY_IOCTL_EMUL_PROFILE_PATH,
        TRINITY_IOCTL_EMUL_CYCLE_COUNTER}) {
    all.push_back(Send(command, 1));
  }
  all.push_back(Do({.operand = TRINITY_IOCTL_STOP_REQUESTS}));
  for (uint32_t number = 1; number <= 5; ++number) {
    all.push_back(Send(TRINITY_IOCTL_EMUL_CONTROL, number));
    all.push_back(Send(TRINITY_IOCTL_EMUL_FAULT_ADD,
                       trinity_emul_fault{.command = TRINITY_IOCTL_RUN_INPUT,
                                          .action = number,
                                          .amount = number <= TRINITY_EMUL_FAULT_DELAY ? 5U : 0U}));
  }
  return all;
}

class Seeds {
 public:
  explicit Seeds(std::string folder) : folder_(std::move(folder)) {}

  Status AddSessions() {
    const Bytes allocate = Send(TRINITY_IOCTL_HWMEM_ALLOC, trinity_ioctl_hwmem{.size = 4096});
    const Bytes model = allocate + allocate +
                        Send(TRINITY_IOCTL_REGISTER_MODEL, trinity_ioctl_model{.program_size = 4});
    const Bytes run = RunOfModel(TRINITY_OUTPUT_CPU_INTR);
    const Bytes wait = Do({.action = Step::kWait});
    for (const Bytes& command : Commands()) {
      TRY(Add("dispatcher", model + command));
      TRY(Add("dispatcher", model + run + wait + run + command + run + wait));
    }
    return {};
  }

  // The first case of each operator and type.
  Status AddOperators(const std::vector<test::StoredCase>& cases) {
    for (const test::StoredCase& each : cases) {
      if (each.name.ends_with(" 0")) TRY(AddModel(each.tflite));
    }
    return {};
  }

  // The compiler's fuzzer chooses the reader by a file's mark, so these seeds lead it to the other.
  Status AddCircleOperators() {
    using test::TfliteBuilder;
    for (const TfliteBuilder::Type type : {TfliteBuilder::kUint8, TfliteBuilder::kInt16}) {
      for (const test::CircleCase& each : test::CircleCases()) {
        TRY(AddSource(each.File(type).Encode()));
      }
      TRY(AddModel(test::PointwiseByChannel(type, 2).Encode()));
      TRY(AddModel(test::OneOperator(
                       test::Calibrated({1, 3, 3, 2}, type, -1, 1), {"INSTANCE_NORM", {}, {}, 254},
                       {test::InTheScales(type, {1, -2}), test::InTheScales(type, {0})},
                       test::Calibrated({}, type, -4, 4))
                       .Encode()));
    }
    return {};
  }

  // A few small instructions of every operation, also in forms that the compiler never makes.
  Status AddInstructions() {
    constexpr size_t kOperations = std::variant_size_v<model::Operation>;
    for (uint32_t seed = 0; seed < 12 * kOperations; ++seed) {
      const model::Instruction instruction{model::Opcode::kAdd,
                                           test::RandomOperations(seed).Make(seed % kOperations),
                                           {{{0}, {1}, {2}, {3}}}};
      // The operands are read from the end, where zeros are indices in range.
      TRY(Add("program", model::EncodeProgram({&instruction, 1}) + Bytes(seed % 2 == 0 ? 0 : 512)));
    }
    return {};
  }

  // And all that comes of it.
  Status AddModel(ByteView tflite) {
    const Bytes file = TRY(model::Compile(tflite, {})).tvn;
    const model::Tvn tvn = TRY(model::ParseTvn(file));
    const profile::Profile profile = sim::EstimateProfile(TRY(model::DecodeProgram(tvn.program)),
                                                          {}, tvn.extended, sim::BuiltInMachine(8));
    TRY(AddSource(tflite));
    TRY(Add("tvn", file));
    TRY(Add("program", Bytes() + tvn.program + tvn.weights));
    TRY(Add("rec", EncodeRec(profile)));
    return Add("recording",
               emul::EncodeRun({.outputs = {TextBytes("output")}, .profile = profile}));
  }

 private:
  // The last byte chooses the fuzzer's options.
  Status AddSource(ByteView file) {
    return Add("tflite", Bytes() + file + BytesOf(static_cast<uint8_t>(count_)));
  }

  Status Add(std::string_view target, ByteView seed) {
    return WriteFile(fmt::format("{}/{}/seed{}", folder_, target, count_++), seed);
  }

  std::string folder_;
  size_t count_ = 0;
};

Status MakeSeeds(const std::string& folder) {
  Seeds seeds(folder);
  TRY(seeds.AddSessions());
  TRY(seeds.AddInstructions());
  TRY(seeds.AddCircleOperators());
  TRY(seeds.AddOperators(TRY(test::ReadCases("tests/compiler/fixtures/operators.gz"))));
  return seeds.AddModel(TRY(ReadFile("examples/shapes/model.tflite", model::kMaxTfliteBytes)));
}

}  // namespace
}  // namespace trinity::fuzz

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const trinity::Status made = trinity::fuzz::MakeSeeds(argv[1]);
  if (!made) fmt::print(stderr, "make_seeds: {}\n", made.error().reason);
  return made ? 0 : 1;
}
