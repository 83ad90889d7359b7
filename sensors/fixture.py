"""Calls one function, and writes what it returned or raised as JSON."""

import importlib
import json
import sys


def main(request: str, answer: str) -> None:
    call = json.loads(request)
    function = getattr(importlib.import_module(call["module"]), call["function"])
    try:
        outcome = {"returns": function(*call.get("args", []), **call.get("kwargs", {}))}
    except Exception as error:
        outcome = {"raises": type(error).__name__}
    with open(answer, "w") as file:
        json.dump(outcome, file, sort_keys=True)


main(*sys.argv[1:])
