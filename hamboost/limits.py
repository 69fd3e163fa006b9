"""The stated limits, each well above real use. Input past one is refused before any work."""

from hamboost.errors import InputError

MAX_DATA_BYTES = 4 << 30
MAX_MODEL_BYTES = 512 << 20
MAX_ROWS = 50_000_000
MAX_COLUMNS = 50_000
MAX_CLASSES = 2_000
MAX_TREES = 65_536
MAX_TREE_NODES = 32_768
MAX_PRODUCT_TESTS = 32
# Training keeps a 4-byte score for each pair of a row and a class.
MAX_ROWS_TIMES_CLASSES = 1_000_000_000
# Float32 holds every integer up to here, so ONNX sums the scores exactly.
MAX_ALPHA_SUM = 1 << 24


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"too many {what}: {count:,}, and the limit is {limit:,}")
