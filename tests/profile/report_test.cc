#include <nlohmann/json.hpp>
#include <sstream>

#include "profile/rec_file.h"
#include "tests/profile/sample.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using nlohmann::json;
using profile::Profile;

const std::string kHostileName = "=1+\"x\",\n</script><img src=x>\x1b[2J\xff";
const std::string kOverride = "\xe2\x80\xae";

// Two stored profiles, of different devices. In the second the stem is faster and the head renamed.
struct Recordings {
  static Profile Changed() {
    Profile profile = AdvisedProfile();
    profile.device = 0;
    profile.layers[1] = kHostileName + kOverride;
    for (profile::Record& record : profile.records) {
      record.start -= record.start >= 500 ? 200 : 0;
      record.end -= record.end >= 500 ? 200 : 0;
    }
    profile.total_cycles = 800;
    return profile;
  }

  static std::string Print(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "profile");
    const Outcome outcome = Triv2(arguments);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
  }

  TempDir dir;
  std::string a = dir.Write("a.rec", AsText(EncodeRec(SampleProfile())));
  std::string b = dir.Write("b.rec", AsText(EncodeRec(Changed())));
};

TEST_CASE_METHOD(Recordings, "the report sums each layer, and says what bounds it") {
  CHECK(Print({a, "--csv"}) ==
        "device,req_id,index,name,operations,output_shape,cycles,share,macs,utilisation,"
        "dram_read_bytes,dram_write_bytes,sram_read_bytes,sram_write_bytes,compute_cycles,"
        "transfer_cycles,tiles,bound,reason\n"
        R"(1,7,0,"stem","CONV_I8","1x5x5x16",500,0.500000,12800,0.400000,800,400,400,800,400,100,)"
        R"(2,"compute","fills 50.0% of the MAC array")"
        "\n"
        R"(1,7,1,"head","RESHAPE_I8+SOFTMAX_I8","1x1x1x16",500,0.500000,0,0.000000,400,16,16,400,)"
        R"(150,200,1,"memory","reads 400 B from DRAM")"
        "\n");
  const std::string text = Print({a});
  CHECK_THAT(text, Mentions("1,000 (0.002 ms, 500000.0 inferences/s)"));
  CHECK_THAT(text, Mentions("12,800 (20.0% of peak)"));
  CHECK_THAT(text, Mentions("not checked against silicon"));
}

TEST_CASE_METHOD(Recordings, "by instruction, the rows still add up to the request") {
  const json report = json::parse(Print({a, "--by", "instruction", "--json"}))["profiles"][0];
  std::vector<int> cycles;
  for (const json& row : report["rows"]) cycles.push_back(row["cycles"]);
  CHECK(cycles == std::vector{500, 300, 200});
  CHECK(report["total_cycles"] == 1000);
  CHECK(report["machine"]["clock_mhz"] == 500);
}

TEST_CASE_METHOD(Recordings, "a layer's name stays text in the terminal, the CSV and the JSON") {
  CHECK_THAT(Print({b}), Mentions(R"(=1+"x",\x0a</script><img src=x>\x1b[2J\xff\u202e)"));
  CHECK_THAT(Print({b, "--csv"}),
             Mentions(R"(,"'=1+""x"",\x0a</script><img src=x>\x1b[2J\xff\u202e")"));
  CHECK(json::parse(Print({b, "--json"}))["profiles"][0]["rows"][1]["name"] ==
        kHostileName.substr(0, kHostileName.size() - 1) + "\uFFFD" + kOverride);
}

TEST_CASE_METHOD(Recordings, "advice names the rows of the report, whatever those stand for") {
  const auto advice = [&](const std::string& file, const std::string& level) {
    return json::parse(Print({file, "--by", level, "--json"}))["profiles"][0]["advice"];
  };
  CHECK(advice(a, "layer") == json::array());
  CHECK(advice(b, "layer")[0] ==
        json{{"rows", {1}}, {"message", "Drop the <img> head."}, {"cycles_saved", 400}});
  CHECK(advice(b, "instruction")[0]["rows"] == json{1, 2});
  CHECK_THAT(Print({b}), Mentions("2. Save 100 cycles (12.5%). Narrow the stem.\n     #0 stem\n") &&
                             Mentions("1000 B of SRAM and 416 B of DSP memory on chip, 4.0 KiB"));
  CHECK_THAT(Print({a}), !Mentions("Advice"));
}

TEST_CASE_METHOD(Recordings, "the memory-bound share does not depend on what a row stands for") {
  for (const std::string level : {"layer", "instruction", "operation"}) {
    CHECK_THAT(Print({a, "--by", level}), Mentions("50.0% of the cycles go to memory-bound"));
  }
}

TEST_CASE_METHOD(Recordings, "the text fits the terminal, and ends with the summary") {
  Profile profile = AdvisedProfile();
  profile.layers = {"network/" + std::string(200, 'x') + "/stem", "network/head"};
  const std::string path = dir.Write("long.rec", AsText(EncodeRec(profile)));
  for (const size_t width : {50, 80, 120}) {
    const auto print = [&](std::vector<std::string> command) {
      command.insert(command.begin(), {"env", "COLUMNS=" + std::to_string(width),
                                       BuildPath("bin/triv2"), "profile"});
      return Run(command).out;
    };
    const std::string text = print({path});
    std::istringstream lines(text + print({"--compare", a, path}));
    for (std::string line; std::getline(lines, line);) CHECK(line.size() <= width);
    CHECK_THAT(text, Mentions("x/stem\n") && Mentions("  head\n") && Mentions("without network/"));
    CHECK(text.find("\nCycles ") > text.find("\nAdvice"));
  }
}

TEST_CASE_METHOD(Recordings, "a comparison shows changed, new and vanished layers") {
  const json rows = json::parse(Print({"--compare", a, b, "--json"}))["rows"];
  REQUIRE(rows.size() == 3);
  CHECK(rows[0]["cycles_change"] == -200);
  CHECK(rows[1]["cycles_before"].is_null());
  CHECK(rows[2]["name"] == "head");
  CHECK(rows[2]["cycles_after"].is_null());
  CHECK_THAT(Print({"--compare", a, b}), Mentions("-200  -40.0%"));
  CHECK_THAT(Print({"--compare", a, b, "--csv"}), Mentions(R"("stem","CONV_I8",500,300,-200,)"));
}

TEST_CASE_METHOD(Recordings, "going over the cycle budget fails the job, after the report") {
  CHECK(Triv2({"profile", a, "--max-cycles", "1000"}).status == 0);
  CHECK(Triv2({"profile", "--compare", a, b, "--max-cycles", "800"}).status == 0);
  const Outcome over = Triv2({"profile", b, a, "--max-cycles", "999"});
  CHECK(over.status == 3);
  CHECK_THAT(over.out, Mentions("stem"));
  CHECK_THAT(over.err, Mentions("1,000 cycles, over the budget of 999"));
}

TEST_CASE_METHOD(Recordings, "a mistake is refused with its cause") {
  const std::string cut = dir.Write("cut.rec", AsText(FileBytes(a)).substr(0, 200));
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"profile", cut}, "cut.rec: the .rec file is damaged"},
      {{"profile", "--compare", a}, "--compare takes two"},
      {{"profile", a, "--csv", "--json"}, "only one of --csv and --json"},
      {{"profile", a, "--html", dir / "no/such.html"}, "no/such.html"},
      {{"profile", a, "--trace", "/dev/full"}, "No space left"},
      {{"profile", a, b, "--html", b}, "would overwrite"},
  };
  for (const auto& [arguments, reason] : cases) {
    const Outcome outcome = Triv2(arguments);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, Mentions(reason));
  }
}

