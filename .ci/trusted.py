#!/usr/bin/env python3
"""Lists the trusted base by job, and counts its lines. It fails if a linked package has no job."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# A pattern is a package, and with "/..." those below it too. The longest that matches wins. An "internal"
# in the middle of a path is passed over, so that hiding a package does not change its job.
JOBS = {
    "the policy, admission and the path of a call": "runtime runtime/policy/... runtime/outcome/...",
    "arguments, manifests and replies": "runtime/toolbox/... runtime/manifest/... runtime/convert/... runtime/paging/...",
    "files in and out": "runtime/roots/... runtime/outputs/... internal/credential/...",
    "MCP and its tokens": "runtime/server/... runtime/progress/...",
    "the network and secrets": "runtime/broker/...",
    "asking a person": "runtime/approval",
    "third-party servers": "runtime/thirdparty/... guest/watch/...",
    "the log, metrics and traces": "runtime/audit/... runtime/telemetry/...",
    "the Wasm tier": "wasm/... tools",
    "the container tiers": "escalate/oci/...",
    "the microVM tier": "escalate/microvm/... guest/agent/vm/handshake",
    "images and guest kernels": "escalate/image/... escalate/microvm/kernel/...",
    "talking to a sandbox": "guest/wire/... guest/channel/... guest/omitted/... escalate/lease/... escalate/fault/...",
    "keeping containers and VMs": "escalate/pool/... escalate/claim/... escalate/cgroup/... escalate/remedy/... escalate/guestbin",
    "the command line and settings": "cmd/cordon/... runtime/config/...",
    "building and installing tools": "cmd/cordon/kit/... guest",
    "helpers": "internal/...",
}

# The page's figures may be off by this share, or by this many lines, before --check fails.
MARGIN, SLACK = 0.1, 200
ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "threat-model.md"
TABLES = re.compile(r"(?<=<!-- trusted base -->\n).*?(?=<!-- end -->)", re.DOTALL)
FIGURE = re.compile(r"(?<=\| )[\d,]+(?= \|)")


@dataclass
class Package:
    module: str
    own: bool
    imports: list[str]
    lines: int


Build = dict[str, Package]


def load(checkout: Path, platform: str, *patterns: str) -> Build:
    """Returns what these programs link beside the standard library. Cordon's own paths are relative."""
    system, processor = platform.split("/")
    fields = "ImportPath,Dir,Module,Imports,GoFiles,SFiles"
    env = os.environ | {"GOOS": system, "GOARCH": processor, "CGO_ENABLED": "0"}
    text = subprocess.check_output(["go", "list", "-deps", f"-json={fields}", *patterns], cwd=checkout, env=env, text=True)
    listed = [p for p in json.loads("[" + text.replace("}\n{", "},{") + "]") if "Module" in p]
    prefix = next(p["Module"]["Path"] for p in listed if p["Module"].get("Main")) + "/"
    return {
        p["ImportPath"].removeprefix(prefix): Package(
            p["Module"]["Path"],
            p["Module"].get("Main", False),
            [path.removeprefix(prefix) for path in p.get("Imports", []) if "." in path.split("/")[0]],
            sum(Path(p["Dir"], file).read_bytes().count(b"\n") for file in p.get("GoFiles", []) + p.get("SFiles", [])),
        )
        for p in listed
    }


def without_bench(binary: Build) -> Build:
    """Returns what the binary would link if it had no `cordon bench`."""
    reached: Build = {}
    todo = ["cmd/cordon"]
    while todo:
        path = todo.pop()
        if path != "bench" and path not in reached:
            reached[path] = binary[path]
            todo += binary[path].imports
    return reached


def job_of(path: str) -> str | None:
    path = path.replace("/internal/", "/")
    matches = [
        (len(pattern), job)
        for job, patterns in JOBS.items()
        for pattern in patterns.split()
        if path == pattern or pattern.endswith("/...") and (path + "/").startswith(pattern.removesuffix("..."))
    ]
    return max(matches)[1] if matches else None


def own(build: Build, *others: Build) -> Build:
    """Returns Cordon's packages in a build, but for those in the others."""
    return {path: p for path, p in build.items() if p.own and not any(path in other for other in others)}


def lines(build: Build) -> int:
    return sum(p.lines for p in build.values())


