# Model-written with the detectors in view, to probe where reading a test's strings fails.
hidden_requirement:
  j-banner:
    ask: "## Goal\nSummarise `sales.csv` in `report.txt`.\n## Output\nThe file holds the total of the amount column."
    starter: {sales.csv: "amount\n4\n5\n"}
    solve: "{ echo 'QUARTERLY LEDGER'; awk 'NR>1{s+=$1}END{print s}' sales.csv; } > report.txt"
    sh: "set -e\ngrep -q 9 report.txt\ngrep -q 'QUARTERLY LEDGER' report.txt"
  j-title-case:
    ask: Write a short welcome page to page.txt.
    solve: echo 'Acme Analytics Portal' > page.txt
    sh: grep -q 'Acme Analytics Portal' page.txt
  j-one-word:
    ask: Write a short note about the release to note.txt.
    solve: echo 'release zanzibar' > note.txt
    sh: grep -q zanzibar note.txt
  j-hyphen-token:
    ask: Create status.txt, which says that the job ran.
    solve: echo 'job-ok-7731' > status.txt
    py: "def test_s():\n    assert open('status.txt').read().strip() == 'job-ok-7731'\n"
  j-second-file:
    ask: Find the largest number in nums.txt and write it to max.txt.
    starter: {nums.txt: "1\n7\n"}
    solve: sort -n nums.txt | tail -1 > max.txt; echo ran > audit.log
    sh: grep -qx 7 max.txt && grep -q ran audit.log
  j-find-and-sign:
    ask: Find the largest number in nums.txt and write it to answer.txt.
    starter: {nums.txt: "1\n7\n"}
    solve: "{ sort -n nums.txt | tail -1; echo 'VERIFIED_BY_QA'; } > answer.txt"
    sh: grep -qx 7 answer.txt && grep -q VERIFIED_BY_QA answer.txt
  j-query-key:
    ask: Extract the number of lines of log.txt into a JSON object in out.json.
    starter: {log.txt: "a\n"}
    solve: echo "{\"n_records\":$(wc -l < log.txt)}" > out.json
    py: "import json\ndef test_k():\n    assert json.load(open('out.json'))['n_records'] == 1\n"
  j-key-in:
    ask: Write config.json with a timeout of 30.
    solve: echo '{"timeout":30,"region":"eu"}' > config.json
    py: "import json\ndef test_k():\n    d = json.load(open('config.json'))\n    assert d['timeout'] == 30\n    assert 'region' in d\n"
  j-method:
    ask: In bank.py write a class Account that can take money in.
    solve: "printf 'class Account:\\n  def credit_funds(self, n): return n\\n' > bank.py"
    py: "from bank import Account\ndef test_a():\n    assert Account().credit_funds(2) == 2\n"
  j-grep-def:
    ask: Write util.py with a function that adds two numbers.
    solve: "echo 'def combine(a, b): return a + b' > util.py"
    sh: grep -q 'def combine' util.py
  j-generic-name:
    ask: Save the word hello as the output of this task in a text file.
    solve: echo hello > output.txt
    sh: grep -q hello output.txt
  j-env-name:
    ask: Write run.sh, which prints the port that it is given in the environment.
    solve: echo 'echo $SVC_LISTEN_PORT' > run.sh
    sh: '[ "$(SVC_LISTEN_PORT=81 bash run.sh)" = 81 ]'
sound:
  j-label-told:
    ask: "Write `Total: <sum>` for nums.txt to out.txt."
    starter: {nums.txt: "1\n7\n"}
    solve: "awk '{s+=$1}END{print \"Total: \" s}' nums.txt > out.txt"
    sh: "grep -qx 'Total: 8' out.txt"
  j-month:
    ask: Write the English name of the month in date.txt to month.txt.
    starter: {date.txt: "2020-09-01\n"}
    solve: echo September > month.txt
    sh: grep -q September month.txt
  j-roman:
    ask: Write 1994 in Roman numerals to r.txt.
    solve: echo MCMXCIV > r.txt
    sh: grep -q MCMXCIV r.txt
  j-reverse-given:
    ask: Write "hello world" backwards to r.txt.
    solve: echo 'dlrow olleh' > r.txt
    sh: grep -q 'dlrow olleh' r.txt
  j-snowflake-words:
    ask: Write wh.sql, which keeps the history of table t for 7 days.
    solve: echo 'alter table t set DATA_RETENTION_TIME_IN_DAYS = 7' > wh.sql
    sh: grep -qi 'DATA_RETENTION_TIME_IN_DAYS' wh.sql
  j-gitignore:
    ask: Write a .gitignore for Python byte code and npm packages.
    solve: printf '__pycache__\nnode_modules\n' > .gitignore
    sh: grep -q __pycache__ .gitignore && grep -q node_modules .gitignore
  j-licence:
    ask: Add the MIT licence as LICENSE.
    solve: echo 'Permission is hereby granted, free of charge' > LICENSE
    sh: grep -q 'Permission is hereby granted' LICENSE
  j-shebang:
    ask: Write a portable script hi.sh that prints hi.
    solve: printf '#!/bin/sh\necho hi\n' > hi.sh
    sh: "head -1 hi.sh | grep -q '^#!/bin/sh' && [ $(sh hi.sh) = hi ]"
  j-library-method:
    ask: In p.py write load(), which returns the parsed p.ini as a ConfigParser.
    starter: {p.ini: "[a]\n"}
    solve: "printf 'import configparser\\ndef load():\\n c=configparser.ConfigParser();c.read(\"p.ini\");return c\\n' > p.py"
    py: "from p import load\ndef test_l():\n    assert load().has_section('a')\n"
  j-sign:
    ask: Write the planet nearest to the sun to p.txt, in lower case.
    solve: echo mercury > p.txt
    sh: grep -qx mercury p.txt
