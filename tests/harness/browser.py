import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from .waiting import wait_until

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--window-size=1200,900")

DROP_FILE = """
    const [zone, name, text] = arguments, dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
"""


class Browser:
    """Headless Chromium. Each step waits until the page allows it."""

    def __init__(self, folder):
        self.downloads = folder / "downloads"
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # it refuses to start as root otherwise
        for flag in *FLAGS, *sandbox, f"--user-data-dir={folder / 'profile'}":
            options.add_argument(flag)
        options.add_experimental_option("prefs", {"download.default_directory": str(self.downloads)})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)

    def find(self, selector, by=By.CSS_SELECTOR):
        return wait_until(lambda: self.driver.find_elements(by, selector), selector)[0]

    def text(self, selector="body"):
        return self.driver.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def await_text(self, text, selector="body"):
        try:
            wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")
        except AssertionError as error:
            raise AssertionError(f"{error}; the page says:\n{self.text()}") from None

    def press(self, label):
        """Use a link or button by the keyboard."""
        def pressed():
            try:
                self.find(f"(//a|//button)[normalize-space()='{label}' and not(ancestor::*[@hidden])]",
                          By.XPATH).send_keys(Keys.ENTER)
            except StaleElementReferenceException:
                return False
            return True
        wait_until(pressed, label)

    def type(self, keys):
        """Into whatever has the focus."""
        self.driver.switch_to.active_element.send_keys(keys)

    def confirm(self):
        self.driver.switch_to.alert.accept()

    def choose_file(self, path):
        self.find("input[type=file]").send_keys(str(path))

    def drop_file(self, name, text):
        self.driver.execute_script(DROP_FILE, self.find(".drop"), name, text)

    def downloaded(self):
        [path] = wait_until(lambda: [csv for csv in self.downloads.glob("*.csv") if csv.stat().st_size], "a download")
        return path

    def complaints(self):
        """Script errors and breaches of the content security policy. A refused request is neither."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]
