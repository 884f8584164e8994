"""The error message for a CSV file that has bad rows."""

_MOST_SHOWN = 20


def problem_report(problems: list[str], conclusion: str) -> str:
    lines = problems[:_MOST_SHOWN]
    if len(problems) > _MOST_SHOWN:
        lines.append(f"And {len(problems) - _MOST_SHOWN} more.")
    return "\n".join([*lines, conclusion])
