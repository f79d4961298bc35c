# Bash reads this through BASH_ENV. It notes the line at which the author's test.sh failed.
if [[ $0 == */test.sh || $0 == test.sh ]]; then
  unset BASH_ENV
  __coco_note() {
    # The outermost call is the check; the inner ones are helpers such as `fail`.
    echo "shell $1 ${BASH_LINENO[${#BASH_LINENO[@]} - 2]}" 2>/dev/null >>"$__coco_report" || :
  }
  __coco_report=${BASH_SOURCE%/*/*}/test.failures
  exit() {
    local __coco_status=${1-$?}
    [[ $__coco_status == 0 ]] || __coco_note exit
    builtin exit "$__coco_status"
  }
  trap '__coco_note error' ERR
fi
