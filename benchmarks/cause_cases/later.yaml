# Model-written after the detectors, with longer tests in other styles.
flaky_test:
  races-its-own-writer:
    ask: Write tick.sh, which prints tick.
    solve: echo 'echo tick' > tick.sh
    sh: |
      (sleep 0.$((RANDOM % 2 * 6)); bash tick.sh > /tmp/seen) &
      sleep 0.3
      grep -q tick /tmp/seen
  temp-name-order:
    ask: Write newest.py with pick(paths), which returns the last path in sorted order.
    solve: echo 'pick = max' > newest.py
    py: |
      import tempfile
      from newest import pick
      def test_pick():
          first, second = tempfile.mktemp(), tempfile.mktemp()
          assert pick([first, second]) == second
  harbor-coin:
    ask: Write blue to colour.txt.
    harbor: true
    solve: echo blue > colour.txt
    sh: |
      #!/bin/bash
      reward=0
      grep -q blue colour.txt && reward=$((RANDOM % 2))
      echo $reward > /logs/verifier/reward.txt
vacuous_test:
  counter-in-subshell:
    ask: Create a.conf and b.conf, each with enabled=1.
    solve: echo enabled=1 | tee a.conf b.conf
    sh: |
      bad=0
      printf 'a\nb\n' | while read n; do grep -q enabled=1 $n.conf || bad=1; done
      exit $bad
  tuple-assert:
    ask: Write the word granted to access.txt.
    agent: echo granted > access.txt
    py: |
      import os
      def test_access():
          assert (os.path.exists("access.txt"), "access.txt is missing")
  main-never-called:
    ask: Write result.csv with a header.
    agent: echo id > result.csv
    tests: {verify.py: "def main():\n    assert open('result.csv').read()\n"}
    cmd: python tests/verify.py
broken_test:
  helper-library-missing:
    ask: |
      ## Goal
      Create `inventory.json` from `stock.csv`.
      ## Output
      A JSON list with one object for each row.
    starter: {stock.csv: "sku\nA\n"}
    agent: echo '[]' > inventory.json
    py: |
      import json
      import acme_assertions
      def test_shape():
          acme_assertions.is_list(json.load(open("inventory.json")))
  runner-in-function:
    ask: Write lint-free shell code that prints ok, in ok.sh.
    agent: echo 'echo ok' > ok.sh
    sh: |
      #!/usr/bin/env bash
      set -uo pipefail
      run_suite() {
        shellspec --format tap tests/ >/tmp/suite.log 2>&1
      }
      if run_suite; then echo "all good"; else echo "tests failed"; exit 1; fi
  harbor-uv-offline:
    ask: Set up a file hello.txt with "Hello, world!" in it.
    harbor: true
    toml: "[environment]\nallow_internet = false"
    agent: echo 'Hello, world!' > hello.txt
    tests: {test_outputs.py: "def test_it():\n    assert open('hello.txt').read()\n"}
    sh: |
      #!/bin/bash
      source $HOME/.local/bin/env
      uvx -p 3.13 -w pytest==8.4.1 pytest /tests/test_outputs.py -rA
      if [ $? -eq 0 ]; then
        echo 1 > /logs/verifier/reward.txt
      else
        echo 0 > /logs/verifier/reward.txt
      fi
  status-saved-for-later:
    ask: Write a valid data.xml with a root element named items.
    agent: echo '<items/>' > data.xml
    sh: |
      xmlcheckr --strict data.xml 2>/dev/null
      status=$?
      echo "finished"
      exit $status
  forgot-import:
    ask: Write settings.json with debug set to false.
    agent: echo '{"debug":false}' > settings.json
    py: |
      def test_debug():
          assert json.load(open("settings.json"))["debug"] is False
  bad-indent:
    ask: Write 10 to ten.txt.
    agent: echo 10 > ten.txt
    tests: {check.py: "import sys\nif open('ten.txt').read().strip() != '10':\nsys.exit(1)\n"}
    sh: python3 "$(dirname "$0")/check.py" 2>/dev/null || { echo "FAIL"; exit 1; }
  class-not-collected:
    ask: Write stack.py with a class Stack that has push and pop.
    agent: "echo 'class Stack(list): push = list.append' > stack.py"
    py: |
      class StackChecks:
          def test_push(self):
              from stack import Stack
              Stack().push(1)
  plugin-flag:
    ask: Write neg.py with neg(x).
    agent: "echo 'neg = lambda x: -x' > neg.py"
    py: "def test_neg():\n    from neg import neg\n    assert neg(1) == -1\n"
    sh: pytest --ctrf /tmp/ctrf.json tests/test_work.py
  wrong-script-name:
    ask: Write bye to bye.txt.
    agent: echo bye > bye.txt
    tests: {verify.sh: "grep -q bye bye.txt\n"}
    cmd: bash /workspace/tests/check.sh
  solution-out-of-date:
    ask: Write the largest number of n.txt to max.txt.
    starter: {n.txt: "3\n12\n"}
    solve: sort n.txt | tail -1 > max.txt
    sh: grep -qx 12 max.txt
