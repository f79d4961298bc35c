{
  printf '# Release 2.1\n\n## Added\n\n'
  sed -n 's/^feat:/-/p' commits.txt
  printf '\n## Fixed\n\n'
  sed -n 's/^fix:/-/p' commits.txt
} > NOTES.md
