"""Take the screenshots of the studio for the README and the manual."""

import io
import shutil
import sys
from pathlib import Path

import PIL.Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests" / "studio"))
SHOTS = {
    "studio.png": ("pipeline.yaml", "dark", "glare", 16),
    "studio-light.png": ("examples/effects/title.yaml", "light", "focus", 48),
}

if __name__ == "__main__":
    from served import Served

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (file, scheme, node, frame) in SHOTS.items():
            with Served(ROOT / file) as served:
                page = browser.new_page(viewport={"width": 1520, "height": 800}, color_scheme=scheme)
                page.goto(served.address)
                page.wait_for_selector(".stage canvas")
                page.get_by_label("Playhead").fill(str(frame))
                page.get_by_label("Keep this in the viewer").click()
                page.locator(f'[data-id="{node}"]').click()
                page.evaluate("() => document.activeElement.blur()")
                page.wait_for_timeout(3000)
                PIL.Image.open(io.BytesIO(page.screenshot())).save(ROOT / "docs" / "images" / name, optimize=True)
                page.close()
