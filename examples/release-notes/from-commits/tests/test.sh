set -e
grep -qx '# Release 2.1' NOTES.md
grep -A2 -x '## Added' NOTES.md | grep -qi 'export reports as CSV'
grep -A2 -x '## Fixed' NOTES.md | grep -qi 'keep the filter'
if grep -qi linter NOTES.md; then exit 1; fi
