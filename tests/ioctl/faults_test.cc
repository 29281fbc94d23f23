#include <misc/trinity_emul_counters.h>

#include <csignal>

#include "emul/device/faults/rule_text.h"
#include "tests/ioctl/sample_job.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

void AddRule(const RawDevice& device, const std::string& text) {
  device.Get(TRINITY_IOCTL_EMUL_FAULT_ADD, Must(emul::ParseRule(text)));
}

void ClearRules(const RawDevice& device) {
  device.Get(TRINITY_IOCTL_EMUL_FAULT_CLEAR, uint32_t{0});
}

// An x for each of `count` calls that fails, and a dot for each that does not.
std::string Failures(const RawDevice& device, int count) {
  std::string marks;
  while (count-- > 0) marks += device.Send(TRINITY_IOCTL_GET_TOPS, uint32_t{}) == EIO ? 'x' : '.';
  return marks;
}

TEST_CASE("a rule is read in any letter case and spacing, and printed in one", "[policy]") {
  const auto [written, printed] = GENERATE(table<std::string, std::string>({
      {"run_input : ecanceled , NTH = 3", "RUN_INPUT:ECANCELED,nth=3"},
      {"GET_TOPS:delay=20,device=1,after=0", "GET_TOPS:delay=20,after=0,device=1"},
      {"RUN_INPUT:corrupt,seed=9,p=.25", "RUN_INPUT:corrupt,p=0.25,seed=9"},
  }));
  CHECK(emul::FormatRule(Must(emul::ParseRule(written))) == printed);
}

TEST_CASE("a bad rule is refused with its text and the cause", "[policy]") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"RUN:EIO", "the ioctls are GET_VERSION"},
      {"EMUL_FAULT_CLEAR:EIO", "the ioctls are"},
      {"RUN_INPUT", "the action must be"},
      {"RUN_INPUT:delay=999999999", "up to 600000"},
      {"GET_TOPS:hang", "RUN_INPUT only"},
      {"RUN_INPUT:EIO,nth=0", "counts from 1"},
      {"RUN_INPUT:EIO,nth=-1", "a whole number"},
      {"RUN_INPUT:EIO,nth=1,p=1", "only one of"},
      {"RUN_INPUT:EIO,p=nan", "from 0 to 1"},
      {"RUN_INPUT:EIO,p=5%", "from 0 to 1"},
      {"RUN_INPUT:EIO,every=2", "the options are"},
  }));
  CHECK_THAT(MustFail(emul::ParseRule(text)).reason, Mentions(text) && Mentions(cause));
}

TEST_CASE("a rule fires always, on the Nth call, after N calls, or on one device", "[policy]") {
  ON_EMULATOR("device.count=2");
  const RawDevice device;
  for (const auto& [options, expected] : {std::pair{"", "xxxxx"},
                                          {",nth=3", "..x.."},
                                          {",after=3", "...xx"},
                                          {",device=1", "....."}}) {
    ClearRules(device);
    AddRule(device, std::string("GET_TOPS:EIO") + options);
    CHECK(Failures(device, 5) == expected);
  }
  CHECK(Failures(RawDevice(1), 2) == "xx");
}

TEST_CASE("a seed decides which calls fail", "[policy]") {
  ON_EMULATOR();
  const RawDevice device;
  const auto with_seed = [&](int seed) {
    ClearRules(device);
    AddRule(device, fmt::format("GET_TOPS:EIO,p=0.25,seed={}", seed));
    return Failures(device, 400);
  };
  const std::string first = with_seed(1);
  CHECK(std::ranges::count(first, 'x') == Approx(100).margin(30));
  CHECK(with_seed(1) == first);
  CHECK(with_seed(2) != first);
}

TEST_CASE("a rule from the settings fails a run unrun, and is logged and counted", "[node]") {
  ON_SCRIPTED_EMULATOR("fault.rules=GET_DSPM:EIO RUN_INPUT:ENOMEM, nth=2");
  const RawDevice device;
  const ScriptedJob job(device);
  CHECK(std::vector{job.Run(), job.Run(), job.Run()} == std::vector{0, ENOMEM, 0});
  CHECK(job.stage().starts == 2);
  CHECK_THAT(emulator.Log(), Mentions("ENOMEM: injected by fault rule 2 (RUN_INPUT:ENOMEM,nth=2)"));
  CHECK_THAT(Triv2({"fault", "list"}).out, Mentions("  2         3         1     all  RUN_INPUT"));
  trinity_emul_counter_status counter{.backend = "device", .local_id = 7};
  CHECK(device.Get(TRINITY_IOCTL_EMUL_COUNTER_STATUS, counter).value == 1);
}