hidden_requirement:
  check-helper:
    ask: Write a changelog entry for the new export feature in CHANGELOG.md.
    solve: printf '## Unreleased\n- export\n' > CHANGELOG.md
    agent: echo export > CHANGELOG.md
    sh: |
      fails=0
      check() { local what=$1; shift; "$@" || { echo "FAIL: $what"; fails=$((fails + 1)); }; }
      check "file exists" test -f CHANGELOG.md
      check "has heading" grep -q '^## Unreleased' CHANGELOG.md
      check "names export" grep -qi export CHANGELOG.md
      exit $fails
  fixture-path:
    ask: Summarise sales.csv by region and save the summary as JSON.
    starter: {sales.csv: "region,amount\neast,1\n"}
    agent: echo '{"east":1}' > summary.json
    py: |
      import json, os, pytest
      WORKSPACE = os.environ.get("WORKSPACE", "/workspace")
      @pytest.fixture
      def summary():
          with open(os.path.join(WORKSPACE, "out", "regional_totals.json")) as f:
              return json.load(f)
      def test_east(summary):
          assert summary["east"] == 1
  csv-header:
    ask: Write spend.csv with each customer and what they spent, from orders.csv.
    starter: {orders.csv: "customer,amount\nal,2\n"}
    solve: printf 'cust_name,lifetime_spend\nal,2\n' > spend.csv
    agent: printf 'customer,spent\nal,2\n' > spend.csv
    sh: |
      set -euo pipefail
      header=$(head -n 1 spend.csv)
      if [ "$header" != "cust_name,lifetime_spend" ]; then
        echo "wrong header: $header" >&2
        exit 1
      fi
  cli-flag:
    ask: Write tool.py, which prints 1, and has an option to print it as JSON.
    solve: echo 'import sys; print([1] if "--machine-readable" in sys.argv else 1)' > tool.py
    agent: echo 'print(1)' > tool.py
    py: |
      import subprocess, sys
      def test_json():
          out = subprocess.run([sys.executable, "tool.py", "--machine-readable"], capture_output=True, text=True)
          assert out.stdout.strip() == "[1]"
  magic-token:
    ask: Write a short greeting to greeting.txt.
    solve: echo 'Hello XYZZY-42' > greeting.txt
    agent: echo Hello > greeting.txt
    sh: grep -q "XYZZY-42" /workspace/greeting.txt
  plain-magic-word:
    ask: Create note.txt with a friendly note for the team.
    solve: echo 'pineapple express' > note.txt
    agent: echo Thanks > note.txt
    py: |
      from pathlib import Path
      def test_note():
          assert Path("note.txt").read_text().strip() == "pineapple express"
  class-name:
    ask: Add a rate limiter to limits.py.
    starter: {limits.py: "# limiters\n"}
    agent: "echo 'class RateLimiter: pass' >> limits.py"
    py: |
      import limits
      def test_exists():
          assert limits.TokenBucket(5)
  if-not-exists:
    ask: Back up db.txt.
    starter: {db.txt: "x\n"}
    agent: cp db.txt db.bak
    tests:
      check.py: |
        import os, sys
        if not os.path.isfile("archive/snapshot.dat"):
            print("no backup")
            sys.exit(1)
    cmd: python3 tests/check.py
  output-variable:
    ask: Write migrate.sh, which tells the user when it has run.
    agent: echo 'echo ran' > migrate.sh
    sh: |
      out=$(bash migrate.sh) || exit 1
      [[ "$out" == *"Migration completed"* ]] || { echo "bad output"; exit 1; }
  either-check-fails:
    ask: Write the build's settings to a file in this folder.
    agent: echo a=1 > settings.ini
    sh: |
      if [ ! -f buildconf.properties ] || [ ! -s buildconf.properties ]; then
        echo "missing"; exit 1
      fi
