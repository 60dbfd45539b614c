"""Records that were gone before they were read."""

from aiokafka import TopicPartition

from schemas.refusal import Refusal


def accept_gap(partition: TopicPartition, wanted: int, start: int, *, told_to: bool) -> str:
    """Words the gap between where reading stopped and what a partition holds. Unless told to, refuses it."""
    if wanted < start:
        cause = f"offsets {wanted} to {start - 1} were deleted before they were read"
    else:
        cause = f"it ends before offset {wanted}, where reading stopped, so it was replaced or truncated"
    gap = f"gap in {partition.topic} partition {partition.partition}: {cause}"
    if not told_to:
        raise Refusal(f"{gap}; start with --accept-gap to go on from offset {start}")
    return gap
