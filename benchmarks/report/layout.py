"""The pieces that the results page is put together from."""

from report.printed import COMMANDS


class Sections:
    """The stored sections. Indexing gives one's figures."""

    def __init__(self, stored):
        self._stored = stored
        machines = dict.fromkeys(section["machine"] for section in stored.values())
        self.machines = {machine: chr(ord("A") + index) for index, machine in enumerate(machines)}

    def __getitem__(self, name):
        return self._stored[name]["figures"]

    def origin(self, *names):
        """Where and on which code these were measured."""
        sections = [self._stored[name] for name in names]
        places = (f"machine {self.machines[s['machine']]}, commit {s['commit']}" for s in sections)
        return "; ".join(dict.fromkeys(places))

    def printed(self, name):
        """What a script printed, under its command. Anything but a table is shown as it came."""
        text = "\n".join(self[name]).strip()
        shown = text if text.startswith("|") else f"```text\n{text}\n```"
        return f"`python {COMMANDS[name]}` ({self.origin(name)}):\n\n{shown}"


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
