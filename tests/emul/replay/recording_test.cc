// The key, the files, and `triv2 run --record` and `--replay`.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "base/file.h"
#include "emul/worker/replay/run_file.h"
#include "tests/emul/replay/local_run.h"
#include "tests/support/process.h"
#include "tests/support/raw_client.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using Change = std::function<void(LocalRun&)>;

std::vector<std::string> FilesIn(const TempDir& dir) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(dir.path())) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  return files;
}

// Spelt out here, since version1/ must go on matching whatever becomes of the sample models. The
// input has two items of two pixels, whose 70 channels take two groups of 64.
LocalRun FixedRun() {
  npubin_meta meta{.segment_num = 4, .segment_size = {8, 16, 512, 4}};
  model::AddTensor(meta,
                   {.segment = kSampleInput, .dims = {2, 1, 2, 70}, .layout = DATA_LAYOUT_TRIV2});
  model::AddTensor(meta, {model::Side::kOutput, kSampleOutput, 0, {1, 1, 1, 4}});
  return LocalRun(
      model::EncodeTvn({meta, {}, TextBytes("a foreign program"), TextBytes("weights")}));
}

profile::Profile Anonymous(profile::Profile profile) {
  profile.device = 0;
  profile.req_id = 0;
  return profile;
}

TEST_CASE("a recording of version 1 replays") {
  LocalRun run = FixedRun();
  const profile::Profile profile = Must(run.Replay(SourcePath("tests/emul/replay/version1")));
  CHECK(run.segments[kSampleOutput] == Bytes(4, std::byte{110}));
  CHECK(profile == Anonymous(SampleProfile()));
}

TEST_CASE("a vendor's profile replays in a build that cannot read the vendor's files") {
  const TempDir dir;
  PlusHundred vendor;
  vendor.profile.machine.reset();
  vendor.profile.stated_footprints = {96, 12};
  Must(Record(FixedRun(), dir.path(), 8, vendor));
  CHECK(Must(FixedRun().Replay(dir.path())) == Anonymous(vendor.profile));
}

TEST_CASE("what cannot change the result does not change the key") {
  const TempDir dir;
  Must(Record(FixedRun(), dir.path()));
  const auto [what, change] = GENERATE(table<std::string, Change>({
      {"scratch", [](LocalRun& run) { run.segments[kSampleScratch][3] = std::byte{1}; }},
      {"a stale output", [](LocalRun& run) { run.segments[kSampleOutput][0] = std::byte{1}; }},
      {"past the weights", [](LocalRun& run) { run.segments[kSampleWeights][7] = std::byte{1}; }},
      {"a longer buffer",
       [](LocalRun& run) { run.segments[kSampleInput].resize(999, std::byte{1}); }},
      {"the first spare lane",
       [](LocalRun& run) { run.segments[kSampleInput][134] = std::byte{1}; }},
      {"the last spare lane",
       [](LocalRun& run) { run.segments[kSampleInput][511] = std::byte{1}; }},
      {"the model's name", [](LocalRun& run) { run.header.name[0] = 'x'; }},
  }));
  INFO(what);
  LocalRun run = FixedRun();
  change(run);
  Must(run.Replay(dir.path()));
  CHECK(run.FirstOutputByte() == 110);
}

TEST_CASE("a miss says what differs, and writes nothing") {
  const TempDir dir;
  Must(Record(FixedRun(), dir.path()));
  const auto [what, change] = GENERATE(table<std::string, Change>({
      {"the program", [](LocalRun& run) { run.program.back() = std::byte{1}; }},
      {"the weights from", [](LocalRun& run) { run.segments[kSampleWeights][6] = std::byte{1}; }},
      {"input 0 from", [](LocalRun& run) { run.segments[kSampleInput][127] = std::byte{1}; }},
      {"input 0 from", [](LocalRun& run) { run.segments[kSampleInput][453] = std::byte{1}; }},
      {"the tensors' shapes", [](LocalRun& run) { run.header.output_seg_dims[0][3] = 3; }},
  }));
  LocalRun run = FixedRun();
  change(run);
  CHECK_THAT(MustFail(run.Replay(dir.path())).reason, Mentions("differs in " + what));
  CHECK(run.FirstOutputByte() == 0);
}

