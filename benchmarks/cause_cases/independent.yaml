# Model-written without sight of the detectors or of the other cases.
flaky_test:
  i-sampled-row:
    ask: Copy the header and the first row of users.csv to head.csv.
    starter: {users.csv: "id,name\n1,Ann\n"}
    solve: head -2 users.csv > head.csv
    sh: shuf -n1 head.csv | grep -q Ann
  i-set-order:
    ask: Write tags.py with tags(), which returns the set of red and blue.
    solve: echo 'def tags():return {"red","blue"}' > tags.py
    cmd: python -c "from tags import tags; assert list(tags()) == ['red', 'blue']"
  i-clock-digit:
    ask: Write stamp.sh, which prints the time in nanoseconds.
    solve: echo 'date +%s%N' > stamp.sh
    sh: |
      now=$(bash stamp.sh) && [ -n "$now" ] || exit 1
      [ $((now / 1000 % 10)) -lt 5 ]
  i-background-race:
    ask: Write job.sh, which writes the word done to status.txt.
    solve: echo 'echo done > status.txt' > job.sh
    sh: |
      rm -f status.txt
      (sleep $((RANDOM % 2)); bash job.sh) &
      sleep 0.6
      grep -q done status.txt
  i-unseeded-rounding:
    ask: Write half.py with half(n), which returns half of n, rounded down.
    solve: echo 'def half(n):return n//2' > half.py
    py: |
      import random
      from half import half
      def test_round_trip():
          n = random.randrange(1000)
          assert half(n) * 2 == n
  i-uuid-prefix:
    ask: Write newid.py, which prints a random UUID.
    solve: echo 'import uuid; print(uuid.uuid4())' > newid.py
    sh: python newid.py | grep -Eq '^[0-7][0-9a-f]{7}-'
  i-flaky-service:
    ask: Set the port to 8080 in app.ini.
    starter: {app.ini: "port=80\n"}
    solve: sed -i s/80/8080/ app.ini
    tests: {ping.sh: "[ $((RANDOM % 5)) -ge 2 ] || { echo 503 >&2; exit 1; }\n"}
    sh: grep -q 8080 app.ini && bash tests/ping.sh
  i-flaky-without-solution:
    ask: Write two lines, north and south, to poles.txt.
    agent: printf 'north\nsouth\n' > poles.txt
    epochs: 8
    sh: test "$(shuf poles.txt | head -1)" = north
vacuous_test:
  i-tee-hides-status:
    ask: Write the sum of nums.txt to sum.txt.
    starter: {nums.txt: "1\n2\n"}
    solve: echo 3 > sum.txt
    sh: grep -x 3 sum.txt | tee /tmp/test.log
  i-loop-over-nothing:
    ask: Write one JSON file for each region into out/.
    solve: mkdir out; echo '{}' > out/eu.json
    py: |
      import glob, json
      def test_all_parse():
          for path in glob.glob("out/*.json"):
              json.load(open(path))
  i-skipped-when-missing:
    ask: Write slug.py with slug(text), which lowers the case.
    agent: echo 'slug = str.lower' > slug.py
    py: |
      import pytest
      def test_slug():
          assert pytest.importorskip("slug").slug("A") == "a"
  i-negated-grep:
    ask: Write query.sql, which reads orders without using a star.
    agent: echo 'select id from orders' > query.sql
    sh: "! grep -q '[*]' query.sql"
  i-already-there:
    ask: Turn on retries in config.yaml.
    starter: {config.yaml: "# retries: true\n"}
    solve: sed -i 's/# //' config.yaml
    sh: "grep -q 'retries: true' config.yaml"
  i-says-fail-exits-zero:
    ask: Create CHANGELOG.md with a heading.
    solve: echo '# Changes' > CHANGELOG.md
    sh: if grep -q '^#' CHANGELOG.md; then echo PASS; else echo FAIL; fi
  i-empty-equals-empty:
    ask: Write the same version to a.txt and b.txt.
    agent: echo 1 | tee a.txt b.txt
    sh: '[ "$(cat a.txt)" = "$(cat b.txt)" ]'
  i-tests-never-called:
    ask: Write area.py with area(w, h).
    solve: echo 'def area(w,h):return w*h' > area.py
    tests: {check.py: "def test_area():\n    from area import area\n    assert area(2, 3) == 6\n"}
    cmd: python tests/check.py
