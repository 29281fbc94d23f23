#!/usr/bin/env bash
# usage: scripts/in-guest --systemd installed_service.sh PACKAGE CLIENT FOLDER_TO_HIDE...
# The life of the package on a machine with systemd and udev, from installation to purging.
# CLIENT is a static program that runs a model through the ioctls: CLIENT MODEL IN OUT [RUNS].
set -Eeuo pipefail
[[ ${TRIV2_IN_GUEST-} =~ ^(uml|qemu)$ ]] || { echo "this changes the system; use a guest" && exit 2; }

export PATH=/usr/sbin:/usr/bin:/sbin:/bin
readonly work=/run/scenario example=/usr/share/trinity-cuse/examples/shapes
readonly settings=/etc/trinity-cuse/trinity-cuse.ini

report_failure() {
  echo "FAILED at line $1: $2" >&2
  ((BASH_SUBSHELL > 0)) || journalctl --no-pager -n 30 -u trinity-cuse >&2
}
trap 'report_failure $LINENO "$BASH_COMMAND"' ERR

as() { setpriv --reuid "$1" --regid nogroup --init-groups "${@:2}"; }
property() { systemctl show --value -p "$1" trinity-cuse; }
status_field() { awk -v name="$2:" '$1 == name { print $2 }' "/proc/$1/status"; }
helpers() { grep -vx "$(property MainPID)" "/sys/fs/cgroup$(property ControlGroup)/cgroup.procs"; }
workers() { helpers | sed 's|.*|/proc/&/comm|' | xargs grep -lx triv2-worker | cut -d/ -f3; }

equal() {
  [[ $1 == "$2" ]] || { echo "expected \"$2\", but got \"$1\"" >&2 && return 1; }
}

# says TEXT COMMAND...: the command succeeds and prints the text.
says() {
  local output
  output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]] && return
  echo "expected success and \"$1\", but got: $output" >&2 && return 1
}

# fails_with TEXT COMMAND...
fails_with() {
  local output
  ! output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]] && return
  echo "expected failure and \"$1\", but got: $output" >&2 && return 1
}

# within SECONDS COMMAND...: the command comes to succeed.
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || return 1
    sleep 0.05
  done
}

client() { as "$1" $work/client $work/model.tvn $example/cases/star $work/out "${2:-1}"; }

