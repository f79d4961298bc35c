# Functions for every script that we run in a sandbox. The host sets `mark`, `control` and `known`.
# They use bash's builtins where they can: each program costs a millisecond, and may not start
# at all once an agent has used up the sandbox's processes.

# Starts a named part of the output. `mark` is random, so that no file's content can do the same.
section() { printf '\n%s %s\n' "$mark" "$1"; }

# The bytes that came with this script. They can be read once. A task may be to write a `head`.
payload() { PATH=/usr/bin:/bin:$PATH head -c "$bytes" <&8; }

# unpack ARCHIVE FOLDER, where an archive of "-" is the payload.
unpack() {
  if [[ $1 == - ]]; then
    payload | tar -xpof - -C "$2"
  else
    tar -xpof "$1" -C "$2" && rm -f "$1"
  fi
}

# Sets `parent` for each live process, and `ours` for this script's own line of ancestors.
list_processes() {
  local file line pid
  parent=() ours=()
  for file in /proc/[0-9]*/stat; do
    line=
    IFS= read -r -d '' line <"$file"
    [[ $line ]] || continue
    set -- ${line##*) }
    pid=${line%% *}
    # A zombie is dead, unless other threads of it live on.
    [[ $1 == Z && ${18} == 1 ]] || parent[pid]=$2
  done 2>/dev/null
  for ((pid = $$; pid > 0; pid = ${parent[pid]:-0})); do ours[pid]=1; done
}

# The host hands these back as `known`. A shell that waits for our next script may come to run
# the agent, and so is not among them.
show_processes() {
  local pid
  list_processes
  section known
  for pid in "${!parent[@]}"; do
    [[ ${ours[pid]} ]] || { [[ ${parent[pid]} == 0 ]] && runs_our_script "$pid"; } ||
      printf '%s ' "$pid"
  done
}

# Sets `strays`: processes that neither the sandbox nor its set-up started, nor their children.
# A process with no parent came in from outside, as the shell of each command and a health check do.
find_strays() {
  local pid above top
  list_processes
  strays=()
  for pid in "${!parent[@]}"; do
    [[ ${ours[pid]} || ${parent[pid]} == 0 ]] && continue
    for ((above = pid; above > 1; above = ${parent[above]:-0})); do
      [[ " $known " == *" $above "* ]] && continue 2
      top=$above
    done
    [[ ${parent[top]} == 0 ]] && ! runs_our_script "$top" || strays+=("$pid")
  done
}

runs_our_script() {
  local word
  while IFS= read -r -d '' word; do
    [[ $word == *'eval "$s"' ]] && return
  done <"/proc/$1/cmdline"
  return 1
} 2>/dev/null

# Stopping comes first, so that no process forks while the others die.
kill_strays() {
  local round
  for ((round = 0; round < 2000; round++)); do
    find_strays
    ((${#strays[@]})) || return 0
    kill -STOP "${strays[@]}"
    kill -KILL "${strays[@]}"
  done 2>/dev/null
  return 1
}

# supervise STEM INPUT SECONDS FRACTION: run the function `start`, and set `code`.
# Output goes to files, so that a server which keeps them open holds nothing up. When time is
# up or the output floods, every stray is killed, and `code` is "timeout" or "flood".
supervise() {
  local left=$3 deadline=$((SECONDS + $3 + 1)) wait size line
  # An agent's `pkill bash` must not end its own supervision. Children do not inherit handlers.
  trap : HUP INT TERM
  exec 9< <(
    exec 2>/dev/null 8<&-
    trap : HUP INT TERM
    set -m
    start <"$2" >"$1.out" 2>"$1.err" &
    echo $! >"$1.pid"
    while wait $!; code=$?; kill -0 $!; do :; done
    # A read that times out loses what it has read so far, so empty lines take that risk.
    printf '\n\n%s\n' "$code"
  )
  while :; do
    ((left > 0 && SECONDS < deadline)) && wait=1 || wait=$4
    read -r -t "$wait" -u 9 code
    if (($? <= 128)); then
      # The code is the last line, and the writer is gone by the time that the pipe closes.
      while read -r -u 9 line; do code=$line; done
      return
    fi
    if [[ $wait != 1 ]]; then
      code=timeout
      break
    fi
    left=$((left - 1))
    for size in $(stat -c %s "$1.out" "$1.err" 2>/dev/null); do
      ((size > 512 << 20)) && code=flood && break 2
    done
  done
  kill_strays || code=unstoppable
}

# show NAME FILE BYTES: the end of a file, as a section.
show() {
  section "$1"
  [[ ! -f $2 || ! -s $2 ]] || tail -c "$3" "$2"
}
