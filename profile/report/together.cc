#include "profile/report/together.h"

#include <algorithm>

#include "base/text.h"
#include "profile/report/text_table.h"

namespace trinity::profile {

int64_t Together::Cycles() const {
  int64_t sum = 0;
  for (const Member& member : members) sum += member.cycles;
  return sum;
}

std::vector<Together> AddUp(std::span<const std::string> names, std::span<const Profile> profiles) {
  std::vector<Together> devices(profiles.size() / names.size());
  for (size_t i = 0; i < profiles.size(); ++i) {
    const Profile& profile = profiles[i];
    Together& together = devices[i % devices.size()];
    together.device = profile.device;
    together.machine = profile.machine;
    together.members.push_back({names[i / devices.size()], profile.req_id, profile.total_cycles});
  }
  return devices;
}

double RateOf(int64_t cycles, const Machine& machine) {
  return 1e6 / machine.Microseconds(std::max<int64_t>(cycles, 1));
}

std::string Verdict(const Together& together) {
  const int64_t cycles = together.Cycles();
  if (!together.machine) {
    return fmt::format(
        "On device {}, one run of each model takes {} cycles in all. This back end names no clock, "
        "so their rate is not known.",
        together.device, Grouped(cycles));
  }
  return fmt::format(
      "On device {}, one run of each model takes {:.3f} ms in all, so together they can hold at "
      "most {:.1f} frames a second. That leaves out the application's own time.",
      together.device, together.machine->Microseconds(cycles) / 1000,
      RateOf(cycles, *together.machine));
}

std::string TogetherText(const Together& together, size_t width) {
  const std::optional<Machine>& machine = together.machine;
  TextTable table(">>>><");
  table.Add({"Request", "Cycles", "ms", "Rate alone", "Model"});
  for (const Together::Member& member : together.members) {
    table.Add({std::to_string(member.req_id), Grouped(member.cycles),
               machine ? fmt::format("{:.3f}", machine->Microseconds(member.cycles) / 1000) : "-",
               machine ? fmt::format("{:.1f}/s", RateOf(member.cycles, *machine)) : "-",
               Printable(member.name)});
  }
  table.FitTo(width, {0, 1});
  return table.Text() + Wrapped("", Verdict(together), width);
}

}  // namespace trinity::profile
