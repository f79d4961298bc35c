echo '{"retries": 3}' > config.json
