#include "cli/check_report.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "cli/json_output.h"

namespace trinity::cli {
namespace {

using emul::Finding;
using emul::Frame;
using emul::Stack;

Json StackJson(const Stack& stack) {
  Json frames = Json::array();
  for (const Frame& frame : stack) {
    frames.push_back({{"function", frame.function.empty() ? Json() : Json(frame.function)},
                      {"file", frame.line == 0 ? Json() : Json(frame.file)},
                      {"line", frame.line == 0 ? Json() : Json(frame.line)},
                      {"module", frame.module},
                      {"offset", frame.offset}});
  }
  return frames;
}

Json OwnReport(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json history = Json::array();
    Json history_stacks = Json::array();
    for (const emul::Step& step : finding.history) {
      history.push_back(step.text);
      history_stacks.push_back(StackJson(step.stack));
    }
    list.push_back({{"kind", emul::kFindingKinds[finding.kind]},
                    {"pid", finding.who.pid},
                    {"message", finding.message},
                    {"tid", finding.who.tid},
                    {"name", finding.who.name},
                    {"call", finding.call},
                    {"stack", StackJson(finding.stack)},
                    {"history", history},
                    {"history_stacks", history_stacks},
                    {"advice", finding.advice},
                    {"count", finding.count}});
  }
  return {{"version", kJsonVersion}, {"findings", list}};
}

std::string UriPath(std::string_view path) {
  std::string uri;
  for (const char each : path) {
    const auto byte = static_cast<unsigned char>(each);
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~").find(each) != std::string_view::npos;
    uri += is_plain ? std::string(1, each) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

class SarifWriter {
 public:
  Json Report(const std::vector<Finding>& findings) const {
    Json rules = Json::array();
    for (const std::string_view kind : emul::kFindingKinds) rules.push_back({{"id", kind}});
    Json results = Json::array();
    for (const Finding& finding : findings) results.push_back(ResultOf(finding));
    Json run;
    run["tool"]["driver"] = {{"name", "triv2"}, {"version", TRINITY_RELEASE}, {"rules", rules}};
    run["originalUriBaseIds"][kRoot]["uri"] = "file://" + UriPath(root_);
    run["results"] = results;
    return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
            {"version", "2.1.0"},
            {"runs", Json::array({run})}};
  }

 private:
  static constexpr const char* kRoot = "SRCROOT";

  // Braces mark placeholders there, and square brackets links.
  static Json Message(std::string_view text) {
    std::string escaped;
    for (const char each : text) {
      if (each == '{' || each == '}') escaped += each;
      if (each == '[' || each == ']') escaped += '\\';
      escaped += each;
    }
    return {{"text", escaped}};
  }

  // A CI service matches paths that count from the checkout, which is where it runs us.
  Json Artifact(const std::string& path) const {
    if (path.starts_with('/') && !path.starts_with(root_)) {
      return {{"uri", "file://" + UriPath(path)}};
    }
    return {{"uri", UriPath(path.substr(path.starts_with('/') ? root_.size() : 0))},
            {"uriBaseId", kRoot}};
  }

  Json Location(const Frame& frame) const {
    Json location;
    Json& physical = location["physicalLocation"];
    physical["artifactLocation"] = Artifact(frame.line != 0 ? frame.file : frame.module);
    if (frame.line != 0) {
      physical["region"]["startLine"] = frame.line;
    } else {
      physical["address"]["absoluteAddress"] = frame.offset;
    }
    if (!frame.function.empty()) {
      location["logicalLocations"].push_back({{"fullyQualifiedName", frame.function}});
    }
    return location;
  }

  // The innermost line that is not in a system header, such as that of an inlined std::copy.
  Json LocationToMark(const Stack& stack) const {
    const auto own = std::ranges::find_if(stack, [](const Frame& frame) {
      return frame.line != 0 && !frame.file.starts_with("/usr/include/");
    });
    return Location(own != stack.end() ? *own : stack.front());
  }

  Json StackOf(const Stack& stack, std::string_view text) const {
    Json frames = Json::array();
    for (const Frame& frame : stack) {
      frames.push_back({{"location", Location(frame)}, {"module", frame.module}});
    }
    return {{"message", Message(text)}, {"frames", frames}};
  }

  Json ResultOf(const Finding& finding) const {
    Json result{{"ruleId", emul::kFindingKinds[finding.kind]},
                {"ruleIndex", static_cast<int>(finding.kind)},
                {"level", "error"},
                {"message", Message(finding.message + " What to do: " + finding.advice)},
                {"occurrenceCount", finding.count}};
    if (!finding.stack.empty()) {
      result["locations"].push_back(LocationToMark(finding.stack));
      result["stacks"].push_back(StackOf(finding.stack, finding.call));
    }
    for (const emul::Step& step : finding.history) {
      if (step.stack.empty()) continue;
      Json related = LocationToMark(step.stack);
      related["id"] = result["relatedLocations"].size();
      related["message"] = Message(step.text);
      result["relatedLocations"].push_back(related);
      result["stacks"].push_back(StackOf(step.stack, step.text));
    }
    return result;
  }

  static std::string WorkingFolder() {
    std::error_code ignored;
    const std::string folder = std::filesystem::current_path(ignored);
    return folder.ends_with('/') ? folder : folder + '/';
  }

  const std::string root_ = WorkingFolder();
};

}  // namespace

Status WriteFindings(const std::string& path, const std::vector<Finding>& findings) {
  const bool is_sarif = Lowercase(path).ends_with(".sarif");
  return ReplaceFile(
      path, TextBytes(JsonText(is_sarif ? SarifWriter().Report(findings) : OwnReport(findings))));
}

}  // namespace trinity::cli
