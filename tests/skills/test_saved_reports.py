"""People run from their plugin's folder, and save reports there."""

import subprocess

from inspect_coco.skills import load_bundle
from support.cli import COMMAND, OBEY, make_task, write


def test_a_saved_report_never_becomes_part_of_the_skill(embedded, tmp_path):
    write(tmp_path, {"SKILL.md": "---\nname: a\ndescription: B.\n---\nC.", "notes.md": "Mine."})
    make_task(tmp_path / "evals/hello", "ls $INSPECT_COCO_SKILLS_DIR/* > seen", "cat seen; false")
    before = load_bundle(tmp_path).digest
    script = """
        "$@" run evals --skill . --no-check --epochs 1 --format json $FLAGS "$AGENT" \\
          > run.json 2> run.err
        for format in text.txt markdown.md junit.xml html.html; do
          "$@" report --format ${format%.*} -o $format &
        done
        "$@" run evals --skill . --no-check --epochs 1 $FLAGS "$AGENT" --log-dir logs/2 &> again.log
        for format in text json; do
          "$@" check evals --format $format ${FLAGS% *} > check-$format.out 2> check-$format.err &
          "$@" idd-check evals --format $format > idd-$format.out &
          "$@" run evals --dry-run --format $format > plan-$format.out &
          "$@" compare logs/*.eval logs/2 --format $format > compare-$format.out &
          "$@" report --hypothesis --format $format > hypothesis-$format.out &
        done
        wait
    """
    script = f"FLAGS='{' '.join([*embedded, OBEY[0]])}' AGENT='{OBEY[1]}'\n{script}"
    subprocess.run(["bash", "-c", script, "bash", *COMMAND], cwd=tmp_path, check=True)
    assert '"test_output": "SKILL.md\\nnotes.md\\n"' in (tmp_path / "run.json").read_text()
    saved = [*tmp_path.glob("*.out"), tmp_path / "html.html"]
    assert len(saved) == 11 and all(path.stat().st_size for path in saved)
    assert [*load_bundle(tmp_path).files.files] == ["SKILL.md", "notes.md"]
    assert load_bundle(tmp_path).digest == before