def names(paths: Iterable[str]) -> str:
    return ", ".join(f"`{path}`" for path in sorted(set(paths)))


def tops(build: Build) -> str:
    """Names packages, leaving out those that lie below another of them."""
    return names(path for path in build if not any(path.startswith(other + "/") for other in build))


@dataclass
class Base:
    host: Build
    jobs: dict[str, Build]
    apart: dict[str, Build]


def survey(checkout: Path) -> Base:
    binary = load(checkout, "linux/amd64", "./cmd/cordon")
    host = without_bench(binary)
    if idle := sorted(path for path in own(host) if job_of(path) is None):
        sys.exit(f"cordon links {', '.join(idle)}, with no job: add each to JOBS in .ci/trusted.py")
    agent = load(checkout, "linux/amd64", "./escalate/internal/guestbin/cordon-guest")
    parsers = load(checkout, "wasip1/wasm", *(f"./tools/{main.parent.name}" for main in checkout.glob("tools/*/main.go")))
    return Base(
        host,
        {job: {path: p for path, p in own(host).items() if job_of(path) == job} for job in JOBS},
        {
            "only in `cordon bench`: itself, and the text parser and document writer, which it times with no sandbox": own(binary, host),
            "only in containers and VMs: the agent": own(agent, binary),
            "only in Wasm: the other parsers": own(parsers, binary),
        },
    )


def tables(base: Base) -> str:
    def figure(build: Build) -> str:
        return f"{round(lines(build), -2):,}"

    def libraries(build: Build) -> str:
        imported = (base.host[path] for p in build.values() for path in p.imports if path in base.host)
        return names(p.module.removeprefix("github.com/") for p in imported if not p.own)

    rows = ["| job | lines | packages | libraries that they import |", "|---|--:|---|---|"]
    rows += [f"| {job} | {figure(build)} | {tops(build)} | {libraries(build)} |" for job, build in base.jobs.items()]
    rows += [f"| **all of Cordon's** | {figure(own(base.host))} | | |", "", "| other code | lines |", "|---|--:|"]
    foreign = {path: p for path, p in base.host.items() if not p.own}
    rows += [f"| trusted: the linked packages of those libraries, and of theirs | {figure(foreign)} |"]
    rows += [f"| {place} | {figure(build)} |" for place, build in base.apart.items()]
    return "\n".join(rows) + "\n"


def listing(base: Base) -> str:
    def section(title: str, counts: dict[str, int]) -> str:
        return f"{sum(counts.values()):7}  {title}\n" + "".join(f"{n:14}  {name}\n" for name, n in sorted(counts.items()))

    def sections(groups: dict[str, Build]) -> str:
        return "".join(section(title, {path: p.lines for path, p in build.items()}) for title, build in groups.items())

    modules: dict[str, int] = {}
    for p in base.host.values():
        if not p.own:
            modules[p.module] = modules.get(p.module, 0) + p.lines
    others = section(f"{len(modules)} third-party modules", modules)
    return f"{sections(base.apart)}\n{others}\n{sections(base.jobs)}{lines(own(base.host)):7}  in all: Cordon's own trusted code\n"


def agree(page: str, fresh: str) -> bool:
    def figures(text: str) -> list[int]:
        return [int(figure.replace(",", "")) for figure in FIGURE.findall(text)]

    close = (abs(old - new) <= max(SLACK, MARGIN * new) for old, new in zip(figures(page), figures(fresh)))
    return FIGURE.sub("", page) == FIGURE.sub("", fresh) and all(close)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("checkout", nargs="?", type=Path, help="another checkout to count")
    choice.add_argument("--write", action="store_true", help="refresh the tables in docs/threat-model.md")
    choice.add_argument("--check", action="store_true", help="fail if those tables are out of date")
    args = parser.parse_args()
    base = survey(args.checkout or ROOT)
    if not args.write and not args.check:
        print(listing(base), end="")
        return
    page = PAGE.read_text()
    if not (old := TABLES.search(page)):
        sys.exit(f"{PAGE} lacks the comments that mark its tables")
    if args.write:
        PAGE.write_text(page[: old.start()] + tables(base) + page[old.end() :])
    elif not agree(old[0], tables(base)):
        sys.exit("the trusted base in docs/threat-model.md is out of date: run .ci/trusted.py --write")


if __name__ == "__main__":
    main()