TEST_CASE_METHOD(Recordings, "the trace has a track for each block of each device") {
  Print({a, b, a, "--trace", dir / "trace.json"});
  const json trace = json::parse(AsText(FileBytes(dir / "trace.json")));
  std::map<int, std::string> track_names;
  std::map<int, std::vector<int>> start_ns;
  for (const json& event : trace["traceEvents"]) {
    if (event["name"] == "thread_name") track_names[event["tid"]] = event["args"]["name"];
    if (event["name"] == "CONV_I8") {
      start_ns[event["tid"]].push_back(static_cast<int>(event["ts"].get<double>() * 1000));
    }
  }
  CHECK(track_names.size() == 12);
  REQUIRE(start_ns.size() == 2);
  CHECK(track_names[start_ns.begin()->first] == "nna");
  // At 500 MHz. The two requests of device 1 follow one another.
  CHECK(start_ns.begin()->second == std::vector{200});
  CHECK(start_ns.rbegin()->second == std::vector{200, 2200});
}

TEST_CASE_METHOD(Recordings,
                 "the page draws both devices in a browser, sorts, and keeps names text") {
  if (Run({"sh", "-c", "command -v chromium"}).status != 0) {
    return Skip("install chromium to test the HTML report");
  }
  Print({a, b, "--html", dir / "report.html"});
  const std::string page =
      dir.Write("probed.html", std::string(AsText(FileBytes(dir / "report.html"))) + R"(
    <script>
      const all = (selector) => [...document.querySelectorAll(selector)];
      const names = () => all('td.name').map((cell) => cell.textContent.slice(0, 4));
      const seen = {drawn: ['section', 'rect', 'circle', 'img'].map((tag) => all(tag).length)};
      seen.widths = all('rect').slice(0, 2).map((bar) =>
          Math.round(100 * bar.getBBox().width / bar.ownerSVGElement.clientWidth));
      seen.top = all('.slowest bdi')[0].textContent;
      seen.advice = all('.advice li').at(-1).textContent.trim();
      seen.fits = innerWidth <= 500 && document.documentElement.scrollWidth <= innerWidth;
      for (const click of ['first', 'second']) {
        document.querySelector('th.dram_write_bytes button').click();
        seen[click] = names();
      }
      document.body.textContent = JSON.stringify(seen);
    </script>)");
  const Outcome browser =
      Run({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--window-size=500,800",
           "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
           "--user-data-dir=" + dir / "browser", "--dump-dom", "file://" + page});
  INFO(browser.err);
  CHECK_THAT(browser.out,
             Mentions(R"({"drawn":[2,14,2,0],"widths":[10,40],"top":"stem",)"
                      R"("advice":"Save 100 cycles (12.5%). Narrow the stem. #0 stem","fits":true,)"
                      R"("first":["stem","head","stem","=1+\""],)"
                      R"("second":["head","stem","stem","=1+\""]})"));
}

}  // namespace
}  // namespace trinity::test
