set -eo pipefail
query="SELECT REGION, REVENUE FROM EVAL_$INSPECT_COCO_RUN_ID.REVENUE_BY_REGION"
snow sql --format json -q "$query" | python -c '
import json, sys
found = {row["REGION"]: int(row["REVENUE"]) for row in json.load(sys.stdin)}
assert found == {"EU": 15, "US": 7}, found'
