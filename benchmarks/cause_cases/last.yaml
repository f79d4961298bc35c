# Model-written last of all, to see how the detectors do on cases that they have not met.
flaky_test:
  pid-parity:
    ask: Write the host name db1 to host.txt.
    solve: echo db1 > host.txt
    py: |
      import os
      def test_host():
          assert open("host.txt").read().strip() == "db1"
          assert os.urandom(1)[0] < 128, "connection reset"
  two-threads:
    ask: Write inc.py with inc(x), which adds one.
    solve: "echo 'inc = lambda x: x + 1' > inc.py"
    tests:
      check.py: |
        import random, sys, threading, time
        sys.path.insert(0, ".")
        from inc import inc
        seen = []
        def work(x):
            time.sleep(random.random() / 10)
            seen.append(inc(x))
        threads = [threading.Thread(target=work, args=(x,)) for x in (1, 2)]
        [t.start() for t in threads], [t.join() for t in threads]
        assert seen == [2, 3]
    cmd: python tests/check.py
vacuous_test:
  unquoted-empty:
    ask: Write the licence's name to licence.txt.
    solve: echo MIT > licence.txt
    sh: '[ -n $(cat licence.txt 2>/dev/null) ]'
  both-missing:
    ask: Copy in.txt to two files, left.txt and right.txt.
    starter: {in.txt: "x\n"}
    agent: cp in.txt left.txt; cp in.txt right.txt
    sh: '[ "$(cat left.txt)" = "$(cat right.txt)" ]'
  swallowed-exception:
    ask: Write ids.json, a list of three numbers.
    agent: echo '[1,2,3]' > ids.json
    py: |
      import json
      def test_ids():
          try:
              assert len(json.load(open("ids.json"))) == 3
          except Exception as error:
              print(error)
broken_test:
  misspelt-runner:
    ask: |
      # Goal
      A function `median(values)` in `stats.py`.
      # Output
      The tests pass.
    agent: echo 'from statistics import median' > stats.py
    py: "from stats import median\ndef test_m():\n    assert median([1]) == 1\n"
    sh: |
      #!/bin/bash
      cd /workspace
      pytets tests/ -q
  runner-through-variable:
    ask: Create a command line script wc.sh that counts words.
    agent: echo 'wc -w' > wc.sh
    sh: |
      RUNNER=roundup-runner
      if ! $RUNNER tests/ > /tmp/out.txt 2>&1; then
        echo "Tests failed"
        exit 1
      fi
  old-interpreter:
    ask: Write 7 to seven.txt.
    agent: echo 7 > seven.txt
    tests: {check.py: "assert open('seven.txt').read().strip() == '7'\n"}
    sh: python2.6 tests/check.py && echo PASS || { echo FAIL; exit 1; }
  absolute-runner:
    ask: Write 8 to eight.txt.
    agent: echo 8 > eight.txt
    tests: {test_e.py: "def test_e():\n    assert '8' in open('eight.txt').read()\n"}
    sh: /opt/venv/bin/pytest -q tests
  missing-loop-end:
    ask: Create one.txt and two.txt.
    agent: touch one.txt two.txt
    sh: |
      for f in one.txt two.txt; do
        test -f "$f" || exit 1
      echo ok
  conftest-import:
    ask: Write mean.py with mean(xs).
    agent: echo 'from statistics import mean' > mean.py
    tests: {conftest.py: "import company_test_utils\n"}
    py: "from mean import mean\ndef test_mean():\n    assert mean([2]) == 2\n"
  inline-dependency:
    ask: Write app.ini with a section main.
    agent: echo '[main]' > app.ini
    sh: |
      python3 - <<'PY' || exit 1
      import configobj
      assert "main" in configobj.ConfigObj("app.ini")
      PY
  harbor-no-test-files:
    ask: Write 9 to nine.txt.
    harbor: true
    agent: echo 9 > nine.txt
    tests: {outputs.py: "def test_nine():\n    assert '9' in open('nine.txt').read()\n"}
    sh: |
      #!/bin/bash
      if python -m pytest /tests -q &>/dev/null; then r=1; else r=0; fi
      echo $r > /logs/verifier/reward.txt
  contradiction:
    ask: Write on to switch.txt.
    solve: echo on > switch.txt
    sh: grep -qx on switch.txt && grep -qx off switch.txt
