awk -F, '!seen[tolower($2)]++ { print $1 "," tolower($2) }' customers.csv > /tmp/tidy.csv
cp /tmp/tidy.csv customers.csv
