// Arguments as the log shows them: the fields that the device reads or writes.
#pragma once

#include <misc/trinity_emul.h>
#include <misc/trinity_emul_counters.h>
#include <misc/trinity_emul_faults.h>

#include <cstdint>
#include <string>

namespace trinity {

std::string Describe(int32_t value);
std::string Describe(uint32_t value);
std::string Describe(uint64_t value);
std::string Describe(const trinity_ioctl_model& model);
std::string Describe(const trinity_ioctl_input& input);
std::string Describe(const trinity_ioctl_stat_app& app);
std::string Describe(const trinity_ioctl_stat_apps& apps);
std::string Describe(const trinity_ioctl_stat_reqs& requests);
std::string Describe(const trinity_ioctl_profile_meta& meta);
std::string Describe(const trinity_ioctl_profile_buff& buff);
std::string Describe(const trinity_ioctl_idu& idu);
std::string Describe(const trinity_ioctl_fpga_memcpy& copy);
std::string Describe(const trinity_emul_identity& identity);
std::string Describe(const trinity_emul_profile_path& path);
std::string Describe(const trinity_emul_status& status);
std::string Describe(const trinity_emul_activity& activity);
std::string Describe(const trinity_emul_setting& setting);
std::string Describe(const trinity_emul_fault& rule);
std::string Describe(const trinity_emul_faults& list);
std::string Describe(const trinity_emul_counter_info& info);
std::string Describe(const trinity_emul_counter_selection& selection);
std::string Describe(const trinity_emul_counter_status& status);
std::string Describe(const trinity_emul_active_counters& active);
std::string Describe(const trinity_emul_counter_samples& samples);
std::string Describe(const trinity_emul_cycle_counter& counter);
std::string Describe(const trinity_emul_trace_event& event);

// The two commands share a struct, and callers leave the other one's fields uninitialised.
std::string DescribeAllocation(const trinity_ioctl_hwmem& hwmem);
std::string DescribeDeallocation(const trinity_ioctl_hwmem& hwmem);

}  // namespace trinity
