"""Progress of long work. The package logs it, and the command line shows it."""

import logging

LOGGER = logging.getLogger("rateplan.progress")


def report(doing: str) -> None:
    LOGGER.info(doing)
