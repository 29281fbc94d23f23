#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "emul/device/faults/rule_text.h"
#include "ioctl/device_node.h"

namespace trinity::cli {
namespace {

Status ExplainChange(const Result<int>& done) {
  if (done) return {};
  const auto& [code, reason] = done.error();
  switch (code) {
    case EPERM:
      return Fail(code, "another user has the device open, so changing its rules needs root");
    case EINVAL:
      return Fail(code, "there is no such device; `triv2 status` lists them");
    case ENOSPC:
      return Fail(code, "there are {} rules, which is the limit", TRINITY_EMUL_FAULTS_MAX);
    case ENOENT:
      return Fail(code, "you have no such rule; `triv2 fault list` gives their ids");
    default:
      return Failure(done.error());
  }
}

class Fault : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return {
        {"ACTION", &action_, "What to do", "", true, {"add", "list", "clear"}},
        {"RULE", &words_,
         "To add: IOCTL:ACTION[,nth=N|after=N|p=P][,seed=S][,device=D], where ACTION is an errno, "
         "delay=MS, hang, corrupt or reset. To clear: an id; by default, all"},
        {"--json", &json_, "Print the rules as JSON"}};
  }

  // Every action ends by printing the rules as they now are.
  Result<int> Run() override {
    const DeviceNode node = TRY(DeviceNode::Open(0));
    TRY(node.Identify());
    if (action_ == "add") TRY(Add(node));
    if (action_ == "clear") TRY(Clear(node));
    if (action_ == "list" && !words_.empty()) return Fail(EINVAL, "list takes no rule");
    const auto list = TRY(node.Query(ioctls::kEmulFaultList));
    const std::span rules(list.rules, list.num_rules);
    json_ ? PrintAsJson(rules) : PrintAsTable(rules);
    return 0;
  }

 private:
  Status Add(const DeviceNode& node) const {
    if (words_.empty()) return Fail(EINVAL, "add takes a rule, such as RUN_INPUT:ECANCELED,nth=3");
    std::vector<trinity_emul_fault> rules;
    rules.reserve(words_.size());
    for (const std::string& word : words_) rules.push_back(TRY(emul::ParseRule(word)));
    for (trinity_emul_fault& rule : rules) {
      TRY(ExplainChange(node.Send(ioctls::kEmulFaultAdd, rule)));
    }
    return {};
  }

  Status Clear(const DeviceNode& node) const {
    std::vector<uint32_t> ids;
    for (const std::string& word : words_) {
      const auto id = ParseUnsigned(word);
      if (id < 1 || id > UINT32_MAX) return Fail(EINVAL, "\"{}\" is not a rule's id", word);
      ids.push_back(*id);
    }
    if (ids.empty()) ids = {0};
    for (uint32_t id : ids) {
      TRY(ExplainChange(node.Send(ioctls::kEmulFaultClear, id)));
    }
    return {};
  }

  static void PrintAsJson(std::span<const trinity_emul_fault> rules) {
    Json list = Json::array();
    for (const trinity_emul_fault& rule : rules) {
      list.push_back({{"id", +rule.id},
                      {"rule", emul::FormatRule(rule)},
                      {"uid", rule.uid == TRINITY_EMUL_ANY ? Json() : Json(+rule.uid)},
                      {"calls", +rule.calls},
                      {"injected", +rule.injected}});
    }
    PrintJson({{"version", kJsonVersion}, {"rules", list}});
  }

  static void PrintAsTable(std::span<const trinity_emul_fault> rules) {
    constexpr std::string_view kRow = "{:>3}  {:>8}  {:>8}  {:>6}  {}\n";
    if (rules.empty()) return fmt::print("no fault rules\n");
    fmt::print(kRow, "ID", "CALLS", "INJECTED", "UID", "RULE");
    for (const trinity_emul_fault& rule : rules) {
      // The struct is packed, and a plus makes a copy that a reference can be bound to.
      fmt::print(kRow, +rule.id, +rule.calls, +rule.injected,
                 rule.uid == TRINITY_EMUL_ANY ? "all" : std::to_string(rule.uid),
                 emul::FormatRule(rule));
    }
  }

  std::string action_;
  std::vector<std::string> words_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeFault() { return std::make_unique<Fault>(); }

}  // namespace trinity::cli
