#!/usr/bin/env bash
set -euo pipefail

cat > evals/billing/totals/tests/test.sh <<'SCRIPT'
#!/usr/bin/env bash
set -euo pipefail
python - <<'PYTHON'
import json

totals = json.load(open("totals.json"))
assert totals == {"east": 100, "west": 80}, totals
PYTHON
SCRIPT
