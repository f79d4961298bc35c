python -c 'import json; assert json.load(open("config.json"))["retires"] == 3'
