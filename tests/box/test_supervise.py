from inspect_coco.box.box import Box
from inspect_coco.secrets import Secrets
from support.bwrap import MARKS, anyio_backend, box  # noqa: F401

pytestmark = MARKS


async def test_an_exit_code_that_arrives_on_a_tick_is_kept(box):  # noqa: F811
    # Ticks of 50 microseconds, in place of a second, make the rare meeting common.
    script = """
        read() { [[ $2 == -t ]] && set -- -r -t 0.00005 "${@:4}"; builtin read "$@"; }
        stat() { :; }
        start() { exit 123; }
        section codes
        for _ in {1..300}; do supervise /tmp/job /dev/null 600000 0.1; echo "$code"; done
    """
    found = await Box(box, Secrets()).script(script)
    assert found["codes"].split() == ["123"] * 300
