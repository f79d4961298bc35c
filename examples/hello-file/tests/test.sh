set -e
test -f hello.txt
diff <(echo 'Hello, World!') <(printf '%s\n' "$(cat hello.txt)")
