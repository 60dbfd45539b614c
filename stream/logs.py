"""Logs on stderr: for a person on a terminal, else one JSON object a line."""

import logging
import sys

import structlog

_REPEAT_SECONDS = 30


class _Throttle(logging.Filter):
    """Without a broker, each client of ours would say so fifty times a second."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if record.created - self._last.get(place, 0) < _REPEAT_SECONDS:
            return False
        self._last[place] = record.created
        return True


def configure() -> None:
    # Tracebacks are plain text: rich ones show local variables, and those may hold a card number.
    stamp: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        structlog.processors.format_exc_info,
    ]
    plain = structlog.dev.plain_traceback
    render: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=plain)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure([*stamp, render], logger_factory=structlog.WriteLoggerFactory(sys.stderr))

    libraries = logging.StreamHandler()
    libraries.addFilter(_Throttle())
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            render, foreign_pre_chain=[structlog.stdlib.add_logger_name, *stamp]
        )
    )
    logging.basicConfig(level=logging.ERROR, handlers=[libraries], force=True)
    # Faust's consumer only holds our place in the group. That it can't yet read a new topic harms nothing.
    logging.getLogger("aiokafka.consumer.fetcher").disabled = True
    logging.captureWarnings(True)
