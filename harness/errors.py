"""Errors that the user can mend. Commands print them without a traceback."""


class HarnessError(Exception):
    """Names what is wrong and the way out."""


class ConfigError(HarnessError):
    """A key or value that cannot be run."""


class ModeError(ConfigError):
    """A use of the simulator that the declared mode does not allow."""


class StudyError(HarnessError):
    """A study folder that cannot be read or written."""


class EnvError(HarnessError):
    """An environment broke Gymnasium's contract, raised an exception or died."""


class ContractError(HarnessError):
    """A check of `harness.contracts` has failed. Says what differed."""
