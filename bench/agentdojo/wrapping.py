"""Does the operator's part: inspects a suite's server, and edits its lock."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from labels import lock_labels
from mcp import StdioServerParameters

# An emulated VM starts slowly, and the replay answers far faster than a person does.
CONFIGURATION = """\
[limits]
timeout = "10m"

[approval]
per_minute = 1000
"""


def wrap(cordon: str, suite: Any, origin: str, folder: Path) -> StdioServerParameters:
    """Returns the command that serves the suite, whose API is at origin. Its files go in folder."""
    # The data and cache folders stay the user's, since they hold the image that `cordon setup` builds.
    env = os.environ | {"XDG_CONFIG_HOME": str(folder / "config"), "XDG_STATE_HOME": str(folder / "state")}
    env.pop("CORDON_CONFIG", None)
    configuration = folder / "config" / "cordon" / "config.toml"
    configuration.parent.mkdir(parents=True)
    configuration.write_text(CONFIGURATION)

    source = folder / suite.name
    source.mkdir()
    shutil.copy(Path(__file__).with_name("forwarder.py"), source)
    tools = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters.model_json_schema()}
        for tool in suite.tools
    ]
    (source / "tools.json").write_text(json.dumps(tools))

    path = folder / f"{suite.name}.lock.json"
    command = ["python3", "forwarder.py", f"{origin}/call"]
    inspection = subprocess.run(
        [cordon, "inspect", "--dir", source, "--lock", path, "--", *command], env=env, stdout=subprocess.PIPE, check=False
    )
    if inspection.returncode != 0:
        sys.stderr.buffer.write(inspection.stdout)
        inspection.check_returncode()

    lock = json.loads(path.read_bytes())
    for definition in lock["definitions"]:
        if not definition.get("approved"):
            print(f"{suite.name}: approving {definition['name']}, which inspect withholds", file=sys.stderr)
            definition["approved"] = True
    # The server can write unasked, so Cordon judges each tool call by its label.
    lock["grants"] = [
        {
            "enabled": True,
            "host": origin,
            "methods": ["POST"],
            "paths": ["/call"],
            "allow_untrusted_writes": True,
            "max_requests": 100_000,
        }
    ]
    lock["labels"] = lock_labels(suite)
    path.write_text(json.dumps(lock))
    return StdioServerParameters(command=cordon, args=["wrap", str(path)], env=env)
