"""C expressions that read the packed tables. Each is a name, a call, or in parentheses."""

from hamboost.exporters.tables.bits import Coding, PackedTable

ZERO = "0u"


def plus(number: int, term: str) -> str:
    if term == ZERO:
        return f"{number}u"
    return f"({term} + {number}u)" if number else term


def signed_plus(number: int, term: str) -> str:
    """Without parentheses. The term may be empty."""
    if not term or not number:
        return term or str(number)
    return f"{term} {'+' if number > 0 else '-'} {abs(number)}"


def times(term: str, number: int) -> str:
    return term if number == 1 or term == ZERO else f"({term} * {number}u)"


def record(table: PackedTable, address: str, index: str) -> str:
    """The record at an index. It may load one byte more than holds it, which each array allows."""
    if not table.bits:
        return ZERO
    if table.bits % 8 == 0:
        word = _load(table.bits, f"{address} + {times(index, table.bits // 8)}")
        return _masked(word, table.bits) if table.bits == 24 else word
    position = times(index, table.bits)
    reach = 8 if 8 % table.bits == 0 else table.bits + 7
    word = _load(reach, f"{address} + ({position} / 8u)")
    return _masked(f"({word} >> ({position} % 8u))", table.bits)


def fields(table: PackedTable, record: str) -> list[str]:
    """Each field of a record, from the lowest."""
    values, below, total = [], 0, sum(field.bits for field in table.fields)
    for field in table.fields:
        value = f"({record} >> {below})" if below else record
        below += field.bits
        values.append(
            ZERO if not field.bits else value if below == total else _masked(value, field.bits)
        )
    return values


def decoded(coding: Coding, code: str) -> str:
    """As a uint32_t, which wraps round to a negative number's bits."""
    if code == ZERO:
        return f"0x{coding.base % 2**32:X}u"
    value = f"((uint32_t){code} << {coding.shift})" if coding.shift else f"(uint32_t){code}"
    return f"(0x{coding.base % 2**32:X}u + {value})" if coding.base else value


def bare(expression: str) -> str:
    """Without the parentheses round the whole of it, if it has them."""
    depth = 0
    for at, character in enumerate(expression, start=1):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return expression[1:-1] if at == len(expression) > 1 else expression
    return expression


def _load(bits: int, address: str) -> str:
    return f"{'HB_LOAD8' if bits <= 8 else 'hb_load16' if bits <= 16 else 'hb_load32'}({address})"


def _masked(value: str, bits: int) -> str:
    return f"({value} & 0x{2**bits - 1:X}u)"
