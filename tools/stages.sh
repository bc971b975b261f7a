# Runs commands beside a script's own work, and prints the output of each in one piece. Sourced by ./dev and .ci/run.

# start_stage NAME COMMAND...
start_stage() {
  if [[ -z ${stage_folder:-} ]]; then
    stage_folder=$(mktemp -d)
    trap stop_stages EXIT
  fi
  # Job control gives it a process group, by which all that it starts can be stopped.
  set -m
  "${@:2}" </dev/null >"$stage_folder/$1.log" 2>&1 &
  set +m
  echo $! >"$stage_folder/$1.pid"
}

# finish_stage NAME: waits for it, and returns its status.
finish_stage() {
  local status=0
  wait "$(<"$stage_folder/$1.pid")" || status=$?
  rm "$stage_folder/$1.pid"
  echo "==== $1"
  cat "$stage_folder/$1.log"
  if ((status == 0)); then echo "==== $1 passed"; else echo "==== $1 FAILED"; fi
  return $status
}

stop_stages() {
  local file
  for file in "$stage_folder"/*.pid; do
    if [[ -f $file ]]; then kill -- "-$(<"$file")" 2>/dev/null || true; fi
  done
  rm -rf "$stage_folder"
}
