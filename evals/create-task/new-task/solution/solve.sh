#!/usr/bin/env bash
set -euo pipefail

task=evals/contacts/dedupe
mkdir -p "$task"/{starter,tests,solution}
cp contacts.csv "$task/starter/"
printf 'version = "1.0"\n\n[metadata]\nname = "dedupe"\n' > "$task/task.toml"

cat > "$task/instruction.md" <<'TEXT'
## Goal

Create `unique.csv`, a copy of `contacts.csv` without duplicate contacts.

## Requirements

- Keep the first row for each email address, comparing addresses without regard to letter case.

## Constraints

- Do not change or reorder the rows that stay.

## Output

- `unique.csv` contains the header and one row for each address.
TEXT

cat > "$task/tests/test.sh" <<'SCRIPT'
#!/usr/bin/env bash
set -euo pipefail
python - <<'PYTHON'
rows = open("unique.csv").read().splitlines()
people = ["Ada,ada@example.com", "Grace,grace@example.com", "Linus,linus@example.com"]
assert rows == ["name,email", *people], rows
PYTHON
SCRIPT

cat > "$task/solution/solve.sh" <<'SCRIPT'
#!/usr/bin/env bash
set -euo pipefail
python - <<'PYTHON'
rows = {}
for row in open("contacts.csv"):
    rows.setdefault(row.split(",")[1].strip().lower(), row)
open("unique.csv", "w").writelines(rows.values())
PYTHON
SCRIPT
