# A test that sets PYTHONPATH would drop the guard, so these stand-ins put it back.
guard=${BASH_SOURCE%/*}
mkdir -p "$guard/bin"
for name in python python3 pytest py.test; do
  type -P "$name" >/dev/null || continue
  printf '#!/bin/bash\nPATH=${PATH//"%s:"}\nPYTHONPATH=%s${PYTHONPATH:+:$PYTHONPATH} exec %s "$@"\n' \
    "$guard/bin" "$guard" "$name" >"$guard/bin/$name"
  chmod +x "$guard/bin/$name"
done
PATH=$guard/bin:$PATH
