python - > total.txt <<'END'
import json
from urllib.request import urlopen

prices = json.load(urlopen("http://prices:8000/prices.json"))
print(sum(prices[item] * count for item, count in json.load(open("basket.json")).items()))
END
