#include "emul/settings.h"

#include <cstdlib>

#include "base/file.h"
#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using namespace std::string_literals;

Result<Settings> LoadText(const std::string& text) {
  const TempDir dir;
  return LoadSettings({.config_file = dir.Write("my.ini", text)});
}

TEST_CASE("a path may start from the home folder") {
  setenv("HOME", "/home/me", 1);
  CHECK(Must(LoadText("[record]\ndir = ~/runs\n")).record_dir == "/home/me/runs");
}

TEST_CASE("flags win over the environment, which wins over the file") {
  const TempDir dir;
  SettingsFlags flags{dir.Write("a.ini", "[main]\nnum_threads = 3\n")};
  CHECK(Must(LoadSettings(flags)).num_threads == 3);
  setenv("NE_NUM_THREADS", "4", 1);
  CHECK(Must(LoadSettings(flags)).num_threads == 4);
  flags.assignments = {"main.num_threads=5"};
  CHECK(Must(LoadSettings(flags)).num_threads == 5);
  unsetenv("NE_NUM_THREADS");
}

TEST_CASE("a file as people save it reads the same as a clean one") {
  const Settings settings = Must(LoadText(GENERATE(
      "[main]\nresv_mem_size=268435456\n[device]\nbackend=null\n"s,
      "\xEF\xBB\xBF[main]\r\nresv_mem_size=256M\r\n\r\n[device]\r\nbackend=null\r\n"s,
      "  [ Main ]  \n\tResv_Mem_Size =  256 MiB ; ample\n[DEVICE]\n Backend = \"NULL\""s,
      "# a=b#c\nmain.resv_mem_size = 0x10000000\ndevice.backend = 'null' # for tests\n"s)));
  CHECK(settings.MemoryLimit() == 256 << 20);
  CHECK(settings.backend == BackendKind::kNull);
}

TEST_CASE("a bad file is refused with its name and the cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"[device]\ncuont = 2\n", "unknown setting \"device.cuont\""},
      {"[device]\ncount = 9\n", "device.count is \"9\", but must be a number from 1 to 8"},
      {"[device]\ntops = 4\n", "2 or 8"},
      {"[device]\ntimeout_scale = 1,5\n", "a point"},
      {"[device]\ntimeout_scale = nan\n", "a number from"},
      {"[main]\nresv_mem_size = 99999999999999G\n", "up to 1024G"},
      {"[main]\n\nnum_threads 4\n", "line 3"},
      {"[debug]\nlog_dir = /tmp/a#b\n", "line 2: a value with # or ; in it needs quotes"},
      {"\xFF\xFE[\0m\0"s, "save it as UTF-8"},
      {"# old\r[device]\rcount = 2\r", "CR alone"},
  }));
  const Error error = MustFail(LoadText(text));
  CHECK_THAT(error.reason, Mentions("my.ini") && Mentions(cause));
}

TEST_CASE("each device may have its own TOPS") {
  const Settings settings = Must(LoadText("[device]\ncount = 2\ntops = 8, 2\n"));
  CHECK(settings.TopsOf(0) == 8);
  CHECK(settings.TopsOf(1) == 2);
  CHECK_THAT(MustFail(LoadText("[device]\ntops = 8, 2\n")).reason, Mentions("device.count is 1"));
}

TEST_CASE("an endless file is refused at the limit") {
  CHECK(MustFail(ReadFile("/dev/zero", 10000)).code == EFBIG);
}

TEST_CASE("control characters in users' text are escaped, and the rest is kept") {
  CHECK(Printable("a\n\x1b[2J\xc2\x9b caf\xc3\xa9") == "a\\x0a\\x1b[2J\\x9b caf\xc3\xa9");
}

}  // namespace
}  // namespace trinity::test
