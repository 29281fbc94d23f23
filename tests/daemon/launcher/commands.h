// Command lines for the launcher's tests. Where the tests run as root, the launcher does not,
// unless a case says so.
#pragma once

#include "tests/support/catch.h"
#include "tests/support/transports.h"

namespace trinity::test {

using Words = std::vector<std::string>;

// What the probe prints for a node that answers.
inline const std::string kVersion = "3020000 ";

inline std::string Probe() { return StagedPath("tests/launcher_probe"); }

inline Words Join(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline std::string Times(int count, const std::string& text) {
  return count == 0 ? "" : text + Times(count - 1, text);
}

inline Words AsOrdinaryUser(const Words& command) {
  if (geteuid() != 0) return command;
  return Join({"setpriv", "--reuid=61001", "--regid=61001", "--clear-groups"}, command);
}

inline Words Launcher(const Words& arguments) {
  return AsOrdinaryUser(Join({StagedPath("bin/triv2"), "run"}, arguments));
}

// In the script, $0 is the probe and $1 is triv2.
inline Words Shell(const std::string& script, const Words& flags = {}) {
  return Launcher(Join(flags, {"--", "sh", "-c", script, Probe(), StagedPath("bin/triv2")}));
}

// `host` is one that tests/support/imitate.c knows.
inline Words On(const std::string& host, const Words& command) {
  return Join({StagedPath("tests/imitate"), host}, command);
}

// These two call Skip when they return false.
inline bool HasUserNamespaces() {
  if (Run(AsOrdinaryUser({"unshare", "--map-root-user", "--mount", "true"})).status == 0) {
    return true;
  }
  Skip("allow user namespaces, which a private /dev needs");
  return false;
}

inline bool HasRoot() {
  if (geteuid() == 0 && Run({"unshare", "--mount", "true"}).status == 0) return true;
  Skip("run the tests as root, to try `triv2 setup` and containers");
  return false;
}

// A script that root runs in an imitated Docker container. In it, $0 is the probe and $1 is triv2.
inline Words InContainer(const std::string& script, const Words& more_arguments = {}) {
  const Words shell{"sh", "-ec", script, Probe(), StagedPath("bin/triv2")};
  return Join({SourcePath("tests/support/with-own-dev")},
              On("docker", Join(shell, more_arguments)));
}

}  // namespace trinity::test
