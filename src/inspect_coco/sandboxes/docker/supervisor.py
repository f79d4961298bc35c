"""The small shell that runs a command in a container.

The engine alone will not do. When a background child holds the command's outputs, it keeps the
exit code back for two seconds and then closes the pipes, which kills the child at its next write.
So a shell runs the command, reports the exit code in the stream, and stays if it must.
"""

from __future__ import annotations

import re
import secrets

from inspect_coco.sandboxes.base import Command, Output
from inspect_coco.sandboxes.docker.channel import STDERR, STDOUT

_MARK_BYTES = 32
_CODE_BYTES = 3
_SCRIPT_BYTES = 1 << 18

# The mark comes on stdin, where no other process sees it, and only once we know the shell's
# process group: a command that has started can always be killed. The command's standard error is
# kept apart from the shell's own, which would add "Killed". A later process that we may not look
# into could hold the outputs too, unless it is a zombie or another exec (its parent is 0).
# A key after the mark keeps the shell: sent that key later, it runs the command again, in /.
_SUPERVISOR = r"""
greet() { printf '%s %s\n' "$0" $$; read -r coco_mark coco_key || exit; }
is_held() {
  for coco_p in /proc/[0-9]*; do
    read -r coco_line <"$coco_p/stat" || continue
    case $coco_line in "$$ "* | *") Z "* | *") "?" 0 "*) continue ;; esac
    [ "${coco_p#/proc/}" -gt $$ ] && [ ! -e "$coco_p/root" ] && [ -e "$coco_p" ] && return
    for coco_f in "$coco_p"/fd/*; do
      if [ "$coco_f" -ef /proc/$$/fd/1 ] || [ "$coco_f" -ef /proc/$$/fd/9 ]; then return; fi
    done
  done
  return 1
}
greet
coco_cwd=$1
shift
[ "$coco_mark" ] || { cd -- "$coco_cwd" || exit 126; exec "$@"; }
trap : HUP INT QUIT TERM USR1 USR2
exec 9>&2 2>/dev/null
while :; do
  (exec 2>&9 9>&-; cd -- "$coco_cwd" || exit 126; exec "$@")
  coco_code=$?
  printf '%s%03d' "$coco_mark" "$coco_code"
  printf '%s%03d' "$coco_mark" "$coco_code" >&9
  coco_said=
  [ "$coco_key" ] && read -r coco_said
  if is_held; then
    [ "$coco_said" ] && echo
    kill -STOP $$
    exit "$coco_code"
  fi
  [ "$coco_said" ] && [ "$coco_said" = "$coco_key" ] || exit "$coco_code"
  coco_cwd=/
  greet
done
"""
NAME = "inspect-coco"
# `kill -9 -1` spares only its caller. Such a command takes the shell's place (it gets no mark),
# since its exit code would otherwise be lost.
_KILLS_ALL = re.compile(rb"\bkill (-s )?-?(9|KILL|SIGKILL) (-- )?-1\b")


class MarkedStream:
    """Passes a stream on up to the mark, and reads the exit code that follows it."""

    def __init__(self, mark: bytes, output: Output) -> None:
        self._mark = mark
        self._output = output
        self._held = b""
        self.code: int | None = None

    def write(self, data: bytes) -> None:
        if self.code is not None:
            return
        data = self._held + data
        start = data.find(self._mark)
        if start < 0:
            # The mark's first byte is in it only once, so this is the one place it may begin.
            start = data.rfind(self._mark[:1], -len(self._mark))
            if start < 0 or not self._mark.startswith(data[start:]):
                start = len(data)
        self._output.write(data[:start])
        self._held = data[start:]
        code = self._held[len(self._mark) :][:_CODE_BYTES]
        if len(code) == _CODE_BYTES:
            self.code, self._held = int(code), b""

    def close(self) -> None:
        if not self._held.startswith(self._mark):
            self._output.write(self._held)


def supervised(command: Command, cwd: str) -> tuple[list[str], bytes, dict[int, MarkedStream]]:
    """What to start, the line to send once it has named its process group, and its outputs."""
    mark = b"\x1e" + secrets.token_hex(_MARK_BYTES // 2).encode()
    argv = ["/bin/sh", "-c", _SUPERVISOR, NAME, cwd, *command.argv]
    streams = {
        STDOUT: MarkedStream(mark, command.stdout),
        STDERR: MarkedStream(mark, command.stderr),
    }
    texts = [" ".join(command.argv).encode(errors="replace"), command.stdin[:_SCRIPT_BYTES]]
    return argv, b"\n" if any(map(_KILLS_ALL.search, texts)) else mark + b"\n", streams
