#include <sys/stat.h>

#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

constexpr int kNoGuestStatus = 77;

TEST_CASE("in-guest passes arguments, environment, folder, both outputs and the status") {
  // Each kind is tried by name, because the other tests reach only the first that works.
  const std::string choice = GENERATE("TRIV2_GUEST=", "TRIV2_GUEST=qemu");
  const TempDir folder;
  const std::string script = folder.Write("script", R"sh(
    test -c /dev/cuse || exit
    printf '[%s]' "$@" "$NOTE" "$(id -u)" "$PWD"
    echo complaint >/dev/stderr
    exit 42)sh");

  const Outcome outcome = Run({"env", "-C", folder.path(), choice, "NOTE=two\nlines",
                               SourcePath("scripts/in-guest"), "sh", script, "a b", "", "'$x*"});

  if (outcome.status == kNoGuestStatus) return Skip(outcome.err);
  CHECK(outcome.out == "[a b][]['$x*][two\nlines][0][" + folder.path() + "]");
  CHECK(outcome.err == "complaint\n");
  CHECK(outcome.status == 42);
}

TEST_CASE("in-guest says so when the chosen kernel cannot be had") {
  const Outcome outcome =
      Run({"env", "TRIV2_GUEST=host", SourcePath("scripts/in-guest"), "--systemd", "true"});

  CHECK(outcome.status == kNoGuestStatus);
  CHECK_THAT(outcome.err, Mentions("--systemd needs a guest"));
}

TEST_CASE("check-layout refuses includes that point up the layers") {
  const auto [file, include, complaint] = GENERATE(table<std::string, std::string, std::string>({
      {"emul/a.cc", "\"model/b.h\"", ""},
      {"model/a.cc", "\"emul/b.h\"", "model/a.cc:1: model/ may not use emul/"},
      {"model/a.cc", "\"../emul/b.h\"", "model/ may not use emul/"},
      {"base/a.cc", "<public.h>", "base/ may not use model/"},
      {"daemon/cuse/a.cc", "\"emul/b.h\"", "across a boundary of trust"},
      {"daemon/a.cc", "<cuse_lowlevel.h>", ""},
      {"emul/a.cc", "<linux/seccomp.h>", "belongs to a transport"},
  }));
  CAPTURE(file, include);
  const TempDir tree;
  for (const char* folder : {"base", "daemon", "daemon/cuse", "emul", "model", "model/include"}) {
    REQUIRE(mkdir((tree / folder).c_str(), 0755) == 0);
  }
  for (const char* header : {"emul/b.h", "model/b.h", "model/include/public.h"}) {
    tree.Write(header, "");
  }
  tree.Write(file, "#include " + include + "\n");

  const Outcome outcome = Run({"env", "-C", tree.path(), SourcePath("scripts/check-layout"), file});

  CHECK(outcome.status == (complaint.empty() ? 0 : 1));
  CHECK_THAT(outcome.err, Mentions(complaint));
}

TEST_CASE("demo names a missing file before it builds anything") {
  const Outcome outcome = Run({SourcePath("scripts/demo"), "absent.tflite", "absent.png"});

  CHECK(outcome.status == 1);
  CHECK(outcome.err == "demo: 'absent.tflite' is not a file that can be read\n");
}

}  // namespace
}  // namespace trinity::test
