from clinicline.tools.sim.spoken_caller import prompt_in


def record(*lines, events=()):
    return {
        "transcript": [
            {"at": at, "speaker": speaker, "text": text} for at, (speaker, text) in enumerate(lines)
        ],
        "events": [{"type": kind} for kind in events],
        "state": {"asking": "confirm", "asking_about": "identity"},
    }


def test_the_prompt_is_all_that_the_assistant_has_said_since_the_caller_spoke():
    call = record(("agent", "Hello."), ("caller", "Hi."), ("agent", "Thanks."), ("agent", "Ruth?"))
    prompt = prompt_in(call, after=-1, now=9)
    assert (prompt.say, prompt.asking, prompt.subject) == ("Thanks. Ruth?", "confirm", "identity")
    assert prompt_in(call, after=3, now=9) is None
    assert prompt_in(record(("agent", "Hello."), ("caller", "Hi.")), after=-1, now=9) is None


def test_the_safety_question_is_the_prompt_until_it_is_answered():
    def asking(*events):
        return prompt_in(record(("agent", "Is it now?"), events=events), after=-1, now=9).asking

    assert (asking("clarify"), asking("clarify", "answer")) == ("triage", "confirm")
