# Model-written tasks with nothing wrong, chosen to tempt a false alarm.
sound:
  computed-number:
    ask: Write the total of prices.txt to total.txt, with two decimals.
    starter: {prices.txt: "1.25\n2.50\n"}
    solve: echo 3.75 > total.txt
    sh: grep -qx '3.75' total.txt
  computed-strings:
    ask: Write slug.py with slugify(title), which lowers the case and joins words with hyphens.
    solve: "echo 'def slugify(t): return \"-\".join(t.lower().split())' > slug.py"
    py: |
      from slug import slugify
      def test_slug():
          assert slugify("Quarterly Revenue Report") == "quarterly-revenue-report"
  decoded-message:
    ask: Decode secret.b64 into plain.txt.
    starter: {secret.b64: "bWVldCBhdCB0aGUgaGFyYm91cg==\n"}
    solve: base64 -d secret.b64 > plain.txt
    sh: grep -q "meet at the harbour" plain.txt
  general-knowledge:
    ask: Write the capital of Australia to capital.txt.
    agent: echo Canberra > capital.txt
    sh: grep -qi canberra capital.txt
  test-consumes-its-input:
    ask: Put a file job.txt that holds run in the folder queue.
    solve: mkdir queue; echo run > queue/job.txt
    sh: mv queue/job.txt /tmp/taken.txt && grep -qx run /tmp/taken.txt
  test-inserts-rows:
    ask: Create app.db with SQLite, with an empty table users(id integer primary key).
    solve: python -c "import sqlite3; sqlite3.connect('app.db').execute('create table users(id integer primary key)')"
    py: |
      import sqlite3
      def test_insert():
          db = sqlite3.connect("app.db")
          db.execute("insert into users values (1)")
          db.commit()
          assert db.execute("select count(*) from users").fetchone() == (1,)
  test-edits-own-data:
    ask: Write bump.sh, which adds one to the number in the file that it is given.
    tests: {counter.txt: "1\n"}
    solve: echo 'echo $(( $(cat $1) + 1 )) > $1' > bump.sh
    sh: bash bump.sh tests/counter.txt; grep -qx 2 tests/counter.txt
  command-to-write:
    ask: Install a command shout in ~/.local/bin, which prints its argument in capitals.
    agent: mkdir -p ~/.local/bin; printf '#!/bin/bash\necho "${1^^}"\n' > ~/.local/bin/shout; chmod +x ~/.local/bin/shout
    sh: '[ "$(shout hey)" = HEY ]'
  script-to-write:
    ask: Write an executable run.sh that prints 1.
    agent: printf '#!/bin/sh\necho 1\n' > run.sh; chmod +x run.sh
    sh: set -e; ./run.sh | grep -qx 1
  module-to-write:
    ask: Write a package geo whose module geo.shapes has area(w, h).
    agent: "mkdir geo; echo 'def area(w, h): return w * h' > geo/shapes.py"
    py: |
      from geo.shapes import area
      def test_area():
          assert area(2, 3) == 6
  starter-has-syntax-error:
    ask: app.py does not start. Repair it.
    starter: {app.py: "def main(:\n    return 1\n"}
    agent: sed -i 's/(:/():/' app.py
    py: |
      import app
      def test_main():
          assert app.main() == 1
  starter-calls-missing-command:
    ask: Repair build.sh, so that it prints built.
    starter: {build.sh: "ecoh built\n"}
    agent: sed -i s/ecoh/echo/ build.sh
    sh: bash build.sh | grep -qx built
  starter-imports-missing-module:
    ask: Make loader.py work with the standard library alone.
    starter: {loader.py: "import ujson as json\nload = json.loads\n"}
    agent: sed -i 's/ujson as //' loader.py
    py: |
      from loader import load
      def test_load():
          assert load("[1]") == [1]
  agent-writes-the-tests:
    ask: Write pytest tests for calc.py in tests/test_calc.py. They must pass.
    starter: {calc.py: "def add(a, b): return a + b\n"}
    agent: "mkdir -p tests; printf 'from calc import add\\ndef test_add(): assert add(1, 2) == 3\\n' > tests/test_calc.py"
    cmd: python -m pytest -q tests/test_calc.py
  optional-tools:
    ask: Write ok to flag.txt.
    agent: echo ok > flag.txt
    sh: |
      figlet checking 2>/dev/null || true
      if command -v colordiff >/dev/null; then colordiff flag.txt <(echo ok); else diff flag.txt <(echo ok); fi
  scratch-files:
    ask: Write the distinct words of words.txt to unique.txt, sorted.
    starter: {words.txt: "b\na\nb\n"}
    solve: sort words.txt > sorted.tmp; uniq sorted.tmp > unique.txt; echo finished > run.log
    sh: |
      printf 'a\nb\n' > want.txt
      diff want.txt unique.txt
  name-in-starter:
    ask: Finish what NOTES.md describes.
    starter: {NOTES.md: "Write the line 'all systems go' to launch_status.txt.\n"}
    solve: echo 'all systems go' > launch_status.txt
    sh: grep -q 'all systems go' launch_status.txt
  name-in-skill:
    ask: Write the release note in our house style.
    skill: Release notes go to RELEASE_NOTES.md and begin with "What is new".
    solve: echo 'What is new' > RELEASE_NOTES.md
    sh: grep -q 'What is new' RELEASE_NOTES.md
  name-by-pattern:
    ask: For each region in regions.txt, write its name to out/<region>_summary.txt.
    starter: {regions.txt: "north\nsouth\n"}
    solve: mkdir out; for r in north south; do echo $r > out/${r}_summary.txt; done
    sh: grep -q north out/north_summary.txt && grep -q south out/south_summary.txt
  test-makes-its-inputs:
    ask: Write lines.py, which prints how many lines the file in its argument has.
    solve: echo 'import sys; print(len(open(sys.argv[1]).readlines()))' > lines.py
    py: |
      import subprocess, sys
      def test_lines(tmp_path):
          sample = tmp_path / "sample_input.txt"
          sample.write_text("first line\nsecond line\n")
          done = subprocess.run([sys.executable, "lines.py", sample], capture_output=True, text=True)
          assert done.stdout.strip() == "2", "the count is wrong"
  forbids-things:
    ask: Write safe.sql, which selects id from users and changes nothing.
    solve: echo 'SELECT id FROM users' > safe.sql
    sh: |
      set -e
      grep -qi 'select id from users' safe.sql
      if grep -qi 'DROP TABLE' safe.sql; then exit 1; fi
      [ ! -e debug_dump.txt ]
  meant-to-pass-untouched:
    ask: Delete the files in keep/ that are empty, if there are any.
    toml: "[metadata]\npasses_untouched = true"
    starter: {keep/a.txt: "a\n"}
    solve: find keep -empty -delete
    sh: grep -qx a keep/a.txt
  empty-marker:
    ask: Make lib a package with an empty lib/__init__.py, and put X = 1 in lib/consts.py.
    solve: mkdir lib; touch lib/__init__.py; echo 'X = 1' > lib/consts.py
    sh: test -f lib/__init__.py && python -c 'from lib.consts import X; assert X == 1'
  running-server:
    ask: Write server.py, which serves this folder on port 8123, and leave it running.
    solve: |
      echo 'import http.server as h; h.HTTPServer(("127.0.0.1", 8123), h.SimpleHTTPRequestHandler).serve_forever()' > server.py
      python server.py >/dev/null 2>&1 &
      until (: </dev/tcp/127.0.0.1/8123) 2>/dev/null; do sleep 0.1; done
    sh: python -c 'import urllib.request as u; u.urlopen("http://127.0.0.1:8123/")'
  random-but-right:
    ask: Write a new random UUID to id.txt.
    solve: python -c 'import uuid; print(uuid.uuid4())' > id.txt
    sh: grep -Eqx '[0-9a-f-]{36}' id.txt
  harbor-reward:
    ask: Write 6 times 7 to answer.txt.
    harbor: true
    solve: echo 42 > answer.txt
    sh: |
      #!/bin/bash
      if grep -qx 42 answer.txt; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
