set -e
test "$(wc -l < customers.csv)" = 3
grep -qx 'Ada,ada@example.com' customers.csv
