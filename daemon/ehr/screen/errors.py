"""Why work on the EHR's screen stopped. No message holds a patient's details or a credential."""


class ScreenError(Exception):
    """Something was not as the recipe has it. A person must look."""


class SignedOut(ScreenError):
    """The EHR ended the session. The entry may be started again."""


class Unreachable(ScreenError):
    """The EHR's page did not load. Nothing was touched, so a retry is safe."""
