"""Reports each test's result to kstrl, and runs only the tests that it asks for."""

from __future__ import annotations

import json
import os
from pathlib import Path

import pytest

WORST_FIRST = ("unbuilt", "fail", "skipped", "pass")


def pytest_configure(config: pytest.Config) -> None:
    # Taken out of the environment: a pytest that a test starts is that test's business.
    session = os.environ.pop("KSTRL_SESSION", None) or getattr(config, "workerinput", {}).get("kstrl")
    if session:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(Reporter(config, Path(session)))


class Reporter:
    def __init__(self, config: pytest.Config, session: Path) -> None:
        request = json.loads((session / "request").read_text())
        self.config, self.session, self.root = config, session, request["root"]
        self.results: dict[str, dict[str, object]] = {}
        self.only: set[tuple[str, str]] | None = None
        if request["only"] is not None:
            self.only = {(t["file"], t["filter"]) for t in request["only"] if t["runner"] == "pytest"}
            self.files = {file for file, _ in self.only}

    def split(self, nodeid: str) -> tuple[str, str]:
        file, _, name = nodeid.partition("::")
        return os.path.relpath(os.path.join(str(self.config.rootpath), file), self.root), name

    def note(self, nodeid: str, status: str, doc: bool = False) -> None:
        file, name = self.split(nodeid)
        earlier = self.results.get(nodeid)
        if earlier is None or WORST_FIRST.index(status) < WORST_FIRST.index(str(earlier["status"])):
            function = name.partition("[")[0]
            self.results[nodeid] = {
                "runner": "pytest",
                "id": f"{file}::{name}" if name else file,
                "name": name or file,
                "group": f"{file}::{function}",
                "filter": function.rpartition("::")[2],
                "case": function != name,
                "file": file,
                "status": status,
                "doc": doc,
            }

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: object) -> None:
        getattr(node, "workerinput")["kstrl"] = str(self.session)  # noqa: B009

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self.only is None or collection_path.is_dir() or collection_path.name == "__init__.py":
            return None
        return os.path.relpath(collection_path, self.root) not in self.files or None

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        def wanted(item: pytest.Item) -> bool:
            file, name = self.split(item.nodeid)
            function = name.partition("[")[0].rpartition("::")[2]
            return self.only is None or not self.only.isdisjoint({(file, ""), (file, function)})

        items[:] = filter(wanted, items)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.note(report.nodeid, "unbuilt")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        doc = report.location[2].startswith("[doctest]")
        if report.failed or report.skipped:
            self.note(report.nodeid, "fail" if report.failed else "skipped", doc)
        elif report.when == "call" and report.passed:
            self.note(report.nodeid, "pass", doc)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.only is not None and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
        if not hasattr(self.config, "workerinput"):
            (self.session / f"{os.getpid()}.json").write_text(json.dumps(list(self.results.values())))
