// Models beyond plain 8-bit convolutions, run as a user would, against the reference's results.
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using Words = std::vector<std::string>;

Words Joined(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Outcome MustRun(const Words& words) {
  Outcome outcome = Triv2(words);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome;
}

// The paths in a folder whose names start with `prefix`, in order.
Words Listed(const std::string& folder, const std::string& prefix) {
  std::set<std::pair<size_t, std::string>> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix)) paths.emplace(name.size(), entry.path());
  }
  Words words;
  for (const auto& [length, path] : paths) words.push_back(path);
  return words;
}

std::set<std::string> DigestsIn(const std::string& folder) {
  std::istringstream text{std::string(AsText(FileBytes(folder + "/tensors.sha256")))};
  std::set<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.insert(line);
  return lines;
}

// Float functions come from the host's library, so their last bits may differ.
bool SameFloats(ByteView actual, ByteView expected) {
  if (actual.size() != expected.size()) return false;
  for (size_t at = 0; at < actual.size(); at += sizeof(float)) {
    const auto wanted = Load<float>(expected.subspan(at));
    if (!(std::abs(Load<float>(actual.subspan(at)) - wanted) <= 1e-5F * (1 + std::abs(wanted)))) {
      return false;
    }
  }
  return true;
}

struct ZooModel {
  explicit ZooModel(const std::string& folder)
      : source(folder + "/model.tflite"),
        about(nlohmann::json::parse(AsText(FileBytes(folder + "/about.json")))),
        flags(about["flags"].get<Words>()) {
    MustRun(Joined({"compile", source, "-o", out / "m.tvn"}, flags));
  }

  // `expected` holds the results of the last of `runs`.
  void Check(const Words& inputs, const std::string& expected, const std::string& runs) const {
    CAPTURE(expected);
    const Words options = Joined(inputs, {"--repeat", runs, "--output-dir", out.path()});
    const bool has_floats = about["float_inside"];
    MustRun(Joined({"infer", out / "m.tvn"}, options));
    for (size_t i = 0; i < about["outputs"].size(); ++i) {
      CAPTURE(i);
      const Bytes ours = FileBytes(fmt::format("{}/output{}.bin", out.path(), i));
      const Bytes theirs = FileBytes(fmt::format("{}/output{}.bin", expected, i));
      CHECK((has_floats && about["outputs"][i] == "float32" ? SameFloats(ours, theirs)
                                                            : ours == theirs));
    }
    if (has_floats) return;
    MustRun(Joined(Joined({"infer", source, "--dump-layers", out.path()}, flags), options));
    CHECK(DigestsIn(out.path()) == DigestsIn(expected));
  }

  TempDir out;
  std::string source;
  nlohmann::json about;
  Words flags;
};

// Returns how many models there were.
int CheckModelsIn(const std::string& parent) {
  int models = 0;
  for (const std::string& folder : Listed(parent, "")) {
    if (!std::filesystem::is_directory(folder)) continue;
    const ZooModel model(folder);
    for (const std::string& each : Listed(folder, "case")) {
      const Words inputs = Listed(each, "input");
      model.Check(inputs, each, "1");
      for (const std::string& later : Listed(each, "run")) {
        model.Check(inputs, later, later.substr(later.rfind("run") + 3));
      }
    }
    ++models;
  }
  return models;
}

TEST_CASE("Each model of the zoo gives the reference's outputs and layers, also after many runs") {
  if (const auto zoo = TestDataPath("zoo")) CHECK(CheckModelsIn(*zoo) >= 38);
}

TEST_CASE("Rarer forms from the converter give the reference's outputs and layers") {
  if (const auto models = TestDataPath("faults/models")) CHECK(CheckModelsIn(*models) >= 7);
}

TEST_CASE("A refusal gives the remedy that helps, and no other") {
  const auto [name, flags, said, unsaid] = GENERATE(table<std::string, Words, Words, std::string>({
      {"dynamic_range", {}, {"dynamic-range quantization", "representative_dataset"}, "float16"},
      {"float16",
       {},
       {"float16 quantization", "supported_types", "representative_dataset"},
       "dynamic-range"},
      {"while_loop", {}, {"WHILE (operator 1)", "unroll=True"}, "no such operator"},
      {"rfft", {}, {"RFFT2D (operator 7)", "in the application"}, "representative_dataset"},
      {"signatures_share_state",
       {"--signature", "prime"},
       {"writes the variable \"Variable\"", "the signature \"step\" reads"},
       "warning"},
      {"signatures_share_state", {}, {"the signature \"step\" reads"}, "warning"},
  }));
  const auto path = TestDataPath("faults/messages/" + name + ".tflite");
  if (!path) return;
  const TempDir out;
  const Outcome outcome = Triv2(Joined({"compile", *path, "-o", out / "m.tvn"}, flags));
  CHECK(outcome.status == 1);
  for (const std::string& part : said) CHECK_THAT(outcome.err, Mentions(part));
  CHECK_THAT(outcome.err, !Mentions(unsaid));
}

