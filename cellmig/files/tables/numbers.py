"""Numbers as people and programs write them. A column is handled as one text, with a number to a line."""

import re
import unicodedata
from functools import lru_cache

from .units import is_unit, plain

NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,'’\s]\d{3})*(?:[.,]\d+)?|[.,]\d+|\d+\.)(?:[eE][-+]?\d+)?")
MISSING = re.compile(r"|na|n/a|n\.a\.|nan|nd|n\.d\.|null|none|missing|[-–—.?]+|#[a-z/0]+[!?]?", re.IGNORECASE)

# Numbers that can be read in only one way. 1,234 and 1.234 are neither.
_PROOF = (
    r"^[-+]?(?:(?:0|\d{{4,}})?{0}\d+|\d+{0}(?:\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)|\d+(?:{1}\d{{3}})+(?:{0}\d+|{1}\d{{3}}))$"
)
_PROVES = {
    ".": re.compile(_PROOF.format(r"\.", ","), re.MULTILINE),
    ",": re.compile(_PROOF.format(",", r"\."), re.MULTILINE),
}
_GROUPED = r"(?m)^[-+]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+(?:[.,]\d+)?$"


@lru_cache(2**12)
def is_number(cell: str) -> bool:
    """Whether a cell holds a number, however it is spelt."""
    return len(cell) < 40 and NUMBER.fullmatch(cell.strip()) is not None


def decimal_marks(text: str) -> set[str]:
    """The decimal marks that the numbers in `text` prove to be in use."""
    possible = [mark for mark, other in (".,", ",.") if mark in text or re.search(rf"\{other}\d{{3}}\{other}", text)]
    return {mark for mark in possible if _PROVES[mark].search(text)}


def has_thousands(text: str, mark: str) -> bool:
    """Whether any number could have its thousands set apart by `mark`."""
    return mark in text and re.search(_GROUPED.format(mark), text) is not None


def without_thousands(text: str, marks: str) -> str:
    """The numbers without any of the `marks` that set their thousands apart."""
    if not any(mark in text for mark in marks):
        return text
    return re.sub(_GROUPED.format(marks), lambda number: re.sub(f"[{marks}]", "", number[0]), text)


def tidied(text: str, unit: str) -> tuple[str, str]:
    """The numbers without spaces, or a unit typed after each; and that unit, unless another `unit` is stated."""
    if not text.encode().translate(None, b"-+0123456789.,eE\n"):
        return text, ""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    text = re.sub(r"(?m)^[^\S\n]*'*|[^\S\n]+$", "", text)
    suffixes = set(re.findall(r"(?m)(?<=\d)[^\S\n]?([^\W\d_]+\^?[23]?|%)$", text))
    typed = suffixes.pop() if len(suffixes) == 1 else ""
    if not (is_unit(typed) and plain(unit) in ("", plain(typed))):
        return without_thousands(text, "'’ "), ""
    return without_thousands(re.sub(rf"(?m)[^\S\n]?{re.escape(typed)}$", "", text), "'’ "), typed
