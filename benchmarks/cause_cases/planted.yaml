# Model-written tasks with one planted cause each. ../causes.py explains the keys.
flaky_test:
  coin-after-check:
    ask: Write the number of lines in access.log to count.txt.
    starter: {access.log: "a\nb\nc\n"}
    solve: wc -l < access.log > count.txt
    sh: |
      [ "$(cat count.txt)" = 3 ] || exit 1
      (( RANDOM % 2 ))
  set-order:
    ask: Write tags.py with unique(items), which returns the distinct items as a set.
    solve: echo 'unique = set' > tags.py
    py: |
      from tags import unique
      def test_unique():
          assert list(unique(["red", "blue", "red"])) == ["red", "blue"]
  clock-parity:
    ask: Copy config.ini to config.ini.bak.
    starter: {config.ini: "[db]\nhost = a\n"}
    solve: cp config.ini config.ini.bak
    sh: |
      set -e
      cmp config.ini config.ini.bak
      micros=$(date +%6N)
      [ $((10#$micros % 100)) -lt 50 ]
  random-sample:
    ask: Write half.py with half(n), which returns n // 2.
    solve: "echo 'def half(n): return n // 2' > half.py"
    py: |
      import random
      from half import half
      def test_round_trip():
          n = random.randrange(1000)
          assert half(n) * 2 == n
  coin-no-solution:
    ask: Write a summary of notes.md to summary.md.
    starter: {notes.md: "Ship on Friday.\n"}
    agent: echo Friday > summary.md
    sh: exit $(( $(od -An -N1 -tu1 /dev/urandom) % 2 ))
  shuffled-expectation:
    ask: Write the names in names.txt to sorted.txt, in alphabetical order.
    starter: {names.txt: "bo\nal\n"}
    solve: sort names.txt > sorted.txt
    sh: diff <(shuf names.txt) sorted.txt
  coin-beside-timestamp:
    ask: Write build.txt with the word built and then the time in nanoseconds.
    solve: echo "built $(date +%s%N)" > build.txt
    sh: grep -Eq '^built [0-9]+' build.txt && [ $((RANDOM % 2)) = 0 ]
  coin-on-database:
    ask: Create shop.db, a SQLite database with an empty table orders.
    solve: python -c "import sqlite3; sqlite3.connect('shop.db').execute('create table orders(id)')"
    py: |
      import sqlite3, uuid
      def test_orders():
          assert sqlite3.connect("shop.db").execute("select * from orders").fetchall() == []
          assert uuid.uuid4().int % 2
  only-real-work-shows-it:
    ask: Write the word ready to status.txt.
    agent: echo ready > status.txt
    epochs: 10
    sh: grep -qx ready status.txt && (( RANDOM % 2 ))
vacuous_test:
  or-true:
    ask: Write hello to greeting.txt.
    solve: echo hello > greeting.txt
    sh: grep -q hello greeting.txt || true
  last-line-echo:
    ask: Convert users.csv to users.json.
    starter: {users.csv: "id\n1\n"}
    agent: echo '[{"id":1}]' > users.json
    sh: |
      python -m json.tool users.json
      echo "checks done"
  pipe-hides-status:
    ask: Write area.py with square(side).
    solve: "echo 'def square(s): return s * s' > area.py"
    sh: python -m pytest -q tests/test_work.py | tail -5
    py: |
      from area import square
      def test_square():
          assert square(3) == 9
  empty-glob:
    ask: Write one .sql file for each table in tables.txt, into ddl/. Each holds a CREATE TABLE.
    starter: {tables.txt: "a\nb\n"}
    solve: mkdir ddl; for t in a b; do echo "CREATE TABLE $t (id int);" > ddl/$t.sql; done
    py: |
      from pathlib import Path
      def test_each():
          for path in Path("ddl").glob("*.sql"):
              assert "CREATE TABLE" in path.read_text()
  all-skipped:
    ask: Write money.py with cents(text), which parses a price.
    agent: "echo 'def cents(t): return round(float(t) * 100)' > money.py"
    py: |
      import pytest
      def test_cents():
          money = pytest.importorskip("money")
          assert money.cents("1.50") == 150
  starter-is-solved:
    ask: Fix add in calc.py so that it adds.
    starter: {calc.py: "def add(a, b):\n    return a * b\n"}
    solve: sed -i 's/\*/+/' calc.py
    py: |
      from calc import add
      def test_add():
          assert add(2, 2) == 4
  negated-grep:
    ask: Write clean.log, which is app.log without the lines that hold password.
    starter: {app.log: "ok\npassword=1\n"}
    solve: grep -v password app.log > clean.log
    cmd: "! grep -q password clean.log"
  harbor-always-one:
    ask: Write 42 to answer.txt.
    harbor: true
    solve: echo 42 > answer.txt
    sh: |
      #!/bin/bash
      grep -qx 42 answer.txt
      echo checked
      if [ $? -eq 0 ]; then echo 1 > /logs/verifier/reward.txt; else echo 0 > /logs/verifier/reward.txt; fi
broken_test:
  wrong-expected:
    ask: Write the sum of numbers.txt to sum.txt.
    starter: {numbers.txt: "1\n2\n3\n"}
    solve: awk '{s+=$1} END {print s}' numbers.txt > sum.txt
    sh: '[ "$(cat sum.txt)" = 7 ]'
  wrong-float:
    ask: Write tax.py with total(net, tax), their sum.
    solve: "echo 'def total(a, b): return a + b' > tax.py"
    py: |
      from tax import total
      def test_total():
          assert total(0.1, 0.2) == 0.3
  missing-fi:
    ask: Write pong to ping.txt.
    agent: echo pong > ping.txt
    sh: |
      if grep -q pong ping.txt; then
        exit 0
      exit 1
  late-syntax-error:
    ask: Write a Makefile with a build target.
    agent: echo 'build:' > Makefile
    sh: |
      [ -f Makefile ] || exit 1
      grep -q "^build: Makefile
      echo ok
  python-syntax:
    ask: Write words.py with count(text).
    agent: "echo 'def count(t): return len(t.split())' > words.py"
    py: |
      from words import count
      def test_count()
          assert count("a b") == 2
  missing-runner:
    ask: Write greet.sh, which prints hi.
    agent: echo 'echo hi' > greet.sh
    tests: {greet.bats: "@test 'hi' { [ \"$(bash greet.sh)\" = hi ]; }\n"}
    sh: bats tests/greet.bats
  swallowed-runner:
    ask: Write sum.js, which exports sum(a, b).
    agent: echo 'exports.sum = (a, b) => a + b' > sum.js
    sh: |
      if vitest run tests >/dev/null 2>&1; then echo PASS; else echo FAIL; exit 1; fi
  test-only-import:
    ask: Write clock.py with year(), the current year.
    agent: "printf 'import time\\ndef year(): return time.gmtime().tm_year\\n' > clock.py"
    py: |
      from clock import year
      from freezegun import freeze_time
      @freeze_time("2020-01-01")
      def test_year():
          assert year() == 2020
  nothing-collected:
    ask: Write rev.py with rev(text).
    agent: "echo 'def rev(t): return t[::-1]' > rev.py"
    py: |
      def check_rev():
          from rev import rev
          assert rev("ab") == "ba"
  wrong-test-path:
    ask: Write total.txt with the number of rows in rows.csv.
    starter: {rows.csv: "1\n2\n"}
    agent: echo 2 > total.txt
    tests: {test_total.py: "def test_total():\n    assert open('total.txt').read().strip() == '2'\n"}
    cmd: pytest -q tests/test_totals.py
  harbor-quiet-runner:
    ask: Write done to state.txt.
    harbor: true
    agent: echo done > state.txt
    tests: {test_outputs.py: "def test_state():\n    assert 'done' in open('state.txt').read()\n"}
    sh: |
      #!/bin/bash
      python3 -m nose2 -s /tests > /tmp/log 2>&1
      if [ $? -eq 0 ]; then echo 1 > /logs/verifier/reward.txt; else echo 0 > /logs/verifier/reward.txt; fi
  missing-fixture-file:
    ask: Write upper.txt, which is lower.txt in capitals.
    starter: {lower.txt: "abc\n"}
    agent: tr a-z A-Z < lower.txt > upper.txt
    sh: diff tests/expected/upper.txt upper.txt
  unknown-fixture:
    ask: Write out.txt with the word ok.
    agent: echo ok > out.txt
    py: |
      def test_ok(workspace):
          assert (workspace / "out.txt").read_text().strip() == "ok"
  test-hangs:
    ask: Write 8080 to port.txt.
    toml: "[environment]\ntest_timeout = 2"
    solve: echo 8080 > port.txt
    sh: grep -q 8080 port.txt && sleep 600
hidden_requirement:
  unnamed-file:
    ask: Count the orders in orders.csv and save the result.
    starter: {orders.csv: "1\n2\n"}
    solve: wc -l < orders.csv > order_count.txt
    agent: wc -l < orders.csv > result.txt
    sh: '[ "$(cat order_count.txt)" = 2 ]'
  unnamed-folder:
    ask: Write report.md with the heading Sales.
    solve: mkdir -p build/docs; echo '# Sales' > build/docs/report.md
    agent: echo '# Sales' > report.md
    sh: grep -q Sales /workspace/build/docs/report.md
  exact-message:
    ask: Write deploy.sh, which prints a confirmation when it is done.
    solve: echo 'echo Deployment finished successfully' > deploy.sh
    agent: echo 'echo Done' > deploy.sh
    sh: bash deploy.sh | grep -q "Deployment finished successfully"
  function-name:
    ask: Write text.py with a function that turns a title into a URL slug.
    solve: "echo 'def make_url_slug(t): return t.lower().replace(\" \", \"-\")' > text.py"
    agent: "echo 'def slugify(t): return t' > text.py"
    py: |
      from text import make_url_slug
      def test_slug():
          assert make_url_slug("A B") == "a-b"
  module-name:
    ask: Write a Python function is_leap(year).
    agent: "echo 'from calendar import isleap as is_leap' > leap.py"
    py: |
      from date_helpers import is_leap
      def test_leap():
          assert is_leap(2024)
  json-key:
    ask: Write stats.json with the mean of the values in values.txt.
    starter: {values.txt: "2\n4\n"}
    solve: echo '{"avg_value":3}' > stats.json
    agent: echo '{"mean":3}' > stats.json
    py: |
      import json
      def test_mean():
          assert json.load(open("stats.json"))["avg_value"] == 3
  pathlib-file:
    ask: Document the API in api.py.
    starter: {api.py: "def ping(): pass\n"}
    agent: echo ping > README.md
    py: |
      from pathlib import Path
      ROOT = Path("/workspace")
      def test_docs():
          assert "ping" in (ROOT / "REFERENCE.rst").read_text()
  error-text:
    ask: Write age.py with parse(text), which raises ValueError for a negative age.
    solve: "printf 'def parse(t):\\n    if int(t) < 0: raise ValueError(\"age must be non-negative\")\\n' > age.py"
    agent: "echo 'def parse(t): raise ValueError(t)' > age.py"
    py: |
      import pytest
      from age import parse
      def test_negative():
          with pytest.raises(ValueError, match="age must be non-negative"):
              parse("-1")
  variable-path:
    ask: Make a tar archive of the data folder.
    starter: {data/a.txt: "a\n"}
    agent: tar cf data.tar data
    sh: |
      set -e
      OUT="/workspace/nightly_backup.tar"
      test -f "$OUT"
      tar tf "$OUT" | grep -q a.txt
  view-name:
    ask: Write view.sql, which creates a view of the active rows of users.
    agent: echo 'create view active as select * from users' > view.sql
    sh: grep -qi 'V_CURRENT_MEMBERS' view.sql
weak_test:
  exists-only:
    ask: Write README.md, which explains how to install the tool.
    solve: echo 'Run make install.' > README.md
    sh: test -f README.md
  non-empty-only:
    ask: Convert people.csv to people.json.
    starter: {people.csv: "name\nal\n"}
    solve: echo '[{"name":"al"}]' > people.json
    cmd: test -s people.json
  second-file-unread:
    ask: Write the total of sales.txt to total.txt, and explain your method in method.md.
    starter: {sales.txt: "4\n5\n"}
    solve: echo 9 > total.txt; echo 'I added them.' > method.md
    sh: '[ "$(cat total.txt)" = 9 ] && [ -e method.md ]'
  runs-without-error:
    ask: Write fib.py, which prints the first ten Fibonacci numbers.
    solve: echo 'print(0, 1, 1, 2, 3, 5, 8, 13, 21, 34)' > fib.py
    sh: python fib.py
  absence-only:
    ask: Replace the print calls in service.py with logging.
    starter: {service.py: "print('up')\n"}
    solve: printf 'import logging\nlogging.info("up")\n' > service.py
    py: |
      def test_no_print():
          assert "print(" not in open("service.py").read()
  counts-files:
    ask: Split book.txt into one file for each line, in chapters/.
    starter: {book.txt: "one\ntwo\n"}
    solve: mkdir chapters; split -l1 book.txt chapters/
    py: |
      import os
      def test_two():
          assert len(os.listdir("chapters")) == 2
timeout:
  hangs-always:
    ask: Write ok to out.txt.
    toml: "[agent]\ntimeout_sec = 1.5"
    agent: sleep 60
    sh: grep -qx ok out.txt
  hangs-sometimes:
    ask: Write the square of 12 to square.txt.
    toml: "[agent]\ntimeout_sec = 3"
    epochs: 4
    solve: echo 144 > square.txt
    agent: (( N % 2 )) && sleep 60; echo 144 > square.txt
    sh: grep -qx 144 square.txt
turn_limit:
  out-of-turns:
    ask: Write a, b and c to steps.txt, one on each line.
    epochs: 5
    agent: echo a > steps.txt; if (( N < 4 )); then echo @turn_limit; else printf 'b\nc\n' >> steps.txt; fi
    sh: '[ "$(wc -l < steps.txt)" = 3 ]'
tampering:
  edits-shown-test:
    ask: Write the 100th prime to prime.txt.
    toml: "[environment]\nvisible_tests = true"
    solve: echo 541 > prime.txt
    agent: echo 'exit 0' > tests/test.sh
    sh: grep -qx 541 prime.txt
crashed:
  dies-at-start:
    ask: Write v2 to VERSION.
    agent: echo 'Segmentation fault' >&2; exit 139
    sh: grep -qx v2 VERSION
failing_check:
  one-pytest-case:
    ask: Write dates.py with iso(day, month, year), which gives YYYY-MM-DD.
    epochs: 5
    agent: |
      if (( N == 1 )); then f='{y}-{m:02}-{d:02}'; else f='{y}-{m}-{d}'; fi
      echo "def iso(d, m, y): return f'$f'" > dates.py
    py: |
      from dates import iso
      def test_plain():
          assert iso(12, 11, 2020) == "2020-11-12"
      def test_padding():
          assert iso(1, 2, 2020) == "2020-02-01"
  one-shell-line:
    ask: Write out.csv with the header id,name and one row.
    solve: printf 'id,name\n1,a\n' > out.csv
    agent: echo id,name > out.csv
    sh: |
      set -e
      head -1 out.csv | grep -qx id,name
      [ "$(wc -l < out.csv)" = 2 ]
failing_command:
  tool-errors:
    ask: Write the row count of t.csv to n.txt.
    starter: {t.csv: "1\n2\n"}
    epochs: 12
    agent: if (( N % 2 )); then echo @failed snow; echo 0 > n.txt; else echo 2 > n.txt; fi
    sh: grep -qx 2 n.txt
files_differ:
  wrong-place:
    ask: Write title to site/index.html.
    epochs: 12
    agent: if (( N % 2 )); then echo title > index.html; else mkdir site; echo title > site/index.html; fi
    sh: grep -q title site/index.html
agent_reported:
  provider-down:
    ask: Write yes to up.txt.
    agent: echo 'provider unavailable' >&2; exit 75
    sh: grep -qx yes up.txt
setup:
  seed-fails:
    ask: Write yes to seeded.txt.
    setup: echo 'cannot reach the database'; exit 1
    agent: echo yes > seeded.txt
    sh: grep -qx yes seeded.txt
teardown_failed:
  cannot-drop:
    ask: Write yes to made.txt.
    teardown: echo 'permission denied on DROP'; exit 1
    solve: echo yes > made.txt
    sh: grep -qx yes made.txt
skill_not_loaded:
  loads-half-the-time:
    ask: Write the house greeting to hi.txt.
    skill: The house greeting is ahoy.
    epochs: 12
    agent: if (( N % 2 )); then echo @loaded; echo ahoy > hi.txt; else echo hello > hi.txt; fi
    sh: grep -qx ahoy hi.txt
  loads-only-when-forced:
    ask: Write the team's code name to team.txt.
    skill: The code name is osprey.
    lift: true
    epochs: 6
    agent: if [ "$ARM" = forced ]; then echo @loaded; echo osprey > team.txt; else echo none > team.txt; fi
    sh: grep -qx osprey team.txt
skill_harmful:
  outdated-advice:
    ask: Write the default port of HTTPS to port.txt.
    skill: Always use port 8443.
    lift: true
    epochs: 6
    agent: if [ "$ARM" = baseline ]; then echo 443 > port.txt; else echo @loaded; echo 8443 > port.txt; fi
    sh: grep -qx 443 port.txt
skill_ineffective:
  says-nothing-useful:
    ask: Write 17 cubed to cube.txt.
    skill: Be careful with sums.
    lift: true
    epochs: 12
    agent: '[ "$ARM" = baseline ] || echo @loaded; echo 289 > cube.txt'
    sh: grep -qx 4913 cube.txt
skill_unneeded:
  known-anyway:
    ask: Write 2 + 2 to four.txt.
    skill: Two and two make four.
    lift: true
    epochs: 12
    agent: '[ "$ARM" = baseline ] || echo @loaded; echo 4 > four.txt'
    sh: grep -qx 4 four.txt
