# shellcheck shell=bash
# Shared by scripts/test-arm and its part in the guest. $work holds the programs and the models.
: "${work:?}"

# check NAME COMMAND...: ends the script unless the command succeeds.
check() {
  local start=$SECONDS output
  if ! output=$("${@:2}" 2>&1); then
    printf 'FAILED: %s\n  %s\n%s\n' "$1" "${*:2}" "$output" >&2
    exit 1
  fi
  echo "ok: $1 ($((SECONDS - start)) s)"
}

# A command whose user has no privilege.
as_user() {
  ((EUID != 0)) || set -- setpriv --reuid=61001 --regid=61001 --clear-groups "$@"
  "$@"
}

# It succeeds, and prints nothing.
silent() {
  local output status=0
  output=$("$@" 2>&1) || status=$?
  echo "$output"
  ((status == 0)) && [[ -z $output ]]
}

# ends_with STATUS TEXT COMMAND...: it exits so, and its output has the text.
ends_with() {
  local output status=0
  output=$("${@:3}" 2>&1) || status=$?
  printf '%s\nstatus %s\n' "$output" "$status"
  ((status == $1)) && [[ $output == *"$2"* ]]
}

# exact MODEL COMMAND...: the command is raw_infer, which fails unless it can read its profile too.
exact() {
  local case=$work/models/$1/${case:-case0} outputs file
  outputs=$(mktemp -d "$work/outputs/XXXXXX") && chmod 777 "$outputs" || return
  as_user "${@:2}" "$work/models/$1/model.tvn" "$case" "$outputs" || return
  for file in "$case"/output*.bin; do
    cmp "$file" "$outputs/${file##*/}" || return
  done
}
