"""The pieces that the results page is put together from."""

from report.printed import COMMANDS


class UnmeasuredError(Exception):
    """A section has no figures for the present champion. The message stands in for them."""

    def __init__(self, name):
        super().__init__(f"Not measured yet: `python benchmarks/results.py {name}` does it.")


class Sections:
    """The stored sections. Indexing gives one's figures."""

    def __init__(self, stored):
        self._stored = stored
        self.machines = list(dict.fromkeys(section["machine"] for section in stored.values()))

    def __getitem__(self, name):
        if name not in self._stored:
            raise UnmeasuredError(name)
        return self._stored[name]["figures"]

    def printed(self, name, first=0):
        """What a script printed from its line `first`, under its command."""
        if name not in self._stored:
            return str(UnmeasuredError(name))
        text = "\n".join(self[name][first:]).strip()
        shown = text if text.startswith("|") else f"```text\n{text}\n```"
        return f"`python {COMMANDS[name]}`:\n\n{shown}"


def section(title):
    """Puts a heading over what a function writes, or over the reason that it cannot."""

    def decorate(write):
        def headed(found):
            try:
                return f"## {title}\n\n{write(found)}"
            except UnmeasuredError as reason:
                return f"## {title}\n\n{reason}"

        return headed

    return decorate


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
