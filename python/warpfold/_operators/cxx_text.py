"""What the words of a C++ expression or function body show, without a compiler."""

import re
from collections.abc import Callable, Iterator

from .._types import DType, fits

_TOKEN = re.compile(
    r"""
    (?P<comment> //(?:\\\n|[^\n])* | /\*.*?\*/ )
    | (?:u8|[uUL])? R"(?P<fence>[^\s(]*)\( .*? \)(?P=fence)"
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | \.?\d (?:[eEpP][+-]|'\w|[\w.])*
    | \w+
    | << | >> | -> | && | \|\| | [<>=!]= | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_INTEGER = re.compile(r"(0x[\da-f]+|0b[01]+|\d+)(u?l{0,2}u?)")
_COMPARISONS = {"<", ">", "<=", ">=", "==", "!=", "&&", "||"}
# With these and the operands, an expression in integers has an operand's type, or int.
_NEUTRAL = {"return", "if", "else", "auto", "const", "true", "false", "min", "max", "abs"}


def _matches(text: str) -> Iterator[re.Match[str]]:
    return (match for match in _TOKEN.finditer(text) if not match["comment"])


def tokens(text: str) -> list[str]:
    """Without the comments. A string is one token."""
    return [match[0] for match in _matches(text)]


def with_members_renamed(text: str, rename: Callable[[str], str]) -> str:
    """Changes the names that follow a dot or an arrow."""
    pieces, copied, before = [], 0, ""
    for match in _matches(text):
        if before in (".", "->") and match[0].isidentifier():
            pieces += [text[copied : match.start()], rename(match[0])]
            copied = match.end()
        before = match[0]
    return "".join(pieces) + text[copied:]


def is_body(text: str) -> bool:
    """Whether it has a return statement of its own, which one in a lambda is not."""
    # For each open bracket, whether it is a lambda's body, and whether a lambda's head precedes it.
    brackets: list[tuple[bool, bool]] = []
    in_head, before = False, ""
    for token in tokens(text):
        if token in ("(", "[", "{"):
            captures = token == "[" and (before == "return" or not _ends_a_value(before))
            brackets.append((token == "{" and in_head, token != "{" and (in_head or captures)))
            in_head = False
        elif token in (")", "]", "}") and brackets:
            in_head = brackets.pop()[1]
        elif token in (";", "if", "for", "while", "switch", "else", "do"):
            in_head = False
        elif token == "return" and not any(in_lambda for in_lambda, _ in brackets):
            return True
        before = token
    return False


def _ends_a_value(token: str) -> bool:
    return token in (")", "]") or token[-1:].isalnum() or token[-1:] == "_"


def _integer(token: str) -> tuple[int, str] | None:
    """The value and the suffix of an integer literal."""
    match = _INTEGER.fullmatch(token.lower().replace("'", ""))
    if match is None:
        return None
    octal = re.fullmatch("0[0-7]+", match[1])
    return int(match[1], 8 if octal else 10 if match[1].isdigit() else 0), match[2]


def _is_neutral(token: str) -> bool:
    if (literal := _integer(token)) is not None:
        return "l" not in literal[1] and literal[0] < 2**32
    if token.isidentifier():
        return token in _NEUTRAL or len(token) == 1
    return not any(character.isalnum() for character in token)


def keeps_integers(text: str) -> bool:
    """Whether it surely makes neither a float nor a longer integer from integers."""
    return all(map(_is_neutral, tokens(text)))


def keeps_bools(text: str) -> bool:
    """Whether it makes only 0 and 1 from bools, though C++ may give those the type int."""
    words = tokens(text)
    counting = {"+", "-", "~", "<<"}.intersection(words)
    return not counting and all((_integer(word) or (0,))[0] <= 1 for word in words)


def has_literal_beyond(text: str, dtype: DType) -> bool:
    """Whether an integer that the type lacks may go into the result."""
    words = ["", "", *tokens(text), ""]
    for earlier, before, word, after in zip(words, words[1:], words[2:], words[3:], strict=False):
        literal = _integer(word)
        if literal is None:
            continue
        value = literal[0]
        if before == "-" and (earlier == "return" or not _ends_a_value(earlier)):
            value, before = -value, earlier
        bound = before in _COMPARISONS or after in _COMPARISONS
        if not (bound or before in ("/", "%") or fits(value, dtype)):
            return True
    return False


def compares(text: str) -> bool:
    return any(word in _COMPARISONS or word == "!" for word in tokens(text))


def is_comparison(text: str) -> bool:
    """Whether its outermost operator surely gives a bool."""
    outermost, depth = set(), 0
    for word in tokens(text):
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if depth == 0:
            outermost.add(word)
    # A longer name may be a template's, whose brackets look like comparisons.
    named = any(len(word) > 1 and word.isidentifier() for word in outermost)
    return bool(outermost & _COMPARISONS) and not (named or outermost & set("?,;&|^="))
