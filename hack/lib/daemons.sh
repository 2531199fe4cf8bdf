# shellcheck shell=bash
# Background programs that outlive the script. Each has NAME.pid and NAME.log in the current folder.

# Sets START_TIME, which tells a process from a later one with the same ID. Fails if the process has ended.
# The status is spelt out because, within a trap, a bare return gives that of the command before the trap.
read_start_time() {
  local stat fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && START_TIME=${fields[19]}
}

# Lets is_running and stop_daemon know a process by name.
remember_process() { read_start_time "$2" && echo "$2 $START_TIME" >"$1.pid"; }

is_running() {
  local pid started
  { read -r pid started <"$1.pid"; } 2>/dev/null && read_start_time "$pid" && [[ $START_TIME == "$started" ]]
}

# A session of its own keeps the terminal's signals away, so that daemons only ever stop together.
start_daemon() {
  setsid "${@:2}" </dev/null &>"$1.log" &
  disown
  remember_process "$1" $! || true
}

# Kills outright: the data is disposable, and an API server that is asked to stop waits a minute for its watches.
stop_daemon() {
  local pid
  if is_running "$1"; then
    read -r pid _ <"$1.pid"
    kill -KILL "$pid" 2>/dev/null || true
    while is_running "$1"; do sleep 0.02; done
  fi
  rm -f "$1.pid"
}

# Waits until a command succeeds. Fails as soon as the named daemon has ended.
await_daemon() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" &>/dev/null; do
    is_running "$1" && ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

die_with_log() {
  tail -n 15 "$1.log" | cut -c-300 >&2
  die "$1 did not start"
}

# Prints a TCP port that nothing uses now, below the range that the kernel gives to outgoing connections.
pick_port() {
  local port
  while port=$((10000 + SRANDOM % 22000)) && grep -qs ":$(printf %04X "$port") " /proc/net/tcp{,6}; do :; done
  echo "$port"
}

# Repeats a command that starts the named daemon, for as long as it fails because another program took the port first.
retry_port_race() {
  for _ in {1..10}; do
    "${@:2}" && return
    grep -q 'address already in use' "$1.log" || break
  done
  die_with_log "$1"
}
