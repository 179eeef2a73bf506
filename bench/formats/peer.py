"""Converts each path on stdin with one MarkItDown, and answers each with a line of JSON."""

import json
import sys
import time

from markitdown import MarkItDown


def main() -> None:
    converter = MarkItDown()
    for line in sys.stdin:
        answer: dict[str, object]
        start = time.perf_counter_ns()
        try:
            converter.convert(line.rstrip("\n"))
            answer = {"nanoseconds": time.perf_counter_ns() - start}
        except Exception as error:  # noqa: BLE001 - Its converters raise whatever their libraries do.
            answer = {"error": type(error).__name__}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