member_gets_the_reference_output() {
  rm -f $work/out/*
  says records client member
  cmp $work/out/output0.bin $example/cases/star/output0.bin
}

# Starts a member's run that cannot finish, because its worker is frozen. Sets $caller.
start_stuck_run() {
  rm -f $work/out/*
  client member 1000000 2>$work/caller.err &
  caller=$!
  within 30 has_finished_a_run
  workers | xargs kill -STOP
  within 30 worker_is_awaited
}
has_finished_a_run() { workers && triv2 status --json | grep -qi finished; }
worker_is_awaited() { sleep 0.3 && triv2 status --json | grep -qi running; }

# The run's own timeout is five minutes.
caller_is_told_at_once() {
  within 15 test ! -e "/proc/$caller"
  says RUN_INPUT cat $work/caller.err
}

the_package_starts_the_service_though_cuse_was_loaded_first() {
  modprobe cuse
  udevadm settle
  # Stand-ins from an earlier `triv2 setup` must give way.
  dpkg --extract $work/package.deb $work/unpacked
  says stand-ins $work/unpacked/usr/bin/triv2 setup
  rm /dev/triv2-0 /dev/triv2
  systemd-tmpfiles --create --boot triv2-stand-ins.conf
  says "present nodes" $work/unpacked/usr/bin/triv2 doctor
  dpkg --install $work/package.deb
  test ! -e /etc/tmpfiles.d/triv2-stand-ins.conf
  equal "$(systemctl is-enabled trinity-cuse) $(property ActiveState)" "enabled active"
  useradd --no-user-group --groups triv2 member
  useradd --no-user-group outsider
}

the_package_has_its_notices_and_names_its_library() {
  says "has not chosen a licence" cat /usr/share/doc/trinity-cuse/copyright
  says "MIT License" cat /usr/share/doc/trinity-cuse/THIRD-PARTY-NOTICES
  local version
  version=$(dpkg-query --show --showformat '${Version}' trinity-cuse)
  equal "$(dpkg-query --control-show trinity-cuse shlibs)" "libnpu-engine 1 trinity-cuse (>= $version)"
  says libnpu-engine.so.1 dpkg --listfiles trinity-cuse
  says "trinity-cuse $version (commit " trinity-cuse --version
}

the_daemon_is_its_own_user_with_one_capability() {
  local daemon
  daemon=$(property MainPID)
  equal "$(status_field "$daemon" Uid)" "$(id -u trinity-cuse)"
  equal "$(status_field "$daemon" CapEff)" 0000000000080000
}

the_example_runs_with_the_checkout_gone() {
  local infer=(triv2 infer "$example/model.tflite" "$example/samples/star.png" --output-dir "$work/out")
  local user
  # One uses the service. The other may not, and gets an embedded device.
  for user in member outsider; do
    rm -f $work/out/*
    says star as $user "${infer[@]}" --labels $example/labels.txt
    cmp $work/out/output0.bin $example/cases/star/output0.bin
  done
  triv2 compile $example/model.tflite -o $work/model.tvn
}

the_python_example_runs_with_the_checkout_gone() {
  local accuracy=("$example/../python/accuracy.py" "$example"/{model.tflite,labels.txt,samples})
  says "6 of 6 right" as member "${accuracy[@]}"
  says "6 of 6 right" as outsider "${accuracy[@]}"
  says "the device of trinity-cuse" python3 -c 'import triv2; print(triv2.Device().description)'
}

a_member_runs_the_client_and_an_outsider_is_refused() {
  member_gets_the_reference_output
  fails_with "Permission denied" client outsider
}

no_other_process_holds_a_capability() {
  local pid
  workers >/dev/null
  for pid in $(helpers); do equal "$(status_field "$pid" CapPrm)" 0000000000000000; done
}

only_its_caller_reads_a_profile_file() {
  local file
  file=$(find /run/trinity-cuse -name '*.rec' | sort -V | tail -n 1)
  as member cat "$file" >/dev/null
  fails_with "Permission denied" as outsider cat "$file"
}

doctor_tells_each_user_what_to_do() {
  says "service   works" as member triv2 doctor
  says "usermod -aG triv2" as outsider triv2 doctor
  says "newgrp triv2" setpriv --reuid member --regid nogroup --clear-groups triv2 doctor
  systemctl stop trinity-cuse
  says "systemctl start trinity-cuse" as member triv2 doctor
}

starting_loads_the_module_and_returns_when_all_nodes_are_usable() {
  sed -i 's/^#count = 1/count = 2/' $settings
  within 10 modprobe --remove cuse
  systemctl start trinity-cuse
  equal "$(stat -L -c '%G %a' /dev/triv2-0 /dev/triv2-1 | xargs)" "triv2 660 triv2 660"
  equal "$(realpath /dev/triv2)" /dev/triv2-0
}

a_killed_daemon_fails_its_caller_and_comes_back() {
  start_stuck_run
  kill -KILL "$(property MainPID)"
  caller_is_told_at_once
  within 60 has_restarted
  member_gets_the_reference_output
}
has_restarted() { [[ $(property NRestarts) == 1 && $(property ActiveState) == active ]]; }

stopping_answers_a_waiting_caller() {
  start_stuck_run
  systemctl stop trinity-cuse
  caller_is_told_at_once
  equal "$(property Result)" success
  test ! -e /dev/triv2-0
}

a_bad_setting_is_named_in_the_journal() {
  sed -i 's/^#tops = 8/tops = 5/' $settings
  fails_with journalctl systemctl start trinity-cuse
  systemctl stop trinity-cuse
  within 10 says "$settings: device.tops" journalctl -u trinity-cuse
  sed -i 's/^tops = 5/tops = 2/' $settings
}

an_upgrade_keeps_the_settings_and_restarts() {
  systemctl reset-failed
  dpkg --install $work/package.deb
  test -c /dev/triv2-1
  member_gets_the_reference_output
}

without_cuse_the_package_makes_stand_ins_and_the_service_leaves_them() {
  systemctl stop trinity-cuse
  within 10 modprobe --remove cuse
  echo "blacklist cuse" >/etc/modprobe.d/no-cuse.conf
  dpkg --install $work/package.deb
  fails_with ssertion systemctl start trinity-cuse
  says "present nodes" as outsider triv2 doctor
  rm /etc/modprobe.d/no-cuse.conf
  systemctl start trinity-cuse
  member_gets_the_reference_output
}

purging_stops_the_service_and_removes_its_files() {
  cp -r --parents /usr/bin/triv2 /usr/libexec/trinity-cuse $work
  dpkg --purge trinity-cuse
  says "is not installed" $work/usr/bin/triv2 doctor
  for path in /dev/triv2-0 $settings /usr/lib/python3/dist-packages/triv2 \
    /etc/systemd/system/*/trinity-cuse.service; do
    test ! -e "$path" -a ! -L "$path"
  done
}

mkdir -m 777 $work $work/out
cp "$1" $work/package.deb
install "$2" $work/client
cd /
for folder in "${@:3}"; do
  [[ ! -d $folder ]] || mount -t tmpfs hidden "$folder"
done

for step in \
  the_package_starts_the_service_though_cuse_was_loaded_first \
  the_package_has_its_notices_and_names_its_library \
  the_daemon_is_its_own_user_with_one_capability \
  the_example_runs_with_the_checkout_gone \
  the_python_example_runs_with_the_checkout_gone \
  a_member_runs_the_client_and_an_outsider_is_refused \
  no_other_process_holds_a_capability \
  only_its_caller_reads_a_profile_file \
  doctor_tells_each_user_what_to_do \
  starting_loads_the_module_and_returns_when_all_nodes_are_usable \
  a_killed_daemon_fails_its_caller_and_comes_back \
  stopping_answers_a_waiting_caller \
  a_bad_setting_is_named_in_the_journal \
  an_upgrade_keeps_the_settings_and_restarts \
  without_cuse_the_package_makes_stand_ins_and_the_service_leaves_them \
  purging_stops_the_service_and_removes_its_files; do
  echo "== ${step//_/ }"
  $step
done