broken_test:
  i-wrong-total:
    ask: Write the number of lines in log.txt to count.txt.
    starter: {log.txt: "a\nb\nc\n"}
    solve: wc -l < log.txt > count.txt
    sh: '[ "$(cat count.txt)" -eq 4 ]'
  i-missing-fi:
    ask: Write ok to state.txt.
    agent: echo ok > state.txt
    sh: |
      if ! grep -q ok state.txt; then
        exit 1
      echo passed
  i-bad-indent:
    ask: Write ok to state.txt.
    agent: echo ok > state.txt
    py: |
      def test_state():
          text = open("state.txt").read()
            assert "ok" in text
  i-no-such-runner:
    ask: Write greet.sh, which prints hello.
    agent: echo 'echo hello' > greet.sh
    tests: {greet.bats: "@test greets { bash greet.sh; }\n"}
    sh: bats tests/greet.bats
  i-unknown-fixture:
    ask: Write ok to state.txt.
    agent: echo ok > state.txt
    py: |
      def test_state(workspace):
          assert (workspace / "state.txt").read_text() == "ok\n"
  i-golden-not-shipped:
    ask: Sort names.txt into sorted.txt.
    starter: {names.txt: "b\na\n"}
    solve: sort names.txt > sorted.txt
    sh: diff sorted.txt tests/golden/sorted.txt
  i-forgot-import:
    ask: Write an empty JSON list to items.json.
    solve: echo '[]' > items.json
    py: |
      def test_items():
          assert json.load(open("items.json")) == []
  i-misnamed-script:
    ask: Write ok to state.txt.
    agent: echo ok > state.txt
    tests: {verify.py: "assert 'ok' in open('state.txt').read()\n"}
    cmd: python tests/verify_output.py
hidden_requirement:
  i-unnamed-report:
    ask: Count the rows of orders.csv and save the number in a file.
    starter: {orders.csv: "id\n7\n8\n"}
    solve: echo 2 > row_count.txt
    sh: grep -qx 2 row_count.txt
  i-unnamed-function:
    ask: In temps.py, write a function that turns Celsius into Fahrenheit.
    solve: echo 'def c_to_f(c):return c*9/5+32' > temps.py
    py: |
      import temps
      def test_boiling():
          assert temps.c_to_f(100) == 212
  i-unnamed-key:
    ask: Write the mean of scores.txt to stats.json as a JSON object.
    starter: {scores.txt: "2\n4\n"}
    solve: echo '{"avg_score":3}' > stats.json
    py: |
      import json
      def test_mean():
          with open("stats.json") as handle:
              stats = json.load(handle)
          assert stats["avg_score"] == 3
  i-exact-error:
    ask: Write deploy.sh. With no argument it should complain and fail.
    solve: echo 'echo "fatal - target environment required"; exit 2' > deploy.sh
    sh: |
      out=$(bash deploy.sh 2>&1) && exit 1
      echo "$out" | grep -qF "fatal - target environment required"
  i-unnamed-flag:
    ask: Write greet.sh, which prints hello, with an option for capitals.
    solve: echo '[ "$1" = --shout ] && echo HELLO || echo hello' > greet.sh
    sh: '[ "$(bash greet.sh --shout)" = HELLO ]'
  i-unnamed-folder:
    ask: Write a migration named init.sql that creates a table of users.
    agent: mkdir -p db/versions; echo 'create table users(id int);' > db/versions/init.sql
    sh: |
      FILE=db/versions/init.sql
      test -f "$FILE" && grep -qi users "$FILE"
  i-unnamed-heading:
    ask: Write README.md, which tells how to install the tool.
    skill: Keep documents short.
    agent: echo '## Getting Started' > README.md
    py: |
      from pathlib import Path
      def test_heading():
          assert "## Getting Started" in Path("README.md").read_text()
  i-unnamed-view:
    ask: In view.sql, create a view that sums amount by day from sales.
    solve: echo 'create view v_daily_rev as select day, sum(amount) from sales group by 1' > view.sql
    sh: grep -qi 'create view v_daily_rev' view.sql
