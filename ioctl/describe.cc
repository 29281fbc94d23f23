#include "ioctl/describe.h"

#include <fmt/format.h>

#include "base/text.h"

namespace trinity {
namespace {

// Fields are passed by value, since a reference to a member of a packed struct would be misaligned.
template <class... Args>
std::string Format(fmt::format_string<Args...> format, Args... args) {
  return fmt::format(format, std::move(args)...);
}

}  // namespace

std::string Describe(int32_t value) { return std::to_string(value); }
std::string Describe(uint32_t value) { return Describe(uint64_t{value}); }

// Large unsigned values are version words, sizes and model ids, which read best in hex.
std::string Describe(uint64_t value) {
  return value <= 0xff ? std::to_string(value) : Format("{:#x}", value);
}

std::string DescribeAllocation(const trinity_ioctl_hwmem& hwmem) {
  return Format("type={} size={}", hwmem.type, hwmem.size);
}

std::string DescribeDeallocation(const trinity_ioctl_hwmem& hwmem) {
  return Format("fd={}", hwmem.dbuf_fd);
}

std::string Describe(const trinity_ioctl_model& model) {
  return Format("id={:#x} fd={} program={}+{} metadata_fd={} extended_fd={}", model.id,
                model.dbuf_fd, model.program_offset_addr, model.program_size,
                model.metadata_dbuf_fd, model.metadata_ext_dbuf_fd);
}

std::string Describe(const trinity_ioctl_input& input) {
  return Format(
      "req_id={} model_id={:#x} table_fd={} segments={} timeout_ms={} priority={} output_mode={}",
      input.req_id, input.model_id, input.dbuf_fd, input.num_segments, input.timeout_ms,
      input.priority, input.output_mode);
}

std::string Describe(const trinity_ioctl_stat_app& app) {
  return Format("app_id={} status={} requests={} active={}", app.app_id, app.status,
                app.num_total_reqs, app.num_active_reqs);
}

std::string Describe(const trinity_ioctl_stat_apps& apps) {
  return Format("num_apps={}", apps.num_apps);
}

std::string Describe(const trinity_ioctl_stat_reqs& requests) {
  return Format("app_id={} num_reqs={}", requests.app_id, requests.num_reqs);
}

std::string Describe(const trinity_ioctl_profile_meta& meta) {
  return Format("req_id={} cycles={} ops={}", meta.req_id, meta.total_cycles, meta.total_ops);
}

std::string Describe(const trinity_ioctl_profile_buff& buff) {
  return Format("req_id={} range={}+{} to={}", buff.req_id, buff.profile_pos, buff.profile_size,
                buff.profile_buf);
}

std::string Describe(const trinity_ioctl_idu& idu) {
  return Format("fds={},{},{},{}", idu.dbuf_cp_data, idu.dbuf_cp_code, idu.dbuf_dsp_data,
                idu.dbuf_dsp_code);
}

std::string Describe(const trinity_ioctl_fpga_memcpy& copy) {
  return Format("fd={} range={}+{} to={}", copy.dbuf_fd, copy.dbuf_off, copy.user_size,
                copy.user_addr);
}

std::string Describe(const trinity_emul_identity& identity) {
  return Format("backend={}", FieldText(identity.backend));
}

std::string Describe(const trinity_emul_profile_path& path) {
  return Format("req_id={}", path.req_id);
}

std::string Describe(const trinity_emul_status& status) {
  return Format("memory_used={} active={}", status.memory_used, status.num_active_reqs);
}

std::string Describe(const trinity_emul_activity& activity) {
  return Format("num_apps={} num_reqs={}", activity.num_apps, activity.num_reqs);
}

std::string Describe(const trinity_emul_setting& setting) {
  return std::string(FieldText(setting.key));
}

std::string Describe(const trinity_emul_fault& rule) {
  return Format("id={} command={:#x} action={}", rule.id, rule.command, rule.action);
}

std::string Describe(const trinity_emul_faults& list) {
  return Format("num_rules={}", list.num_rules);
}

std::string Describe(const trinity_emul_counter_info& info) {
  return Format("index={}", info.index);
}

std::string Describe(const trinity_emul_counter_selection& selection) {
  return Format("num_counters={} period_us={}", selection.num_counters, selection.period_us);
}

std::string Describe(const trinity_emul_counter_status& status) {
  return Format("backend={} local_id={} global_id={}", FieldText(status.backend), status.local_id,
                status.global_id);
}

std::string Describe(const trinity_emul_active_counters& active) {
  return Format("backend={} num_counters={}", FieldText(active.backend), active.num_counters);
}

std::string Describe(const trinity_emul_counter_samples& samples) {
  return Format("cursor={} num_samples={} dropped={}", samples.cursor, samples.num_samples,
                samples.dropped);
}

std::string Describe(const trinity_emul_cycle_counter& counter) {
  return Format("action={} cycles={}", counter.action, counter.cycles);
}

std::string Describe(const trinity_emul_trace_event& event) {
  return std::string(FieldText(event.tag));
}

}  // namespace trinity
