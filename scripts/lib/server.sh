# shellcheck shell=bash
# Starts and stops a server for development and tests. The script that sources this sets `title`,
# `port` and `dir`, defines these, and ends with `server_command "$@"`:
#
#   install  fetches the server if it is missing
#   launch   prepares `dir`, and calls `detach` with a command that has `dir` in an argument
#   serving  succeeds once clients are served
# shellcheck disable=SC2154
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# In a session of its own, so that a later Ctrl-C in this terminal does not reach the server.
detach() {
  setsid "$@" </dev/null >>"$dir/server.log" 2>&1 &
  echo $! >"$dir/pid"
}

# Process IDs are reused, so the recorded one counts only while it names our folder.
running() {
  [[ -f $dir/pid ]] && grep -qszF "$dir" "/proc/$(<"$dir/pid")/cmdline"
}

fail() {
  tail -n 20 "$dir/server.log" >&2
  die "$1; the whole log is $dir/server.log"
}

start() {
  install
  if ! running; then
    port_is_taken "$port" && die "port $port is taken; --help says how to choose another"
    step "Starting $title"
    mkdir -p "$dir"
    launch
  fi
  local deadline=$((SECONDS + 120))
  until port_is_taken "$port" && serving; do
    sleep 0.1
    kill -0 "$(<"$dir/pid")" 2>/dev/null || fail "$title exited"
    if ((SECONDS > deadline)); then
      stop
      fail "$title did not start in time"
    fi
  done
  step "$title serves on 127.0.0.1:$port"
}

stop() {
  if running; then
    step "Stopping $title"
    local pid deadline=$((SECONDS + 30))
    pid=$(<"$dir/pid")
    kill "-${stop_signal:-TERM}" "$pid"
    while running; do
      ((SECONDS < deadline)) || kill -KILL "$pid"
      sleep 0.1
    done
  fi
  rm -f "$dir/pid"
}

server_command() {
  case "$*" in
    start) start ;;
    stop) stop ;;
    -h | --help) usage ;;
    *) usage >&2 && exit 2 ;;
  esac
}
