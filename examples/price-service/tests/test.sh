test "$(cat total.txt)" = 340
