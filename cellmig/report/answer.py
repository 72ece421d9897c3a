"""What a page, a notebook and a terminal all open with: what was found, whether to trust it, and what to quote."""

from typing import NamedTuple, Self

from ..result import Result, Trust
from .tables import Table, record, tables

TRUST_WORDS = {"passed": "Checks passed", "caution": "Use with care", "failed": "Do not quote"}


class Answer(NamedTuple):
    """A result in the order of reading. `more` is the rest of its verdict, and `others` the rest of its table."""

    finding: list[str]
    trust: Trust
    quoted: list[Table]
    more: list[str]
    others: list[Table]

    @classmethod
    def of(cls, result: Result) -> Self:
        """No sentence and no row comes twice. A result that failed its checks offers nothing to quote."""
        finding, trust, summary = result.finding(), result.trust(), result.summary()
        quoted = summary.head(0) if trust.level == "failed" else result.quoted()
        more = [sentence for sentence in result.verdict() if sentence not in (*finding, trust.reason)]
        return cls(finding, trust, tables(quoted), more, record(summary.drop(quoted.index)))

    @property
    def badge(self) -> str:
        """The level of trust, in two or three words."""
        return TRUST_WORDS[self.trust.level]

    def lines(self) -> list[str]:
        """The answer for a terminal."""
        blocks = [self.finding, [f"{self.badge}. {self.trust.reason}"], *map(Table.lines, self.quoted), self.more]
        return [line for block in blocks if block for line in ("", *block)][1:]
