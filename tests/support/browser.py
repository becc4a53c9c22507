"""The page in Chromium, and `view` and nginx to serve it."""

import contextlib
import os
import socket
import subprocess

import pytest

from tests.support.agent import BINARY, ROOT, background, tool, wait_for
from tests.support.prometheus import free_port

STORY = ROOT / "demo/story.ibs"
NGINX = """daemon off; master_process off; pid pid; error_log log; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port}; location /ibs {{ proxy_buffering on; proxy_pass {url}/; }} }}
}}"""


@contextlib.contextmanager
def chromium(folder):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                     f"--user-data-dir={folder}"):
        options.add_argument(argument)
    options.ignore_local_proxy_environment_variables()
    with webdriver.Chrome(options=options, service=webdriver.chrome.service.Service(
            tool("chromedriver"), env={**os.environ, "LD_PRELOAD": "", "TZ": "UTC"})) as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.resize(1280)

    def resize(self, width, height=1100):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        wait_for(lambda: self.script("return document.querySelector('#tabs a') != null"), 60)
        return self.settle()

    def settle(self):
        """Waits for the answers to what was last done."""
        self.driver.execute_async_script("setTimeout(arguments[0], 30)")
        wait_for(lambda: not self.script("return document.querySelector('[aria-busy]') != null"))
        return self

    def data(self, selector):
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map(one => ({...one.dataset}))",
            selector)

    def text(self, selector="body"):
        return self.script("return document.querySelector(arguments[0]).innerText", selector)

    def wait_for(self, selector, text, seconds=30):
        try:
            wait_for(lambda: text in self.text(selector), seconds)
        except AssertionError:
            pytest.fail(f"{text!r} never showed in {selector}:\n{self.text()}")

    def press(self, selector, *keys):
        self.driver.find_element("css selector", selector).send_keys(*keys)
        return self.settle()

    def follow(self, selector, text=""):
        """The first link there with that text, by the keyboard."""
        assert self.script("""
            const link = [...document.querySelectorAll(arguments[0] + ' a')]
                .find(one => one.textContent.includes(arguments[1]));
            link?.focus();
            return link != null""", selector, text), self.text(selector)
        self.driver.switch_to.active_element.send_keys("\n")
        return self.settle()

    def drag(self, start, end, key=None):
        """Between two shares of the timeline's width."""
        from selenium.webdriver import ActionChains
        area = self.driver.find_element("id", "timeline")
        first, last = (int((share - 0.5) * area.size["width"]) for share in (start, end))
        actions = ActionChains(self.driver, duration=10)
        if key:
            actions.key_down(key)
        actions.move_to_element_with_offset(area, first, 0).click_and_hold()
        actions.move_to_element_with_offset(area, last, 0).release()
        if key:
            actions.key_up(key)
        actions.perform()
        return self.settle()

    def overflows(self):
        return self.script("""return [document.documentElement, ...document.querySelectorAll(
            '.card:not(:has(.dense))')].some(one => one.scrollWidth > one.clientWidth)""")

    def script_errors(self):
        return [entry for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE" and
                entry["source"] == "javascript"]


@contextlib.contextmanager
def viewing(*arguments):
    """The URL that `view` prints."""
    with background(BINARY, "view", *arguments, stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        assert url
        yield url
        process.terminate()
        assert process.wait(20) == 0


@contextlib.contextmanager
def behind_nginx(folder, url):
    """The same URL under a prefix that lacks its slash, at a proxy that buffers."""
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    url, _, fragment = url.partition("#")
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, url=url.rstrip("/")))
    with background(tool("nginx"), "-p", folder, "-e", "log", "-c", "nginx.conf",
                    env={**os.environ, "LD_PRELOAD": ""}):
        wait_for(is_listening)
        yield f"http://127.0.0.1:{port}/ibs#{fragment}"
