"""How much memory an engine in this process may use before it spills to disk."""

USUAL_MEGABYTES = 2_000

_LEAST_MEGABYTES = 280
_MOST_MEGABYTES = 4_000
_EVENTS_PER_MEGABYTE = 4_500


def megabytes_for(events: int, *, read_often: bool = False) -> int:
    """Enough to join and sort this many events. Work tables may spill, unless they are `read_often`."""
    least, most = (USUAL_MEGABYTES, _MOST_MEGABYTES) if read_often else (_LEAST_MEGABYTES, USUAL_MEGABYTES)
    return max(least, min(events // _EVENTS_PER_MEGABYTE, most))
