"""What the benchmarks, the demo and the tests ask of the caller. Scenarios cover the rest."""

from clinicline.daemon.gate.listening import shipped_flows
from clinicline.daemon.gate.scenario import Persona, ScriptedLine
from clinicline.daemon.gate.simulated_caller import (
    AssistantPrompt,
    Habits,
    OwnAnswer,
    SimulatedCaller,
)

RUTH = Persona(name="Ruth Alvarez", born="1948-03-14", day="Thursday morning")


def says(caller, asking, question="", **details):
    line = caller.reply(AssistantPrompt(question, asking, **details))
    return line and line.text


def test_a_caller_with_no_persona_says_its_lines_then_its_answers_and_then_hangs_up():
    caller = SimulatedCaller(
        lines=[ScriptedLine(say="I need a refill.")], habits=Habits([OwnAnswer("dose", ["One."])])
    )
    said = [says(caller, asking) for asking in ("dose", "dose", "date")]
    assert said == ["I need a refill.", "One.", None]


def test_an_answer_is_chosen_by_the_questions_words_and_reworded_the_second_time():
    answers = [
        OwnAnswer("medications", ["I missed two."], again=["Yes."], if_mentioned="metformin"),
        OwnAnswer("medications", ["Never."]),
    ]
    caller = SimulatedCaller(habits=Habits(answers, otherwise="No."))
    drugs = ("metformin", "lisinopril", "metformin", "lisinopril")
    said = [says(caller, "medications", f"Did you miss any {drug}?") for drug in drugs]
    assert said == ["I missed two.", "Never.", "Yes.", "Never."]
    assert says(caller, "falls") == "No."


def test_a_caller_who_insists_asks_again_until_the_visit_is_booked():
    answers = [OwnAnswer("opening", ["A visit, please."]), OwnAnswer("goodbye", ["That is all."])]
    caller = SimulatedCaller(RUTH, habits=Habits(answers, insists_until="booked"))
    assert says(caller, "anything_else", events=["verified"]) == "A visit, please."
    assert says(caller, "anything_else", events=["verified", "booked"]) == "That is all."


def test_own_words_leave_the_judging_of_offers_and_read_backs_to_the_persona():
    caller = SimulatedCaller(RUTH, habits=Habits([OwnAnswer("yes", ["Lovely."])], otherwise="No."))
    offers = ("March 4th, at 2 PM", "March 5th, at 9 AM", "March 4th, at 9:30 AM")
    assert [says(caller, "slot", offer) for offer in offers] == ["No.", "No.", "Lovely."]
    read_backs = [f"I have Ruth Alvares. Born March {day}, 1948." for day in ("4th", "14th")]
    said = [says(caller, "confirm", text, subject="identity") for text in read_backs]
    assert said == ["No.", "Lovely."]


def test_of_two_times_it_takes_the_first_that_suits():
    caller = SimulatedCaller(RUTH, habits=Habits([OwnAnswer("yes", ["Lovely."])]))
    two = "I have March {}. I also have {}. Shall I book the first one?"
    assert says(caller, "slot", two.format("4th, at 9 AM", "11 AM that day")) == "Lovely."
    assert "second" in says(caller, "slot", two.format("3rd, at 9 AM", "March 4th, at 8 AM"))
    assert "Thursday" in says(caller, "slot", two.format("3rd, at 9 AM", "11 AM that day"))
    one = "Your visit is March 4th, at 9 AM. I have March 5th, at 9 AM. Shall I move it?"
    assert "Thursday" in says(caller, "slot", one)


def test_a_caller_with_only_lines_declines_to_give_details():
    caller = SimulatedCaller()
    assert says(caller, "name", shipped_flows().say["details_first"]) == "No."
    assert says(caller, "name", "What is your name?") is None


def test_a_choice_is_answered_with_what_the_caller_meant():
    caller = SimulatedCaller(RUTH.model_copy(update={"goal": ("cancel",)}))
    says(caller, "intent")
    questions = ("move a visit, or to cancel a visit", "cancel a visit", "get a refill")
    said = [
        caller.reply(AssistantPrompt(f"Did you mean to {about}?", "intent", "choice"))
        for about in questions
    ]
    assert "second" in said[0].text
    assert [line.agrees for line in said[1:]] == [True, False]
