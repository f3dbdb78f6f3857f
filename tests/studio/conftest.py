import contextlib
import importlib.util
import os
import shutil

import pytest

from support import write

if not importlib.util.find_spec("crossframe_studio"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def serve(tmp_path):
    """Start a studio on `p.yaml`, after writing the files that are given by name."""
    from studio.served import Served

    with contextlib.ExitStack() as stack:

        def start(pipeline=None, files=None, flags=(), **options):
            for name, text in {**(files or {}), **({"p.yaml": pipeline} if pipeline else {})}.items():
                write(tmp_path / name, text)
            return stack.enter_context(Served(tmp_path / "p.yaml", *flags, **options))

        start.stack = stack
        yield start


@pytest.fixture
def client(serve):
    """The same, with a script connected to it, once the engine has loaded the file."""
    from studio.served import Client

    def start(*arguments, **options):
        served = serve(*arguments, **options)
        made = serve.stack.enter_context(Client(served))
        made.served = served
        made.until(lambda: not made["player"]["working"] and made["engine"]["state"] == "ready")
        return made

    return start


@pytest.fixture(scope="module")
def chromium():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (program := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    sync_api.expect.set_options(timeout=60_000)
    with sync_api.sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        with contextlib.closing(playwright.chromium.launch(executable_path=program, args=flags)) as browser:
            yield browser


@pytest.fixture
def visit(chromium):
    """Open a studio's page. It must raise no error, and ask for nothing from elsewhere."""
    faults = []

    def open_page(served):
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        own = (f"http://{served.host}/", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(served.address)
        return page

    with contextlib.closing(chromium.new_context(viewport={"width": 1280, "height": 720})) as context:
        yield open_page
    assert not faults