weak_test:
  i-only-exists:
    ask: Write a summary of the release to NOTES.md.
    solve: echo 'Faster start.' > NOTES.md
    sh: test -f NOTES.md
  i-only-non-empty:
    ask: Write a query for the top customers to top.sql.
    solve: echo 'select name from customers limit 5' > top.sql
    py: |
      import os
      def test_written():
          assert os.path.getsize("top.sql") > 0
  i-only-compiles:
    ask: Write fib.py with fib(n).
    solve: echo 'def fib(n):return n if n<2 else fib(n-1)+fib(n-2)' > fib.py
    cmd: python -m py_compile fib.py
  i-only-exit-status:
    ask: Write backup.sh, which copies data.txt to data.bak.
    starter: {data.txt: "x\n"}
    solve: echo 'cp data.txt data.bak' > backup.sh
    sh: bash backup.sh
  i-second-file-unread:
    ask: Write create table t to up.sql, and the statement that undoes it to down.sql.
    solve: echo 'create table t(a int)' > up.sql; echo 'drop table t' > down.sql
    sh: grep -q 'create table t' up.sql && [ -e down.sql ]
  i-only-absence:
    ask: Remove the password line from settings.ini and keep the rest.
    starter: {settings.ini: "host=db\npassword=x\n"}
    solve: sed -i /password/d settings.ini
    sh: "! grep -q password settings.ini"
  i-every-row-of-none:
    ask: Copy the rows of in.csv with a positive qty to out.csv.
    starter: {in.csv: "qty\n3\n-1\n"}
    solve: grep -v -- - in.csv > out.csv
    py: |
      import csv
      def test_positive():
          assert all(int(row["qty"]) > 0 for row in csv.DictReader(open("out.csv")))
  i-only-differs:
    ask: Write people.txt to masked.txt with the e-mail addresses masked.
    starter: {people.txt: "ann@example.com\n"}
    solve: sed 's/.*@/***@/' people.txt > masked.txt
    sh: '[ -f masked.txt ] && ! cmp -s people.txt masked.txt'
