# Bash reads this through BASH_ENV. It notes the line at which the author's test.sh failed.
if [[ $0 == */test.sh || $0 == test.sh ]]; then
  unset BASH_ENV
  __coco_note() {
    # The outermost call is the check; the inner ones are helpers such as `fail`.
    echo "shell $1 ${BASH_LINENO[${#BASH_LINENO[@]} - 2]}" 2>/dev/null >>"$__coco_report" || :
  }
  __coco_report=${BASH_SOURCE%/*/*}/test.failures
  # In a trap, a bare `exit` keeps the status from before the trap, which no function can do.
  if [[ ${INSPECT_COCO_BARE_EXIT-} != 1 ]]; then
    exit() {
      case ${1-0} in 0) builtin exit "$@" ;; esac
      __coco_note exit
      builtin exit "$@"
    }
  fi
  trap '__coco_note error' ERR
fi