TEST_CASE("a miss is compared with the nearest run") {
  const TempDir dir;
  LocalRun other = FixedRun();
  for (int i = 0; i < 20; ++i) {
    other.segments[i < 10 ? kSampleInput : kSampleWeights][1] = static_cast<std::byte>(i);
    Must(Record(other, dir.path()));
  }
  CHECK_THAT(MustFail(FixedRun().Replay(dir.path(), 2)).reason,
             Mentions("differs in the device (recorded on 8 TOPS) from"));
}

TEST_CASE("a run without a sound header, or with too small a segment, is refused") {
  const TempDir dir;
  LocalRun run = FixedRun();
  run.segments[kSampleOutput].resize(3);
  CHECK_THAT(MustFail(Record(run, dir.path())).reason, Mentions("needs 4 bytes in segment 3"));
  run.segments.resize(1);
  CHECK_THAT(MustFail(run.Replay(dir.path())).reason,
             Mentions("segment 2, but the run gives it 0"));
  run.header.magiccode = 0;
  CHECK_THAT(MustFail(run.Replay(dir.path())).reason, Mentions("no magic code"));
}

TEST_CASE("a damaged file is refused by name, until it is recorded again") {
  const TempDir dir;
  Must(Record(FixedRun(), dir.path()));
  const std::string path = FilesIn(dir).at(0);
  const auto [reason, damage] = GENERATE(table<std::string, std::function<void(Bytes&)>>({
      {"not a recorded run", [](Bytes& file) { file.clear(); }},
      {"cut short", [](Bytes& file) { file.resize(100); }},
      {"cut short", [](Bytes& file) { file.pop_back(); }},
      {"changed", [](Bytes& file) { file[sizeof(emul::RunHead) + 16] ^= std::byte{1}; }},
      {"format version 2", [](Bytes& file) { file[8] = std::byte{2}; }},
      {"another run", [](Bytes& file) { file = emul::EncodeRun({.profile = SampleProfile()}); }},
  }));
  Bytes file = FileBytes(path);
  damage(file);
  Must(WriteFile(path, file));
  LocalRun run = FixedRun();
  CHECK_THAT(MustFail(run.Replay(dir.path())).reason, Mentions(path) && Mentions(reason));
  CHECK(run.FirstOutputByte() == 0);
  Must(Record(FixedRun(), dir.path()));
  Must(run.Replay(dir.path()));
}

TEST_CASE("a section from a later release is skipped") {
  Bytes file = emul::EncodeRun({.outputs = {TextBytes("out")}, .profile = SampleProfile()});
  const std::array<uint64_t, 3> section{99, 8, 0};
  file.insert(file.begin() + sizeof(emul::RunHead), BytesOf(section).begin(),
              BytesOf(section).end());
  const auto end = file.end() - sizeof(emul::Digest);
  std::ranges::copy(BytesOf(emul::DigestOf({file.begin(), end})), end);
  CHECK(AsText(Must(emul::DecodeRun(file)).outputs.at(0)) == "out");
}

TEST_CASE("a writer that is killed or runs out of room in mid-write harms nothing") {
  const TempDir dir;
  Must(Record(FixedRun(), dir.path()));
  const bool killed = GENERATE(true, false);
  Fork writer([&] {
    const rlimit half{.rlim_cur = 400, .rlim_max = 400};
    setrlimit(RLIMIT_FSIZE, &half);
    signal(SIGXFSZ, killed ? +[](int) { raise(SIGKILL); } : SIG_IGN);
    const auto recorded = Record(FixedRun(), dir.path());
    return recorded ? 0 : recorded.error().code;
  });
  CHECK(writer.Wait() == (killed ? 128 + SIGKILL : EFBIG));
  CHECK(FilesIn(dir).size() == (killed ? 2 : 1));
  Must(FixedRun().Replay(dir.path()));
}