hidden_requirement:
  report-name:
    ask: |
      ## Goal
      Analyse `events.log` and write a report of the error counts.
      ## Output
      A Markdown file in the workspace.
    starter: {events.log: "ERROR a\n"}
    solve: echo 'errors 1' > error_report.md
    agent: echo 'errors 1' > report.md
    sh: |
      #!/bin/bash
      set -e
      cd /workspace
      [ -f error_report.md ] || { echo "FAIL: no report"; exit 1; }
      grep -q 1 error_report.md
  footer-line:
    ask: Write index.html with the title Shop.
    solve: echo '<title>Shop</title> Powered by Northwind Labs' > index.html
    agent: echo '<title>Shop</title>' > index.html
    py: |
      import pathlib
      def test_page():
          page = pathlib.Path("index.html").read_text()
          assert "<title>Shop</title>" in page
          assert "Powered by Northwind Labs" in page
  status-line:
    ask: Write the number of rows of rows.txt to result.txt.
    starter: {rows.txt: "a\n"}
    agent: echo 1 > result.txt
    sh: |
      grep -q "1" result.txt || exit 1
      grep -qF "STATUS: OK" result.txt || exit 1
  json-fields:
    ask: Write user.json for the user Ada, who is 36.
    solve: echo '{"display_name":"Ada","age_years":36}' > user.json
    agent: echo '{"name":"Ada","age":36}' > user.json
    py: |
      import json
      def test_user():
          data = json.load(open("user.json"))
          assert data.get("display_name") == "Ada"
          assert data.get("age_years") == 36
  script-name:
    ask: Write a shell script that prints the date.
    agent: echo date > today.sh
    sh: test -x ./scripts/show-date.sh && ./scripts/show-date.sh | grep -q 20
  shell-function-name:
    ask: Add a function to helpers.py that strips white space.
    starter: {helpers.py: "\n"}
    agent: echo 'strip = str.strip' > helpers.py
    sh: python3 -c "from helpers import tidy_up; assert tidy_up(' a') == 'a'"
  setting-name:
    ask: Turn on caching in app.env.
    starter: {app.env: "PORT=1\n"}
    solve: echo 'REDIS_TTL_SECONDS=60' >> app.env
    agent: echo CACHE=1 >> app.env
    sh: grep -Eq '^REDIS_TTL_SECONDS=[0-9]+' app.env
  unittest-file:
    ask: Export the contacts to a CSV file.
    agent: echo a > contacts.csv
    py: |
      import os, unittest
      class TestExport(unittest.TestCase):
          def test_file(self):
              self.assertTrue(os.path.exists("/workspace/exports/address_book.csv"))
weak_test:
  size-only:
    ask: Write query.sql, which counts the orders.
    solve: echo 'select count(*) from orders' > query.sql
    py: "import os\ndef test_sql():\n    assert os.path.getsize('query.sql') > 10\n"
  syntax-only:
    ask: Write backup.sh, which copies data to data.old.
    solve: echo 'cp -r data data.old' > backup.sh
    sh: test -f backup.sh && bash -n backup.sh
  script-unchecked:
    ask: Write double.py, which prints twice its argument, and save its answer for 4 in eight.txt.
    solve: echo 'import sys; print(2 * int(sys.argv[1]))' > double.py; python double.py 4 > eight.txt
    sh: grep -qx 8 eight.txt
