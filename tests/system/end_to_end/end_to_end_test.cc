// Whole models, from the .tflite file to the output bytes, as a user with no privileges runs them.
#include <filesystem>

#include "tests/support/catch.h"
#include "tests/support/transports.h"
#include "tests/system/end_to_end/raw_infer.h"

namespace trinity::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// With the launcher there is nothing to start, because each application gets one of its own.
std::unique_ptr<EmulatorUnderTest> StartDaemonIfUsed() {
  return UsesCuse() ? std::make_unique<EmulatorUnderTest>(Words{}) : nullptr;
}

// Runs an application that must succeed, and returns what it printed.
std::string RunAsOrdinaryUser(const Words& application) {
  Words command;
  if (geteuid() == 0) command = {"setpriv", "--reuid=61001", "--regid=61001", "--clear-groups"};
  if (!UsesCuse()) command.insert(command.end(), {StagedPath("bin/triv2"), "run", "--check", "--"});
  command.insert(command.end(), application.begin(), application.end());
  const Outcome outcome = Run(command);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

// A copy of a model's folder that the ordinary user can reach, with the model compiled.
class StagedModel {
 public:
  explicit StagedModel(const std::string& source) {
    fs::copy(source, folder_.path(), fs::copy_options::recursive);
    const Outcome compiled = Triv2({"compile", Path("model.tflite"), "-o", Path("model.tvn")});
    INFO(compiled.err);
    REQUIRE(compiled.status == 0);
    REQUIRE(Run({"chmod", "-R", "u+w,a+rX", folder_.path()}).status == 0);
  }

  std::string Path(const std::string& name) const { return folder_ / name; }

 private:
  TempDir folder_;
};

class OutputFolder : public TempDir {
 public:
  OutputFolder() { fs::permissions(path(), fs::perms::all); }

  void CheckEqualTo(const fs::path& reference) const {
    const auto name = [](int index) { return fmt::format("output{}.bin", index); };
    REQUIRE(fs::exists(reference / name(0)));
    for (int index = 0; fs::exists(reference / name(index)); ++index) {
      CAPTURE(reference, index);
      const bool identical = FileBytes(*this / name(index)) == FileBytes(reference / name(index));
      CHECK(identical);
    }
  }
};

// The client reads the run's whole profile, and fails unless every record is consistent.
void CheckClientOn(const std::string& client, const StagedModel& model, const std::string& inputs) {
  const OutputFolder outputs;
  const std::string printed =
      RunAsOrdinaryUser({client, model.Path("model.tvn"), model.Path(inputs), outputs.path()});
  CHECK_THAT(printed, Mentions(" records, "));
  outputs.CheckEqualTo(model.Path(inputs));
}

TEST_CASE("a static client that knows only the driver gets the reference outputs") {
  const TempDir folder;
  const auto client = BuildRawInfer(folder);
  if (!client) return;
  const auto daemon = StartDaemonIfUsed();

  CheckClientOn(*client, StagedModel(SourcePath("examples/shapes")), "cases/noise");
  for (const std::string name :
       {"blazepose_landmark", "deeplabv3_dm05", "mcunet_detect", "micro_speech", "mlperf_anomaly",
        "mlperf_kws", "mlperf_resnet8", "mlperf_vww", "mobilenet_v2_224", "selfie_landscape",
        "split_concat", "ssd_slim_face"}) {
    CAPTURE(name);
    const auto source = TestDataPath("models/" + name);
    if (!source) continue;
    const StagedModel model(*source);
    CheckClientOn(*client, model, "case0");
    CheckClientOn(*client, model, "case1");
  }
}

TEST_CASE("the example network gives the reference scores for each sample picture") {
  const auto daemon = StartDaemonIfUsed();
  const StagedModel model(SourcePath("examples/shapes"));

  for (const std::string shape : {"circle", "cross", "ring", "square", "star", "triangle"}) {
    const OutputFolder outputs;
    RunAsOrdinaryUser({StagedPath("bin/triv2"), "infer", model.Path("model.tvn"),
                       model.Path("samples/" + shape + ".png"), "--output-dir", outputs.path()});
    outputs.CheckEqualTo(model.Path("cases/" + shape));
  }
}

}  // namespace
}  // namespace trinity::test