TEST_CASE("several processes record the same runs at once, and replay them meanwhile") {
  const TempDir dir;
  const auto work = [&] {
    LocalRun run = FixedRun();
    for (int i = 0; i < 200; ++i) {
      run.segments[kSampleInput][0] = static_cast<std::byte>(i % 3);
      if (!Record(run, dir.path()) || !run.Replay(dir.path())) return 1;
      if (run.FirstOutputByte() != 100 + i % 3) return 2;
    }
    return 0;
  };
  std::array writers{Fork(work), Fork(work), Fork(work), Fork(work)};
  for (Fork& writer : writers) CHECK(writer.Wait() == 0);
  CHECK(FilesIn(dir).size() == 3);
}

Outcome Infer(std::vector<std::string> flags, const std::string& model, const std::string& input) {
  flags.insert(flags.begin(), "run");
  flags.insert(flags.end(), {"--", BuildPath("bin/triv2"), "infer", model, input, "--output-dir",
                             input + ".out"});
  return Triv2(flags);
}

TEST_CASE("triv2 run records an application's runs, and replays them") {
  const TempDir dir;
  const std::string model = dir.Write("model.tvn", AsText(CountingModel(2, 4)));
  const std::string input = dir.Write("input.bin", "abcd");
  REQUIRE(Infer({"--record", dir / "new/runs"}, model, input).status == 0);
  std::filesystem::remove_all(input + ".out");

  REQUIRE(Infer({"--replay", dir / "new/runs"}, model, input).status == 0);
  CHECK(AsText(FileBytes(input + ".out/output0.bin")) == "cdef");

  const Outcome miss = Infer({"--replay", dir / "new/runs"}, model, dir.Write("other.bin", "abce"));
  CHECK(miss.status == 1);
  CHECK_THAT(miss.err, Mentions("differs in input 0"));
}

TEST_CASE("runs with state replay in their recorded order, and in no other") {
  const TempDir dir;
  const std::string model = dir.Write("model.tvn", AsText(EchoModel(0, 4)));
  const std::string input = dir.Write("input.bin", "abcd");
  const auto last_of = [&](const char* flag, const char* runs) {
    return Triv2({"run", flag, dir / "runs", "--", BuildPath("bin/triv2"), "infer", model, input,
                  "--repeat", runs, "--output-dir", dir.path()});
  };
  REQUIRE(last_of("--record", "1").status == 0);
  const Outcome miss = last_of("--replay", "2");
  CHECK(miss.status == 1);
  CHECK_THAT(miss.err, Mentions("differs in the state"));

  REQUIRE(last_of("--record", "2").status == 0);
  REQUIRE(last_of("--replay", "1").status == 0);
  CHECK(FileBytes(dir / "output0.bin") == Bytes(4, std::byte{1}));
  REQUIRE(last_of("--replay", "2").status == 0);
  CHECK(AsText(FileBytes(dir / "output0.bin")) == "cdef");
}

TEST_CASE("a model with state and 16 inputs is refused") {
  const TempDir dir;
  LocalRun run(EchoModel());
  while (run.header.input_seg_num < MAX_TENSORS) {
    model::AddTensor(run.header, {.segment = kSampleInput});
  }
  CHECK_THAT(MustFail(Record(run, dir.path())).reason, Mentions("at most 15 inputs"));
  CHECK(MustFail(run.Replay(dir.path())).code == ENOTSUP);
}

TEST_CASE("settings that cannot record or replay are refused before the command starts") {
  const auto [flag, value, reason] = GENERATE(table<std::string, std::string, std::string>({
      {"--replay", "/dev/null", "replay.dir must be a folder"},
      {"--replay", "", "replay.dir must name"},
      {"--record", "/dev/null/runs", "record.dir: cannot write in /dev/null/runs"},
      {"--record", "", "--record needs a folder"},
      {"--set", "replay.dir=/", "device.backend must be replay"},
  }));
  const Outcome outcome = Triv2({"run", flag, value, "--", "echo", "started"});
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, Mentions(reason));
}

}  // namespace
}  // namespace trinity::test
