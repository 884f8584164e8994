"""Drives one Playwright page by a recipe's steps. Each element must appear exactly once."""

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping

from playwright.sync_api import Dialog, Error, Frame, Locator, Page, sync_playwright

from clinicline.daemon.ehr.screen.errors import ScreenError, SignedOut, Unreachable
from clinicline.daemon.lang.templates import substitute
from clinicline.daemon.settings.content.recipe import Element, Recipe, RecipeStep
from clinicline.daemon.settings.ehr import ScreenSettings

_POLL_MS = 50
_NO_BACKGROUND_TRAFFIC = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_VALUE_SCRIPT = (
    "e => e.selectedOptions ? e.selectedOptions[0]?.label ?? '' : e.value ?? e.innerText"
)


def whole_words(text: str) -> re.Pattern[str]:
    """So that record 104 is not found in 1042, nor Ann in Anna or Ann-Marie."""
    words = r"\s+".join(re.escape(word).replace("/", r"\/") for word in text.split())
    return re.compile(rf"(?<![\w\u00c0-\u024f-]){words}(?![\w\u00c0-\u024f-])", re.IGNORECASE)


class BrowserPage:
    """Raises ScreenError. Playwright's messages quote what was typed, so none is passed on."""

    def __init__(
        self, page: Page, recipe: Recipe, settings: ScreenSettings, values: Mapping[str, str]
    ) -> None:
        self._page = page
        self._recipe = recipe
        self._settings = settings
        self._values = values
        self._secrets = {"user": settings.user, "password": settings.password.get_secret_value()}
        self._saw_a_dialog = False
        page.set_default_timeout(1000 * settings.timeout_s)
        page.on("dialog", self._on_dialog)

    def _on_dialog(self, dialog: Dialog) -> None:
        # Leaving a form unsaved is what we mean to do.
        if dialog.type == "beforeunload":
            dialog.accept()
        else:
            self._saw_a_dialog = True
            dialog.dismiss()

    def text(self, words: str) -> str:
        """Fills in the placeholders, such as {name}."""
        return substitute(words, **self._values)

    def _in(self, frame: Frame, element: Element) -> Locator:
        scope = self._in(frame, element.within) if element.within else frame
        if element.role:
            name = self.text(element.name) or None
            found = scope.get_by_role(element.role, name=name, exact=True)
        else:
            found = scope.get_by_label(self.text(element.label), exact=True).filter(visible=True)
        if not element.has:
            return found
        # A row's text may run its cells together, so each cell is tried alone too.
        words = whole_words(self.text(element.has))
        return found.filter(has_text=words).or_(found.filter(has=frame.get_by_text(words)))

    def holds(self, shown: str, words: str) -> bool:
        return bool(whole_words(self.text(words)).search(shown))

    def shows(self, element: Element, words: str) -> bool:
        """Whether the one such element holds the words now. It does not wait."""
        with contextlib.suppress(Error):
            found = [
                self.holds(str(each.evaluate(_VALUE_SCRIPT)), words) for each in self.all(element)
            ]
            return found == [True]
        return False

    def all(self, element: Element) -> list[Locator]:
        """Every match in every frame. It does not wait."""
        return [each for frame in self._page.frames for each in self._in(frame, element).all()]

    def _check_for_surprises(self, *, signs_in: bool) -> None:
        if self._saw_a_dialog:
            raise ScreenError("the page put up a question")
        for warning in (Element(role="alertdialog"), *self._recipe.stop_on):
            if self.all(warning):
                raise ScreenError(f"the page shows {warning}")
        if not signs_in and self.all(self._recipe.sign_in.shown_by):
            raise SignedOut("the session ended")

    def wait_for(self, *elements: Element, signs_in: bool = False) -> tuple[Element, Locator]:
        """Returns the first of the elements that is shown exactly once."""
        deadline = time.monotonic() + self._settings.timeout_s
        count = 0
        while True:
            # A page that is being left cannot be read.
            with contextlib.suppress(Error):
                self._check_for_surprises(signs_in=signs_in)
                for element in elements:
                    found = self.all(element)
                    count = len(found)
                    if count == 1:
                        return element, found[0]
            if time.monotonic() > deadline:
                problem = f"is there {count} times" if count else "is not there"
                raise ScreenError(f"{elements[-1]} {problem}")
            self._page.wait_for_timeout(_POLL_MS)

    @contextlib.contextmanager
    def _using(self, element: Element, *, signs_in: bool = False) -> Iterator[Locator]:
        try:
            yield self.wait_for(element, signs_in=signs_in)[1]
        except Error:
            raise ScreenError(f"{element} could not be used") from None

    def read(self, element: Element) -> str:
        with self._using(element) as found:
            return str(found.evaluate(_VALUE_SCRIPT)).replace("\r\n", "\n").strip()

    def do(self, step: RecipeStep, *, signs_in: bool = False) -> None:
        with self._using(step.element, signs_in=signs_in) as found:
            value = substitute(step.value, **self._secrets) if signs_in else self.text(step.value)
            if signs_in and step.value and not self._has_recipe_origin(found):
                raise ScreenError("the sign-in form is at another address than the recipe's")
            if step.fill:
                found.fill(value)
            elif step.choose:
                found.select_option(label=value)
            elif step.click:
                found.click()

    def _has_recipe_origin(self, found: Locator) -> bool:
        return bool(
            found.evaluate(
                "(_, url) => location.origin === new URL(url).origin", str(self._recipe.url)
            )
        )

    def settle(self) -> None:
        """Waits until the page has stopped loading things."""
        try:
            self._page.wait_for_load_state("networkidle")
        except Error:
            raise ScreenError("the page did not finish loading") from None

    def go_home(self) -> None:
        """Opens the recipe's URL, and signs in if the page asks for that."""
        sign_in = self._recipe.sign_in
        try:
            reply = self._page.goto(str(self._recipe.url))
        except Error:
            raise Unreachable("the EHR's page did not load") from None
        if reply and reply.status >= 500:
            raise Unreachable(f"the EHR's page answered {reply.status}")
        if self.wait_for(sign_in.done, sign_in.shown_by, signs_in=True)[0] is sign_in.shown_by:
            for step in sign_in.steps:
                self.do(step, signs_in=True)
            try:
                self.wait_for(sign_in.done, signs_in=True)
            except ScreenError as error:
                raise ScreenError(f"signing in failed: {error}") from None

    def picture(self) -> bytes | None:
        """A screenshot with the user name and password masked, or None on the sign-in page."""
        with contextlib.suppress(Error):
            if not self.all(self._recipe.sign_in.shown_by):
                frames = self._page.frames
                secrets = self._secrets.values()
                covers = [frame.get_by_text(secret) for frame in frames for secret in secrets]
                fields = [
                    field for frame in frames for field in frame.locator("input, textarea").all()
                ]
                covers += [
                    f for f in fields if any(secret in f.input_value() for secret in secrets)
                ]
                return self._page.screenshot(full_page=True, mask=covers)
        return None


@contextlib.contextmanager
def opened(
    recipe: Recipe, settings: ScreenSettings, values: Mapping[str, str]
) -> Iterator[BrowserPage]:
    """A browser of its own, which keeps nothing afterwards."""
    if not (program := shutil.which(settings.browser)):
        raise ScreenError(f"screen.browser: {settings.browser} is not installed")
    try:
        with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
            # Chromium needs a home that it can write to, and none of our secrets.
            bare: dict[str, str | float | bool] = {"HOME": home, "PATH": os.defpath}
            browser = playwright.chromium.launch(
                executable_path=program, args=_NO_BACKGROUND_TRAFFIC, env=bare
            )
            with contextlib.closing(browser):
                yield BrowserPage(
                    browser.new_page(accept_downloads=False), recipe, settings, values
                )
    except Error:
        raise ScreenError("the browser failed") from None
