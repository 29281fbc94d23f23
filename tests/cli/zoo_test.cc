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

TEST_CASE("Each model of the zoo gives the reference's outputs and layers, also after many runs") {
  const auto zoo = TestDataPath("zoo");
  if (!zoo) return;
  int models = 0;
  for (const std::string& folder : Listed(*zoo, "")) {
    if (!std::filesystem::is_directory(folder) || folder.ends_with("/unit_norm")) continue;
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
  CHECK(models >= 37);
}

// The reference misreads an int8 SUM, and its sum here is -1 whatever the input. These outputs are
// those of TensorFlow Lite 2.19.1's default kernels.
TEST_CASE("The zoo's model with a SUM of int8 gives a vector of unit length") {
  const auto [name, expected] = GENERATE(table<std::string, std::vector<int8_t>>({
      {"case0", {127, 19, -47, 5, 72, -43, 13, 58}},
      {"case1", {9, -49, 34, -97, 34, 67, -46, -36}},
  }));
  const auto folder = TestDataPath("zoo/unit_norm");
  if (!folder) return;
  const TempDir out;
  MustRun({"infer", *folder + "/model.tflite", *folder + "/" + name + "/input0.bin", "--output-dir",
           out.path()});
  CHECK(std::ranges::equal(FileBytes(out / "output0.bin"), std::as_bytes(std::span(expected))));
}

TEST_CASE("An open size or a second signature gets a warning that names the flag") {
  const auto [name, flag, value, shape] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"anysize_resize_x2", "--input-shape", "1x5x6x3", "1x10x12x"},
          {"two_signatures", "--signature", "decode", "1x4x4x3"},
      }));
  const auto path = TestDataPath("zoo/" + name + "/model.tflite");
  if (!path) return;
  const TempDir out;
  CHECK_THAT(MustRun({"compile", *path, "-o", out / "m.tvn"}).err,
             Mentions("warning") && Mentions(flag));
  const Outcome chosen = MustRun({"inspect", *path, flag, value});
  CHECK(chosen.err.empty());
  CHECK_THAT(chosen.out, Mentions(shape));
  CHECK_THAT(MustRun({"profile", *path, flag, value}).err, !Mentions("warning"));
  CHECK_THAT(Triv2({"inspect", out / "m.tvn", flag, value}).err, Mentions("need the .tflite file"));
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
