"""The replay command of the shop's agent: restore the run up to a step, and let it go on."""

import json
import sys

from agent import go_on

request = json.load(sys.stdin)
print(json.dumps(go_on(request["record"]["order"], request["messages"], request["seed"])))