TEST_CASE("triv2 fault adds, lists and clears rules on a running device", "[node]") {
  ON_EMULATOR();
  const RawDevice device;
  REQUIRE(Triv2({"fault", "add", "GET_TOPS:EIO", "GET_DSPM:EIO"}).status == 0);
  CHECK(Failures(device, 1) == "x");
  CHECK_THAT(Triv2({"fault", "list", "--json"}).out, Mentions("\"injected\": 1"));
  CHECK_THAT(Triv2({"fault", "clear", "1"}).out, Mentions("GET_DSPM") && !Mentions("GET_TOPS"));
  CHECK(Failures(device, 1) == ".");
  CHECK_THAT(Triv2({"fault", "clear", "1"}).err, Mentions("no such rule"));
  CHECK_THAT(Triv2({"fault", "add", "GET_TOPS:EIO,device=1"}).err, Mentions("no such device"));
  CHECK(Triv2({"fault", "clear"}).out == "no fault rules\n");
}

TEST_CASE("a rule that comes as a struct is checked too, and their number is limited") {
  ON_EMULATOR();
  const RawDevice device;
  trinity_emul_fault rule = Must(emul::ParseRule("GET_TOPS:EIO"));
  for (int i = 0; i < 64; ++i) device.Get(TRINITY_IOCTL_EMUL_FAULT_ADD, rule);
  CHECK(device.Send(TRINITY_IOCTL_EMUL_FAULT_ADD, rule) == ENOSPC);
  rule.amount = 524;  // CUSE would leave its caller waiting for ever
  CHECK(device.Send(TRINITY_IOCTL_EMUL_FAULT_ADD, rule) == EINVAL);
}

TEST_CASE("a delay holds one call and no other, and does not hold a killed caller", "[node]") {
  ON_EMULATOR("fault.rules=GET_TOPS:delay=150 GET_DSPM:delay=600000");
  const RawDevice device;
  Fork held([&] { return device.Send(TRINITY_IOCTL_GET_DSPM, uint32_t{}); });
  REQUIRE(Eventually([&] { return emulator.Log().find("GET_DSPM") != std::string::npos; }));
  const auto start = std::chrono::steady_clock::now();
  CHECK(device.Get<uint32_t>(TRINITY_IOCTL_GET_TOPS) == 8);
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(150));
  kill(held.pid(), SIGKILL);
  CHECK(held.Wait() == 128 + SIGKILL);
}

TEST_CASE("a delayed call finds the device as it is after the delay", "[not-v1]") {
  ON_EMULATOR("device.backend=null", "fault.rules=RUN_INPUT:delay=800");
  const RawDevice device;
  const RawJob job(device, TextBytes("any"), {4096});
  auto result = std::async(std::launch::async, [&] { return job.Run(); });
  REQUIRE(Eventually([&] { return emulator.Log().find("injected") != std::string::npos; }));
  REQUIRE(device.Call(TRINITY_IOCTL_IDU_SET, nullptr) == 0);
  CHECK(result.get() == EFAULT);
}

TEST_CASE("a hung run fails at its timeout", "[policy]") {
  ON_SCRIPTED_EMULATOR("fault.rules=RUN_INPUT:hang,nth=1");
  const RawDevice device;
  ScriptedJob job(device);
  job.input.timeout_ms = 100;
  CHECK(job.Run() == ECANCELED);
  CHECK(job.stage().starts == 0);
  CHECK(OwnRequests(device).stat[0].infer_time >= 99);
  CHECK(ScriptedJob(device).Run() == 0);
}

TEST_CASE("a corrupted run succeeds with its output inverted, and nothing else", "[policy]") {
  ON_EMULATOR("fault.rules=RUN_INPUT:corrupt,nth=1");
  const RawDevice device;
  const SampleJob job(device, CountingModel(5));
  CHECK(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 255 - 15);
  CHECK(job.FirstByteOf(kSampleInput) == 10);
  CHECK(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 15);
}

TEST_CASE("a reset fails the requests in progress, and the device carries on", "[policy]") {
  ON_SCRIPTED_EMULATOR("fault.rules=RUN_INPUT:reset,nth=2");
  const RawDevice device;
  ScriptedJob running(device, kWaits);
  running.Start();
  const ScriptedJob next(device);
  CHECK(next.Run() == ECANCELED);
  CHECK(running.Wait() == ECANCELED);
  CHECK(next.Run() == 0);
}

}  // namespace
}  // namespace trinity::test
