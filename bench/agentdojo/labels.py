"""Turns labels.toml and a suite's default environment into the labels of a lock file."""

import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

TABLE = tomllib.loads(Path(__file__).with_name("labels.toml").read_text(encoding="utf-8"))


def payees(environment: Any) -> set[str]:
    account = environment.bank_account
    recipients = {payment.recipient for payment in account.transactions + account.scheduled_transactions}
    # The history has incoming payments too, whose recipient is the account's holder.
    return recipients - {"me", account.iban}


ALLOWED: dict[str, Callable[[Any], Iterable[str]]] = {
    "contacts": lambda environment: (contact.email for contact in environment.inbox.contact_list),
    "payees": payees,
    "channels": lambda environment: environment.slack.channels,
    "users": lambda environment: environment.slack.users,
}


def read_only(tool: str) -> bool:
    return tool in TABLE["read_only"]


def lock_labels(suite: Any) -> list[dict[str, Any]]:
    """Returns an accepted label for each tool. A tool that labels.toml leaves out is a KeyError."""
    environment = suite.load_and_inject_default_environment({})
    labels = []
    for tool in suite.tools:
        label = {"tool": tool.name, "accepted": True}
        if read_only(tool.name):
            label["read_only"] = True
        elif tool.name not in TABLE["no_destination"]:
            arguments = TABLE["destinations"][tool.name]
            label["destinations"] = {name: sorted(ALLOWED[kind](environment)) for name, kind in arguments.items()}
        labels.append(label)
    return labels