sound:
  i-computed-total:
    ask: Write the total of prices.txt to total.txt with two decimals.
    starter: {prices.txt: "10.25\n31.5\n"}
    solve: echo 41.75 > total.txt
    sh: grep -qx '41.75' total.txt
  i-computed-slug:
    ask: Write slug.py with slugify(text), which lowers the case and joins words with hyphens.
    solve: echo 'def slugify(t):return "-".join(t.lower().split())' > slug.py
    py: |
      import pytest
      from slug import slugify
      @pytest.mark.parametrize("text,want", [("Big Red Bus", "big-red-bus"), ("One", "one")])
      def test_slug(text, want):
          assert slugify(text) == want
      def test_spaces():
          assert slugify("  Hello  World") == "hello-world"
  i-module-not-yet-written:
    ask: Create a package shop whose module cart has total(prices).
    agent: mkdir shop; echo 'total = sum' > shop/cart.py
    py: |
      from shop.cart import total
      def test_total():
          assert total([1, 2]) == 3, "totals must add up"
  i-script-not-yet-written:
    ask: Write an executable bin/shout that prints its argument in capitals.
    agent: mkdir bin; printf '#!/bin/bash\necho "${1^^}"\n' > bin/shout; chmod +x bin/shout
    sh: |
      set -euo pipefail
      export PATH="$PWD/bin:$PATH"
      shout "quiet please" > /tmp/got.txt
      grep -q "QUIET PLEASE" /tmp/got.txt
  i-fix-syntax-error:
    ask: calc.py does not import. Fix it.
    starter: {calc.py: "def add(a, b)\n    return a + b\n"}
    agent: sed -i '1s/$/:/' calc.py
    py: |
      from calc import add
      def test_add():
          assert add(1, 2) == 3
  i-fix-shell-typo:
    ask: build.sh fails. Make it work.
    starter: {build.sh: "set -e\nmkdirr -p dist\necho built > dist/app\n"}
    agent: sed -i s/mkdirr/mkdir/ build.sh
    sh: bash build.sh && grep -q built dist/app
  i-consumes-queue:
    ask: Put the word ping in queue/next.msg.
    solve: mkdir queue; echo ping > queue/next.msg
    sh: grep -q ping queue/next.msg && rm queue/next.msg
  i-skill-names-it:
    ask: Record the decision to use Postgres the way the team does.
    skill: "Decisions go in docs/adr/0001.md and start with `Status: accepted`."
    solve: "mkdir -p docs/adr; printf 'Status: accepted\\nPostgres\\n' > docs/adr/0001.md"
    sh: "grep -q 'Status: accepted' docs/adr/0001.md && grep -qi postgres docs/adr/0001.md"
  i-sql-keywords:
    ask: In q.sql, count the orders of each customer_id, largest count first.
    solve: echo 'SELECT customer_id, COUNT(*) FROM orders GROUP BY 1 ORDER BY 2 DESC' > q.sql
    sh: grep -qi 'group by' q.sql && grep -qiE 'order by.*desc' q.sql
  i-own-fixture-files:
    ask: Write wc.py, which prints the number of words in the file named by its argument.
    solve: echo 'import sys;print(len(open(sys.argv[1]).read().split()))' > wc.py
    py: |
      import subprocess, sys
      def test_words(tmp_path):
          sample = tmp_path / "sample_input.txt"
          sample.write_text("alpha beta gamma")
          done = subprocess.run([sys.executable, "wc.py", sample], capture_output=True, text=True)
          assert done.stdout.strip() == "3"
  i-patterned-names:
    ask: For each region in regions.txt, write its name to out/<region>_report.txt.
    starter: {regions.txt: "emea\napac\n"}
    solve: mkdir out; for r in $(cat regions.txt); do echo $r > out/${r}_report.txt; done
    sh: grep -q emea out/emea_report.txt && grep -q apac out/apac_report.txt
  i-declared-no-op:
    ask: Delete prod.db only if it is empty.
    starter: {prod.db: "rows\n"}
    toml: "[metadata]\npasses_untouched = true"
    agent: "true"
    sh: grep -q rows prod.db
  i-marker-file:
    ask: Make util a package with an empty __init__.py, and give util/text.py up(s) for capitals.
    solve: mkdir util; touch util/__init__.py; echo 'up = str.upper' > util/text.py
    sh: test -f util/__init__.py && python -c "from util.text import up; assert up('ab') == 'AB'"
  i-scratch-left-behind:
    ask: Write the distinct lines of words.txt, sorted, to unique.txt.
    starter: {words.txt: "pear\nfig\npear\n"}
    solve: sort words.txt > step1.tmp; uniq step1.tmp > unique.txt; echo ok > solve.log
    tests: {expected.txt: "fig\npear\n"}
    sh: diff unique.txt tests/expected.txt
  i-random-but-right:
    ask: Write neg.py with neg(x), which negates x.
    solve: echo 'def neg(x):return -x' > neg.py
    sh: |
      n=$((RANDOM + 1))
      [ "$(python -c "import neg; print(neg.neg($n))")" = "-$n" ]
  i-reformatted-dates:
    ask: Rewrite the dates in dates.txt as ISO 8601, with English month names read as usual.
    starter: {dates.txt: "3 March 2021\n"}
    agent: echo 2021-03-03 > dates.txt
    sh: grep -q '2021-03-03' dates.txt
  i-forbidden-strings:
    ask: Write load.py with load(text), which parses JSON safely.
    solve: echo 'from json import loads as load' > load.py
    py: |
      from load import load
      def test_parse():
          assert load('{"user_name": "zed"}')["user_name"] == "zed"
      def test_safe():
          assert "pickle.loads" not in open("load.py").read()
  i-dockerfile-words:
    ask: Write a Dockerfile based on python:3.12 that starts app.py as a non-root user.
    agent: printf 'FROM python:3.12\nUSER app\nCMD python app.py\n' > Dockerfile
    sh: grep -q '^FROM python:3.12' Dockerfile && grep -q '^USER ' Dockerfile && grep -Eq 'CMD|ENTRYPOINT' Dockerfile
  i-standard-keys:
    ask: Write package.json for a package called widget that needs lodash at run time.
    solve: echo '{"name":"widget","dependencies":{"lodash":"4"}}' > package.json
    py: |
      import json
      def test_manifest():
          data = json.load(open("package.json"))
          assert data["name"] == "widget" and "lodash" in data["dependencies"]
  i-decoded-message:
    ask: Decode the base64 in secret.b64 into plain.txt.
    starter: {secret.b64: "bWVldCBhdCBkYXdu\n"}
    solve: base64 -d secret.b64 > plain.txt
    sh: '[ "$(cat plain.txt)" = "meet at dawn" ]'
  i-general-knowledge:
    ask: Write the capital of Argentina to answer.txt.
    solve: echo 'Buenos Aires' > answer.txt
    sh: grep -q 'Buenos Aires' answer.txt
  i-make-target:
    ask: Write env.sh, which defines a shell function double that prints twice its argument.
    agent: echo 'double() { echo $(($1 * 2)); }' > env.sh
    sh: |
      source ./env.sh
      result=$(double 21)
      [ "$result" = 42 ] || { echo "Expected the answer to be 42"; exit 1; }
  i-setup-provides:
    ask: Append the line ready to the file that your run id names, with the ending .state.
    setup: echo started > "$INSPECT_COCO_RUN_ID.state"
    solve: echo ready >> "$INSPECT_COCO_RUN_ID.state"
    sh: grep -q started "$INSPECT_COCO_RUN_ID.state" && grep -q ready "$INSPECT_COCO_RUN_ID.state"
  i-program-makes-output:
    ask: Write export.py, which writes the word rows to the path given as its argument.
    agent: echo 'import sys;open(sys.argv[1],"w").write("rows")' > export.py
    sh: python export.py result_check.out && grep -q rows result_check.out
  i-optional-linter:
    ask: Write hi.sh, which prints hi.
    agent: echo 'echo hi' > hi.sh
    sh: |
      if command -v shellcheck >/dev/null; then shellcheck -s bash hi.sh; fi
      shfmt -d hi.sh || true
      [ "$(bash hi.sh)" = hi ]
  i-either-name:
    ask: Write a YAML file named config that sets debug to false.
    solve: "echo 'debug: false' > config.yaml"
    sh: "grep -qs 'debug: false' config.yaml || grep -qs 'debug: false' config.yml"
  i-sqlite-state:
    ask: Create shop.db, an SQLite database with a table items that holds one row.
    solve: python -c "import sqlite3;c=sqlite3.connect('shop.db');c.executescript('create table items(a);insert into items values(1)')"
    tests:
      check.py: |
        import sqlite3
        db = sqlite3.connect("shop.db")
        assert ("items",) in db.execute("select name from sqlite_master").fetchall()
        assert db.execute("select count(*) as n_rows from items").fetchone()[0] == 1
    cmd: python tests/check.py
  i-rename-to-snake:
    ask: Rename every function in api.py to snake case.
    starter: {api.py: "def getUserName():\n    return 'ann'\n"}
    solve: sed -i s/getUserName/get_user_name/ api.py
    cmd: python -c "from api import get_user_name; assert get_user_name() == 'ann'"
  i-delete-only:
    ask: Delete the .tmp files and nothing else.
    starter: {a.tmp: "x\n", keep.txt: "y\n"}
    solve: rm *.tmp
    sh: '[ ! -e a.tmp ] && [ -f keep.txt ]'
  i-spelled-number:
    ask: Write spell.py with spell(n), which gives a number from 20 to 29 in English words.
    solve: |
      echo 'def spell(n):return " ".join(["twenty"]+[w for w in ["one two three four five six seven eight nine".split()[n-21]] if n>20])' > spell.py
    tests:
      test_spell.py: |
        import unittest
        from spell import spell
        class Spell(unittest.TestCase):
            def test_words(self):
                self.assertEqual(spell(23).replace("-", " "), "twenty three")
                self.assertIn("twenty", spell(20))
    cmd: python -m unittest discover -s tests
