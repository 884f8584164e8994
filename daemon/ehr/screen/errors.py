"""Why work on the EHR's screen stopped. No message holds a patient's details or a credential."""


class ScreenError(Exception):
    """Something was not as the recipe has it. A person must look."""


class SignedOut(ScreenError):
    """It may be begun again."""


class Unreachable(ScreenError):
    """Nothing was touched, so it may be tried later."""
