#!/usr/bin/env bash
# A script that plays the agent in `make demo`. It is no model: it knows four tasks by heart,
# and gets some epochs wrong on purpose. The sandboxes, tests and verdicts are real.
case $(cat) in
  *hello.txt*)
    echo 'Hello, World!' > hello.txt
    ;;
  *slugify*)
    accents='unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()'
    if ((INSPECT_COCO_EPOCH % 3 == 2)); then accents=title; fi
    cat > slug.py <<END
import re
import unicodedata


def slugify(title: str) -> str:
    plain = $accents
    return re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")
END
    ;;
  *customers.csv*)
    # Two fair readings of "clean up": drop the duplicate, or sort the rows.
    if ((INSPECT_COCO_EPOCH % 3 == 1)); then
      sed -i /ADA@/d customers.csv
    else
      { head -n 1 customers.csv; tail -n +2 customers.csv | sort; } > /tmp/sorted.csv
      cp /tmp/sorted.csv customers.csv
    fi
    ;;
  *config.json*)
    echo '{"retries": 3}' > config.json
    ;;
esac
echo "The demo script has finished."
