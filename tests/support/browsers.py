"""Headless Chromium, as a phone, and headless Firefox."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


def program(*names):
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"the browser tests need `{names[0]}` on PATH")


@contextmanager
def phone():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 390, "height": 800}, offline=True, has_touch=True)
        browser.close()


def swipe_up(tab, x, y, distance):
    session = tab.context.new_cdp_session(tab)
    for step in range(11):
        kind, point = "touchMove" if step else "touchStart", {"x": x, "y": y - distance * step / 10}
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def smallest_figure_text(tab):
    """In pixels on the screen. An image's own units are points."""
    return tab.evaluate(
        r"""Math.min(99, ...[...document.querySelectorAll("figure img")].flatMap((image) => {
          const svg = atob(image.src.split(",")[1]);
          const scale = image.width / svg.match(/viewBox="0 0 ([\d.]+)/)[1];
          return [...svg.matchAll(/font(?:-size)?:[^;"]*?([\d.]+)px/g)].map((m) => m[1] * scale);
        }))"""
    )


# Playwright drives only its own build of Firefox. So a page of ours opens the others in a frame,
# and prints what it finds.
_VISITOR = """<!doctype html><meta charset="utf-8"><iframe width="390" height="800"></iframe>
<script type="module">
  const [frame, found] = [document.querySelector("iframe"), []];
  for (const url of URLS) {
    await new Promise((loaded) => Object.assign(frame, { onload: loaded, src: url }));
    try { found.push((FUNCTION)(frame.contentDocument)); } catch (error) { found.push(`${error}`); }
  }
  dump(`\\nFOUND ${JSON.stringify(found)}\\n`);
</script>"""
_PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "security.fileuri.strict_origin_policy": False,
}


def in_firefox(files, function):
    """What a JavaScript function of the document returns for each file, 390 pixels wide."""
    firefox = program("firefox-esr", "firefox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        lines = (f'user_pref("{key}", {json.dumps(on)});' for key, on in _PREFERENCES.items())
        Path(folder, "user.js").write_text("\n".join(lines))
        visitor, urls = Path(folder, "visitor.html"), json.dumps([f.as_uri() for f in files])
        visitor.write_text(_VISITOR.replace("FUNCTION", function).replace("URLS", urls))
        command = [firefox, "--headless", "--offline", "--profile", folder, visitor.as_uri()]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            (watchdog := threading.Timer(300, process.kill)).start()
            try:
                line = next((each for each in process.stdout if each.startswith("FOUND ")), "")
            finally:
                watchdog.cancel()
                process.terminate()
    assert line, "Firefox ended without visiting the pages"
    return json.loads(line.removeprefix("FOUND "))
