"""Dialog boxes."""

import html
from collections.abc import Callable, Mapping, Sequence

from participants.errors import InputError

Fields = Mapping[str, str | Sequence[str]]  # a label, and its first text or its choices


class Cancelled(Exception):  # noqa: N818
    pass


def ask(title: str, text: str, fields: Fields | None = None) -> dict[str, str]:
    from psychopy import gui

    dialog = gui.Dlg(title=title, alwaysOnTop=True)
    label = dialog.addText(f"<p>{html.escape(text).replace(chr(10), '<br>')}</p>")
    label.setWordWrap(True)
    label.setMinimumWidth(520)
    for name, value in (fields or {}).items():
        dialog.addField(name, **({"initial": value} if isinstance(value, str) else {"choices": list(value)}))
    dialog.validate()  # hides a note about required fields
    dialog.cancelBtn.setVisible(fields is not None)
    answers = dialog.show()
    dialog.deleteLater()
    if not dialog.OK and fields is not None:
        raise Cancelled
    return {name: str(answers[name]).strip() for name in fields or {}}


def ask_until_valid(title: str, text: str, fields: Fields, check: Callable[[dict[str, str]], object]) -> dict[str, str]:
    """Ask again, with the answers kept and the problem on top, until `check` accepts them."""
    problem = ""
    while True:
        answers = ask(title, problem + text, fields)
        try:
            check(answers)
        except InputError as error:
            problem = f"{error}\n\n"
            fields = {
                name: answers[name] if isinstance(value, str) else sorted(value, key=answers[name].__ne__)
                for name, value in fields.items()
            }
        else:
            return answers


def show_page(title: str, page: str) -> None:
    """HTML, which scrolls."""
    from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QTextBrowser, QVBoxLayout

    dialog, browser, buttons = QDialog(), QTextBrowser(), QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    dialog.setWindowTitle(title)
    dialog.resize(960, 700)
    browser.setStyleSheet("background: white; color: black")
    browser.setHtml(page)
    buttons.rejected.connect(dialog.reject)
    layout = QVBoxLayout(dialog)
    layout.addWidget(browser)
    layout.addWidget(buttons)
    dialog.exec()