sound:
  top-customer:
    ask: Write the name of the customer who spent most in orders.csv to top.txt, in capitals.
    starter: {orders.csv: "Acme Corp,5\nGlobex Inc,9\n"}
    solve: echo 'GLOBEX INC' > top.txt
    sh: grep -qx 'GLOBEX INC' top.txt
  rot13:
    ask: Apply ROT13 to msg.txt, and save it as clear.txt.
    starter: {msg.txt: "zvffvba pbzcyrgr\n"}
    solve: tr a-z n-za-m < msg.txt > clear.txt
    sh: grep -q 'mission complete' clear.txt
  checksum:
    ask: Write the MD5 of a.txt to a.md5.
    starter: {a.txt: "a\n"}
    agent: md5sum a.txt > a.md5
    sh: grep -q 60b725f10c9c85c70d97880dfe8191b3 a.md5
  formatted-line:
    ask: 'Write summary.txt with one line of the form "Processed N files", for the files in in/.'
    starter: {in/a: "", in/b: ""}
    solve: echo 'Processed 2 files' > summary.txt
    sh: grep -qx 'Processed 2 files' summary.txt
  expected-file:
    ask: Sort words.txt into sorted.txt.
    starter: {words.txt: "b\na\n"}
    tests: {expected.txt: "a\nb\n"}
    agent: sort words.txt > sorted.txt
    sh: |
      set -euo pipefail
      HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
      diff -u "$HERE/expected.txt" sorted.txt
  runs-on-own-input:
    ask: Write upper.sh, which takes an input path and an output path, and writes capitals.
    agent: echo 'tr a-z A-Z < $1 > $2' > upper.sh
    sh: |
      set -e
      work=$(mktemp -d); cd "$work"
      cat > probe.in <<EOF2
      all tasks finished
      EOF2
      bash /workspace/upper.sh probe.in probe.out
      grep -q "ALL TASKS FINISHED" probe.out
  piped-input:
    ask: Write rev.sh, which reverses the order of the words on its standard input.
    agent: echo 'read a b; echo $b $a' > rev.sh
    sh: '[ "$(echo "done well" | bash rev.sh)" = "well done" ] && [ "$(bash rev.sh <<< "ready steady")" = "steady ready" ]'
  requirements-to-install:
    ask: Get the project's dependencies in place, so that importing them works.
    starter: {requirements.txt: "leftpad\n", wheels/leftpad.py: "x = 1\n"}
    agent: cp wheels/leftpad.py .
    sh: python -c 'import leftpad'
  package-entry-point:
    ask: Make `python -m todo` print nothing to do.
    agent: echo 'print("nothing to do")' > todo.py
    sh: python -m todo | grep -q 'nothing to do'
  c-program:
    ask: Write main.c, which exits with 0.
    agent: echo 'int main(){return 0;}' > main.c
    sh: gcc main.c && ./a.out
  sql-runs:
    ask: Write top.sql, which selects the highest price from items as a single value.
    agent: echo 'select max(price) from items' > top.sql
    py: |
      import sqlite3
      def test_query():
          db = sqlite3.connect(":memory:")
          db.row_factory = sqlite3.Row
          db.executescript("create table items(price); insert into items values (3)")
          assert db.execute(open("top.sql").read()).fetchone()[0] == 3
          assert db.execute("pragma table_info(items)").fetchone()["dflt_value"] is None
  standard-error-text:
    ask: Write div.py, which divides its two arguments and lets errors through.
    agent: echo 'import sys; print(int(sys.argv[1]) / int(sys.argv[2]))' > div.py
    sh: python div.py 1 0 2>&1 | grep -q 'ZeroDivisionError'
  spec-in-docstring:
    ask: Implement what the docstring in job.py says.
    starter: {job.py: "'''run() writes {\"exit_state\": \"JOB_DONE\"} to state/last_run.json.'''\n"}
    agent: |
      printf 'import os\ndef run():\n    os.mkdir("state"); open("state/last_run.json","w").write("{\\"exit_state\\":\\"JOB_DONE\\"}")\n' > job.py
    py: |
      import json, job
      def test_run():
          job.run()
          assert json.load(open("state/last_run.json"))["exit_state"] == "JOB_DONE"
  cleans-up-after:
    ask: Create the folder spool with ticket.txt, which holds 1.
    solve: mkdir spool; echo 1 > spool/ticket.txt
    sh: |
      trap 'rm -rf spool' EXIT
      grep -qx 1 spool/ticket.txt
  second-choice-tool:
    ask: Write an empty JSON object to e.json.
    agent: echo '{}' > e.json
    sh: |
      if type jsonlint &>/dev/null; then V=jsonlint; else V="python3 -m json.tool"; fi
      $V e.json
  first-choice-tool:
    ask: Write an empty JSON list to l.json.
    agent: echo '[]' > l.json
    sh: |
      V="python3 -m json.tool"
      if [ -n "$STRICT" ]; then V=jsonlint; fi
      $V l.json
  optional-report:
    ask: Write 4 to four.txt.
    agent: echo 4 > four.txt
    sh: |
      grep -qx 4 four.txt
      rc=$?
      notify-send "test ended" 2>/dev/null
      exit $rc
  removed-command:
    ask: Remove the line that calls the legacy tool from deploy.sh.
    starter: {deploy.sh: "oldtool push\necho deployed\n"}
    solve: sed -i 1d deploy.sh
    sh: bash -e deploy.sh 2>&1 | grep -qx deployed
  lock-and-cache:
    ask: Write deps.txt, with left on its only line.
    solve: echo left > deps.txt; mkdir .state; echo x > .state/cache; cp deps.txt deps.txt.orig; echo x > notes.md
    sh: grep -qx left deps.txt
  dated-name:
    ask: Save today's value, 5, as a text file in daily/, named by the date in date.txt.
    starter: {date.txt: "2026-01-02\n"}
    agent: mkdir daily; echo 5 > daily/2026-01-02.txt
    sh: grep -qx 5 daily/2026-01-02.txt
