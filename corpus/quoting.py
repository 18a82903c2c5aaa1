"""Any text as a Python literal, so that it stays text in a script."""


def string(text: str) -> str:
    quoted = repr(text)
    return quoted if '"' in text or "'" in text else f'"{quoted[1:-1]}"'


def comment(text: str) -> str:
    return "# " + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def docstring(text: str) -> str:
    """A triple-quoted literal whose value is exactly `text`."""
    body = "".join(
        c if c == "\n" or (c.isprintable() and c != "\\") else repr(c)[1:-1] for c in text
    )
    stem = body.rstrip('"')
    return '"""' + stem.replace('"""', r"\"\"\"") + r"\"" * (len(body) - len(stem)) + '"""'