TEST_CASE("A signature whose variable no other signature reads compiles") {
  const auto path = TestDataPath("faults/messages/signatures_share_state.tflite");
  if (!path) return;
  CHECK_THAT(MustRun({"inspect", *path, "--signature", "step"}).out, Mentions("state"));
}

TEST_CASE("An open height or width is refused until it is given") {
  const auto path = TestDataPath("zoo/anysize_resize_x2/model.tflite");
  if (!path) return;
  const TempDir out;
  const Outcome refused = Triv2({"compile", *path, "-o", out / "m.tvn"});
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, Mentions("x?x?x3; give its size with --input-shape"));
  const Outcome given = MustRun({"inspect", *path, "--input-shape", "1x5x6x3"});
  CHECK(given.err.empty());
  CHECK_THAT(given.out, Mentions("1x10x12x"));
}

TEST_CASE("A second signature gets a warning that names the flag") {
  const auto path = TestDataPath("zoo/two_signatures/model.tflite");
  if (!path) return;
  const TempDir out;
  CHECK_THAT(MustRun({"compile", *path, "-o", out / "m.tvn"}).err,
             Mentions("warning") && Mentions("--signature"));
  const Outcome chosen = MustRun({"inspect", *path, "--signature", "decode"});
  CHECK(chosen.err.empty());
  CHECK_THAT(chosen.out, Mentions("1x4x4x3"));
  CHECK_THAT(MustRun({"profile", *path, "--signature", "decode"}).err, !Mentions("warning"));
  CHECK_THAT(Triv2({"inspect", out / "m.tvn", "--signature", "decode"}).err,
             Mentions("need the .tflite or .circle file"));
}

TEST_CASE("A flag that does not suit the model is explained") {
  const auto [flags, advice] = GENERATE(table<Words, std::string>({
      {{"--input-shape", "1x9x-7x5"}, "such as 1x360x640x3"},
      {{"--input-shape", "9x7x5"}, "has 3 axes, but input 0 is 1x9x7x5"},
      {{"--input-shape", "1x99999x99999x5"}, "limit of 2 GiB"},
      {{"--input-shape", "1x9x7x5", "--input-shape", "1"}, "once for each input"},
      {{"--input-shape", "1x9x7x4"}, "changes a fixed size"},
      {{"--signature", "recode"}, "the model has encode, decode"},
      {{"--outputs", "y,z"}, "\"z\" is asked for, but the model has no such tensor"},
  }));
  const auto path = TestDataPath("zoo/two_signatures/model.tflite");
  if (!path) return;
  const Outcome outcome = Triv2(Joined({"inspect", *path}, flags));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions(advice));
}

TEST_CASE("Layers that the chip lacks are listed, and the outputs given leave them out") {
  const auto [name, layer] = GENERATE(table<std::string, std::string>({
      {"top_k", "TOPK_V2 (operator 2)"},
      {"broadcast_divide", "DIV (operator 7)"},
      {"coral_ssd_head", "TFLite_Detection_PostProcess (operator 16)"},
  }));
  const auto path = TestDataPath("zoo/" + name + "/model.tflite");
  if (!path) return;
  const TempDir out;
  const std::string said = MustRun({"compile", *path, "-o", out / "m.tvn"}).err;
  const auto listing = nlohmann::json::parse(MustRun({"inspect", "--json", out / "m.tvn"}).out);
  const std::string outputs = listing["beyond_chip"]["outputs"];
  for (const std::string& text : {said, MustRun({"inspect", out / "m.tvn"}).out}) {
    CHECK_THAT(text, Mentions(layer) && Mentions("--outputs " + outputs + "\n"));
  }
  const Words cut{"compile", *path, "-o", out / "m.tvn", "--outputs", outputs, "--io", "qasymm8"};
  CHECK_THAT(MustRun(cut).err, !Mentions("counterpart"));
}

TEST_CASE("A file from another compiler is told what it is") {
  const auto [name, what] = GENERATE(table<std::string, std::string>({
      {"for_edgetpu.tflite", "Edge TPU"},
      {"for_ethos_u.tflite", "Vela"},
  }));
  const auto path = TestDataPath("foreign/" + name);
  if (!path) return;
  const TempDir out;
  for (const Words& command :
       {Words{"compile", *path, "-o", out / "m.tvn"}, Words{"inspect", *path}}) {
    const Outcome outcome = Triv2(command);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, Mentions(what) && Mentions("bring the original"));
  }
}

}  // namespace
}  // namespace trinity::test
