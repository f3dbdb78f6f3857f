"""The pytest plugin. Every project that has Crossframe installed loads it, so it imports the rest only on use."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .discovery import has_tests

if TYPE_CHECKING:
    from .fixture import Visual


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("crossframe", "visual regression tests")
    group.addoption(
        "--crossframe-update",
        choices=["changed", "missing", "all"],
        help="write baselines: those that fail or are missing, only the missing ones, or all",
    )
    group.addoption("--crossframe-report", metavar="FILE.html", type=html_file, help="write a page with the pictures")
    group.addoption("--crossframe-device", metavar="auto|cpu|N", default="auto", help="where pipeline files render")
    group.addoption(
        "--crossframe-all-routes", action="store_true", help="demand identical bytes from every route of the machine"
    )


def html_file(text: str) -> str:
    """A forgotten name must not turn the next argument, a test file, into the report."""
    if not text.lower().endswith((".html", ".htm")):
        raise ValueError(text)
    return text


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "visual: compares pictures with baselines (set by Crossframe)")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Summary(config), "crossframe-summary")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not has_tests(file_path):
        return None
    from .pytest_items import PipelineFile

    return PipelineFile.from_parent(parent, path=file_path)


def pytest_itemcollected(item: pytest.Item) -> None:
    if _uses_fixture(item):
        item.add_marker("visual")


@pytest.fixture
def visual(request: pytest.FixtureRequest) -> Iterator[Visual]:
    """`visual.check(picture)` compares an array, a tensor, a GL texture or an image file with its baseline.

    `visual.check_array(array)` compares any array as numbers.
    """
    from .fixture import Visual

    checks = Visual(request.node)
    yield checks
    checks.finish()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> Generator[None, object, object]:
    if item.config.getoption("crossframe_update") and _uses_fixture(item):
        from .fixture import rehearse

        rehearse(item)
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
    report = yield
    if call.when == "teardown" and item.get_closest_marker("visual"):
        from .pytest_items import take_findings

        report.crossframe = take_findings(item)  # pytest-xdist carries a report's attributes to the main process
    return report


def _uses_fixture(item: pytest.Item) -> bool:
    """Ours, not another project's fixture of the same name."""
    info = getattr(item, "_fixtureinfo", None)
    return any(found.func.__module__ == __name__ for found in (info.name2fixturedefs.get("visual", ()) if info else ()))


class _Summary:
    """Gathers the findings of all tests, in the main process."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._findings: list[dict[str, Any]] = []
        self._lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if findings := getattr(report, "crossframe", None):
            self._findings.append(findings)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        report = self._config.getoption("crossframe_report")
        if not self._findings and not report:
            return
        from ..errors import CrossframeError
        from .pytest_items import gather
        from .report import save, to_html
        from .results import UNTRIED

        run = gather(self._findings)
        for result in run.results:
            self._lines += [f"updated {result.title}"] * (result.status == "updated")
            self._lines += [f"warning {result.title}: {warning}" for warning in result.warnings]
        untried = (note for result in run.results for note in result.notes if note.startswith(UNTRIED))
        self._lines += [*dict.fromkeys(untried), *(f"unused  {path}" for path in run.unused)]
        if report:
            try:
                save(self._config.invocation_params.dir / report, to_html(run))
                self._lines.append(f"report: {report}")
            except CrossframeError as error:
                self._lines.append(str(error))
                session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("visual tests")
            terminalreporter.line("\n".join(self._lines))
