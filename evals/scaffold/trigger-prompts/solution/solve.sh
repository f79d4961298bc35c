#!/usr/bin/env bash
set -euo pipefail

python - <<'PYTHON'
import json

wanted = [
    "How much did we pay back to customers each month?",
    "Finance needs last quarter's refunds totalled from payments.csv",
    "Sum the negative amounts in this export by month",
    "Give me a monthly breakdown of returned payments",
    "Did refunds go up between March and April?",
    "Prepare the refund figures for the month-end close",
]
misses = [
    "Issue a refund for order 4412",
    "What is our refund policy for opened items?",
    "Draft an email that apologises for a late refund",
    "Total our new subscriptions by month",
    "Convert this payments export to Parquet",
    "Why did this card payment get declined?",
]
cases = [{"query": query, "should_trigger": query in wanted} for query in wanted + misses]
with open("evals/refund-report/triggers.json", "w") as file:
    json.dump(cases, file, indent=2)
PYTHON
