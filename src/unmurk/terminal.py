"""Keep users' text, file names above all, from acting on the terminal that shows it."""

import re

# Control characters, line separators, the marks that reorder text, and the stand-ins for bytes that are not UTF-8.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""`text` on one line, with what a terminal would act on spelled out, such as `\x1b`."""
    return _ACTIVE.sub(lambda found: _spelled(ord(found[0])), text)


def printable_message(message: str) -> str:
    """`printable` for a message that may go on in indented lines, as a list of problems does."""
    return "\n  ".join(map(printable, message.split("\n  ")))


def _spelled(code: int) -> str:
    if 0xDC80 <= code <= 0xDCFF:  # Python's stand-in for a byte of a name that is not UTF-8.
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
