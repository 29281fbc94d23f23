#include "profile/rec_file.h"
#include "tests/emul/timing/network.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using profile::Profile;

// What the instructions of this name did.
profile::Totals WorkOf(const Profile& profile, const std::string& name) {
  REQUIRE(std::ranges::count(profile.instructions, name, &profile::Instruction::name) > 0);
  profile::Totals totals;
  for (const profile::Record& record : profile.records) {
    if (profile.instructions[record.instruction].name == name) totals.Add(record);
  }
  return totals;
}

// A 1x1 convolution has a panel for each 16 output channels, with a header of 144 bytes.
constexpr uint64_t WeightBytes(uint64_t in, uint64_t out) { return out / 16 * (144 + 16 * in); }

TEST_CASE("a tensor stays on the chip until its last use") {
  Network net;
  const auto skip = net.Conv(net.Input(32, 64), 64);
  const Profile profile = net.Time({net.Add(skip, net.Conv(net.Conv(skip, 64), 64))});
  constexpr uint64_t kTensor = 32 * 32 * 64;
  CHECK(profile.Sum().dram_read == kTensor + 3 * WeightBytes(64, 64));
  CHECK(profile.Sum().dram_write == kTensor);
  CHECK(profile.peaks == profile::MemoryPeaks{3 * kTensor + WeightBytes(64, 64), 0,
                                              2 * kTensor + 3 * WeightBytes(64, 64)});
}

TEST_CASE("a tensor that others push out is stored once, and loaded for its next use") {
  // The middle layer's 1.75 MiB leave no room for the 0.5 MiB that the addition will need.
  Network net;
  const auto skip = net.Conv(net.Input(128, 16), 32);
  const auto middle = net.Conv(net.Conv(skip, 64), 48);
  const Profile profile = net.Time({net.Add(skip, net.Conv(middle, 32))});
  constexpr uint64_t kSkip = 128 * 128 * 32;
  CHECK(WorkOf(profile, "CONV_I8").dram_write == kSkip);
  CHECK(WorkOf(profile, "ADD_I8").dram_read == kSkip);
  // The input, the output and the stored tensor; the weights add little.
  CHECK(profile.peaks->dram_bytes / (kSkip / 2) == 1 + 2 + 2);
}

TEST_CASE("beside a tensor that is too large for the chip, those that fit still stay") {
  Network net;
  const auto large = net.Conv(net.Conv(net.Input(128, 16), 32), 256);
  const Profile profile = net.Time({net.Conv(net.Conv(large, 32), 16)});
  CHECK(profile.instructions[1].tiles > 1);
  CHECK(profile.Sum().dram_write == 128 * 128 * (256 + 16));
}

TEST_CASE("an output is stored although another layer reads it on the chip") {
  Network net;
  const auto first = net.Conv(net.Input(8, 16), 32);
  CHECK(net.Time({net.Conv(first, 16), first}).Sum().dram_write == 8 * 8 * (16 + 32));
}

TEST_CASE("a tensor passes from one engine to the other through DRAM") {
  Network net;
  const Profile profile = net.Time({net.Resize(net.Conv(net.Input(8, 16), 32), 16)});
  CHECK(WorkOf(profile, "CONV_I8").dram_write == 8 * 8 * 32);
}

TEST_CASE("a concatenation and a split cost nothing where they can be placements") {
  Network net;
  const auto input = net.Input(16, 16);
  const auto whole = net.Concatenate(net.Conv(input, 32), net.Conv(input, 32), GENERATE(1, 3));
  SECTION("between layers") {
    const Profile profile = net.Time({net.Conv(net.Channels(whole, 8, 16), 16)});
    CHECK(WorkOf(profile, "CONCAT_I8") == profile::Totals{});
    CHECK(WorkOf(profile, "STRIDED_SLICE_I8") == profile::Totals{});
    CHECK(profile.Sum().dram_write == (whole.channels == 64 ? 1UL : 2UL) * 16 * 16 * 16);
  }
  SECTION("as an output, whose parts are stored by the layers that compute them") {
    const Profile profile = net.Time({whole});
    CHECK(WorkOf(profile, "CONCAT_I8") == profile::Totals{});
    CHECK(WorkOf(profile, "CONV_I8").dram_write == 16 * 16 * 64);
  }
}

TEST_CASE("a concatenation copies what has to be in two places") {
  Network net;
  const auto input = net.Input(16, 16);
  const auto part = net.Conv(input, 32);
  SECTION("an input that is part of an output") {
    const Profile profile = net.Time({net.Concatenate(input, part)});
    CHECK(WorkOf(profile, "CONCAT_I8").dram_write == 16 * 16 * 16);
    CHECK(profile.Sum().dram_write == 16 * 16 * 48);
  }
  SECTION("a part that comes twice") {
    const Profile profile = net.Time({net.Conv(net.Concatenate(part, part), 16)});
    CHECK(WorkOf(profile, "CONCAT_I8").dram_read == 16 * 16 * 32);
  }
}

TEST_CASE("MobileNet V2 stores nothing but its result") {
  const auto path = TestDataPath("models/mobilenet_v2_224/model.tflite");
  if (!path) return;
  CHECK(ProfileOfTflite(FileBytes(*path)).Sum().dram_write == 1001);
}

TEST_CASE("a machine file cannot turn the memory plan off") {
  const TempDir dir;
  const auto read = [&](const std::string& value) {
    return ReadMachineFile(dir.Write("m.ini", "[machine]\nplan_memory = " + value + "\n"),
                           sim::BuiltInMachine(8));
  };
  CHECK_THAT(MustFail(read("0")).reason, Mentions("m.ini") && Mentions("remove that line"));
  CHECK(Must(read("1")).plan_memory == 1);
}

TEST_CASE("a profile that was stored without a memory plan still opens, and says so") {
  const auto path = TestDataPath("released/a5bc3f3/kws.rec");
  if (!path) return;
  CHECK(Must(profile::ReadRecFile(*path)).machine->plan_memory == 0);
}

}  // namespace
}  // namespace trinity::test
