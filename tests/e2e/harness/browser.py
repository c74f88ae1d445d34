"""Headless Chromium, and the console in it. Elements are found by what a user would read."""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement

from harness.system import HOST, PATIENCE, eventually

T = TypeVar("T")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    # Chromium would otherwise call its maker's servers.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
]

# An open dialog makes the rest of the page inert, so only its controls count.
FIND_CONTROL = """
    const [selector, name] = arguments;
    const root = document.querySelector("dialog[open]") ?? document;
    const nameOf = (one) => one.ariaLabel ?? one.labels?.[0]?.innerText ?? one.innerText;
    return [...root.querySelectorAll(selector)].find(
        (one) => !one.disabled && nameOf(one).split("\\n")[0].trim() === name);
"""


def start_chromium(profile: Path) -> webdriver.Chrome:
    driver = shutil.which("chromedriver")
    assert driver, "chromedriver is missing: run scripts/test"
    options = webdriver.ChromeOptions()
    for flag in [*FLAGS, f"--user-data-dir={profile}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(driver), options=options)


class Console:
    """A new tab of 1280 by 800 pixels."""

    def __init__(self, driver: webdriver.Chrome) -> None:
        self.driver = driver
        self.origin = self.token = ""
        # Parts of the messages that the test expects the browser to log, such as a 401.
        self.expected_errors: list[str] = []
        self._first_tab = driver.current_window_handle
        driver.switch_to.new_window("tab")
        size = {"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.prefer("light")
        for log in ("browser", "performance"):
            driver.get_log(log)

    def open(self, port: int, token: str, fragment: str = "") -> None:
        self.origin, self.token = f"http://{HOST}:{port}", token
        self.driver.get(f"{self.origin}/{fragment}")

    def sign_in(self, port: int, token: str) -> None:
        self.open(port, token, f"#token={token}")
        self.await_text("eddy ", ".version")

    def open_screen(self, link: str) -> None:
        self.driver.get(f"{self.origin}/#/{link}")

    def prefer(self, scheme: str) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def script(self, source: str, *arguments: object) -> Any:
        return self.driver.execute_script(source, *arguments)

    def texts(self, selector: str) -> list[str]:
        source = "return [...document.querySelectorAll(arguments[0])].map((one) => one.innerText)"
        return [" ".join(text.split()) for text in self.script(source, selector)]

    def rows(self, table: str) -> list[str]:
        return self.texts(f'table[aria-label="{table}"] tbody tr')

    def wait(self, condition: Callable[[], T], what: str) -> T:
        """Tries again if the page changes under `condition`."""

        def attempt() -> Any:
            try:
                return condition()
            except (
                exceptions.StaleElementReferenceException,
                exceptions.NoSuchElementException,
                exceptions.ElementClickInterceptedException,
            ):
                return None

        try:
            return eventually(attempt, what, timeout=2 * PATIENCE, interval=0.1)
        except AssertionError:
            print(*self.texts("body"))
            raise

    def await_text(self, text: str, within: str = "body") -> str:
        def matches() -> list[str]:
            return [found for found in self.texts(within) if text in found]

        return self.wait(matches, f"{text!r} in {within}")[0]

    def await_gone(self, selector: str) -> None:
        self.wait(lambda: not self.texts(selector), f"{selector} to go")

    def await_rows(self, table: str, count: int) -> list[str]:
        self.wait(lambda: len(self.rows(table)) == count, f"{count} rows in {table}")
        return self.rows(table)

    def click(self, name: str) -> None:
        """Clicks the button, link or checkbox of this name, once it is enabled."""
        selector = "button, a, summary, [type=checkbox]"
        self._click(lambda: self.script(FIND_CONTROL, selector, name), name)

    def choose(self, text: str, selector: str = "tbody tr") -> None:
        """Clicks the first row that holds the text."""
        source = """return [...document.querySelectorAll(arguments[0])]
                        .find((one) => one.innerText.includes(arguments[1]))"""
        self._click(lambda: self.script(source, selector, text), text)

    def fill(self, label: str, text: str) -> None:
        field = self.wait(lambda: self.script(FIND_CONTROL, "input, textarea", label), label)
        field.send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)

    def press(self, *keys: str) -> None:
        ActionChains(self.driver).send_keys(*keys).perform()

    def press_with_control(self, key: str) -> None:
        chain = ActionChains(self.driver)
        chain.key_down(Keys.CONTROL).send_keys(key).key_up(Keys.CONTROL).perform()

    @property
    def focused(self) -> str:
        return self.driver.switch_to.active_element.accessible_name

    def in_editor(self, label: str, selector: str) -> list[str]:
        source = """const [label, selector] = arguments;
                    const root = document.querySelector(`[data-label="${label}"]`)?.shadowRoot;
                    return [...root?.querySelectorAll(selector) ?? []].map((e) => e.textContent)"""
        return self.script(source, label, selector)

    def edit(self, label: str, text: str) -> None:
        """Replaces an editor's text."""
        self._click(
            lambda: self.driver.find_element(By.CSS_SELECTOR, f'[data-label="{label}"]'), label
        )
        self.press_with_control("a")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    @property
    def clipboard(self) -> str:
        permission = {"origin": self.origin, "permissions": ["clipboardReadWrite"]}
        self.driver.execute_cdp_cmd("Browser.grantPermissions", permission)
        text = self.script("return navigator.clipboard.readText()")
        self.driver.execute_cdp_cmd("Browser.resetPermissions", {})
        return text

    def close(self) -> None:
        """Fails if the page logged an error, called another origin, or put the token in a URL."""
        try:
            logged = [entry["message"] for entry in self.driver.get_log("browser")]
            events = [
                json.loads(e["message"])["message"] for e in self.driver.get_log("performance")
            ]
            history = self.driver.execute_cdp_cmd("Page.getNavigationHistory", {})["entries"]
            too_wide = self.script("return document.documentElement.scrollWidth > innerWidth")
        finally:
            self.driver.close()
            self.driver.switch_to.window(self._first_tab)
        assert [m for m in logged if not any(part in m for part in self.expected_errors)] == []
        urls = [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
            and event["params"]["documentURL"].startswith(self.origin)
        ]
        assert urls
        assert [url for url in urls if not url.startswith((f"{self.origin}/", "data:"))] == []
        assert [url for url in urls + [one["url"] for one in history] if self.token in url] == []
        assert not too_wide

    def _click(self, find: Callable[[], WebElement | None], what: str) -> None:
        def click() -> bool:
            if element := find():
                element.click()
            return element is not None

        self.wait(click, f"{what!r} to click")
