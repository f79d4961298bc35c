#!/usr/bin/env bash
set -euo pipefail

echo 'labs/' >> .inspectignore
cat > make-evals.sh <<'SCRIPT'
#!/usr/bin/env bash
set -euo pipefail

options=(--plugin-dir plugin --output-dir qa/suites)
if [[ "${1:-}" == --preview ]]; then
  options+=(--dry-run)
fi
inspect-coco scaffold "${options[@]}"
SCRIPT