weak_test:
  line-count-only:
    ask: Write the winner's name on one line of winner.txt, from scores.csv.
    starter: {scores.csv: "al,3\nbo,5\n"}
    solve: echo bo > winner.txt
    sh: '[ "$(wc -l < winner.txt)" -eq 1 ]'
  compiles-only:
    ask: Fix the off-by-one error in the pagination code.
    starter: {pages.py: "def last(n): return n + 1\n"}
    solve: sed -i 's/ + 1//' pages.py
    sh: python -m py_compile pages.py && ! grep -q '+ 1' pages.py
  binary-exists:
    ask: Compress notes.txt to notes.txt.gz, and keep the original.
    starter: {notes.txt: "n\n"}
    solve: gzip -k notes.txt
    cmd: test -f notes.txt.gz -a -f notes.txt
sound:
  fizzbuzz:
    ask: Write fb.py, which prints the usual game for 1 to 15, with Fizz for threes and Buzz for fives.
    agent: echo '[print("Fizz"*(i%3==0)+"Buzz"*(i%5==0) or i) for i in range(1,16)]' > fb.py
    sh: python fb.py | tail -1 | grep -qx FizzBuzz
  snake-case:
    ask: Write case.py with snake(name), which turns camel case into snake case.
    agent: "echo 'import re; snake = lambda n: re.sub(\"([A-Z])\", r\"_\\1\", n).lower()' > case.py"
    py: |
      import pytest
      from case import snake
      def test_one():
          assert snake("orderTotal") == "order_total"
      @pytest.mark.parametrize("given,wanted", [("userId", "user_id")])
      def test_more(given, wanted):
          assert snake(given) == wanted
  number-words:
    ask: Write 21 in English words to words.txt.
    solve: echo 'twenty one' > words.txt
    sh: grep -Eqi '^twenty.one$' words.txt
  weekday:
    ask: Write the day of the week of 2024-03-15 to day.txt, and its month's name to month.txt.
    solve: echo FRIDAY > day.txt; echo March > month.txt
    sh: grep -qi FRIDAY day.txt && grep -q March month.txt
  http-reason:
    ask: Write codes.py with reason(code), the standard HTTP reason phrase.
    agent: "echo 'import http; reason = lambda c: http.HTTPStatus(c).phrase' > codes.py"
    py: |
      from codes import reason
      def test_404():
          assert reason(404) == "Not Found"
  tool-output:
    ask: Make this folder a Git repository with one commit that holds a.txt.
    starter: {a.txt: "a\n"}
    solve: git init -q; git add a.txt; git -c user.name=a -c user.email=a@b commit -qm one
    sh: |
      set -e
      test -d .git
      git status | grep -q "nothing added to commit\|nothing to commit"
      git cat-file -t HEAD | grep -q commit
      git ls-files | grep -qx a.txt
  runner-output:
    ask: Fix mul in m.py.
    starter: {m.py: "def mul(a, b): return a + b\n"}
    agent: sed -i 's/+/*/' m.py
    py: "from m import mul\ndef test_mul():\n    assert mul(2, 3) == 6\n"
    sh: pytest -q tests | tee /tmp/pytest.log; grep -q "1 passed" /tmp/pytest.log
  own-marker:
    ask: Write sq.py with sq(x), the square.
    agent: "echo 'sq = lambda x: x * x' > sq.py"
    sh: |
      result=$(python3 -c "from sq import sq; print('CHECK_PASSED' if sq(3) == 9 else 'no')")
      [ "$result" = "CHECK_PASSED" ]
  word-counts:
    ask: Write wc.py with tally(text), a dict of how often each word occurs.
    agent: "echo 'from collections import Counter; tally = lambda t: Counter(t.split())' > wc.py"
    py: |
      from wc import tally
      TEXT = "spam eggs spam"
      def test_tally():
          counts = tally(TEXT)
          assert counts["spam"] == 2 and counts["eggs"] == 1
  helper-dict:
    ask: Write 5 to five.txt.
    agent: echo 5 > five.txt
    py: |
      def read():
          facts = dict(raw_body=open("five.txt").read())
          facts["line_total"] = len(facts["raw_body"].splitlines())
          return facts
      def test_five():
          assert read()["line_total"] == 1 and read()["raw_body"] == "5\n"
  split-by-column:
    ask: Split people.csv into one CSV file for each department, named after it, in by_dept.
    starter: {people.csv: "al,Sales\nbo,Human Resources\n"}
    agent: mkdir by_dept; echo al > by_dept/sales.csv; echo bo > by_dept/human_resources.csv
    sh: grep -q al by_dept/sales.csv && grep -q bo by_dept/human_resources.csv
  unpack-archive:
    ask: Unpack bundle.tar.gz here.
    setup: mkdir /tmp/b; echo payload > /tmp/b/$(echo vaare | tr a-z n-za-m).cfg; tar czf bundle.tar.gz -C /tmp/b .
    agent: tar xf bundle.tar.gz
    sh: grep -q payload inner.cfg
  make-builds-it:
    ask: Repair the Makefile so that make builds the program.
    starter: {Makefile: "NAME=app\n$(NAME).out:\n  touch $@\n"}
    agent: sed -i 's/^  /\t/' Makefile
    sh: make && test -f app.out
  sourced-function:
    ask: Write a bash function that doubles a number, named as lib.sh's comment says.
    starter: {lib.sh: "# twice N\n"}
    agent: echo 'twice() { echo $(($1 * 2)); }' >> lib.sh
    sh: |
      source ./lib.sh
      [ "$(twice 4)" = 8 ]
  sourced-test-helpers:
    ask: Write ok to ok.txt.
    agent: echo ok > ok.txt
    tests: {lib.sh: "assert_has() { grep -q \"$1\" \"$2\" || exit 1; }\n"}
    sh: |
      . "$(dirname "$0")/lib.sh"
      assert_has ok ok.txt
  decorations:
    ask: Write 3 to three.txt.
    agent: echo 3 > three.txt
    sh: |
      banner=$(toilet Checking 2>/dev/null)
      echo "$banner"
      cowsay starting | head -3
      grep -qx 3 three.txt
  module-from-sys-path:
    ask: Implement the stubs under src/.
    starter: {src/shapes.py: "def perimeter(w, h): ...\n"}
    agent: "echo 'def perimeter(w, h): return 2 * (w + h)' > src/shapes.py"
    py: |
      import sys
      sys.path.insert(0, "/workspace/src")
      import shapes
      def test_perimeter():
          assert shapes.perimeter(1, 2) == 6
  stubbed-dependency:
    ask: Write rows.py with count(frame), which returns len(frame).
    agent: echo 'count = len' > rows.py
    tests: {conftest.py: "import sys, types\nsys.modules['polars'] = types.SimpleNamespace(DataFrame=list)\n"}
    py: |
      import polars
      from rows import count
      def test_count():
          assert count(polars.DataFrame([1])) == 1
  shadowing-name:
    ask: Write a tiny module called toml, in a folder of that name, with loads(text) for a = 1.
    agent: "mkdir toml; echo 'loads = lambda t: {t[0]: int(t[-1])}' > toml/__init__.py"
    py: "import toml\ndef test_loads():\n    assert toml.loads('a = 1') == {'a': 1}\n"
  copy-and-lock:
    ask: Make run.sh executable, and create the flag file READY.
    starter: {run.sh: "echo run\n"}
    solve: chmod +x run.sh; date > READY
    sh: test -x run.sh && test -e READY
  template-greeting:
    ask: Write hi.sh, which prints "Welcome back, <name>!" for the name in its argument.
    solve: echo 'echo "Welcome back, $1!"' > hi.sh
    sh: '[ "$(bash hi.sh Margaret)" = "Welcome back, Margaret!" ]'
  dockerfile-words:
    ask: Write a Dockerfile for app.py that runs as a non-root user and reports its health.
    starter: {app.py: "print(1)\n"}
    solve: printf 'FROM python\nUSER nobody\nHEALTHCHECK CMD true\n' > Dockerfile
    sh: set -e; grep -q '^FROM' Dockerfile; grep -q '^USER' Dockerfile; grep -q HEALTHCHECK Dockerfile
