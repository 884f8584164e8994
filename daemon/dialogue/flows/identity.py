"""Finding out who the patient is, and whether this caller may speak for them.

Until the caller is verified, every reply follows from their own words alone. Nothing is read from
a record, and a record that is near, confidential or someone else's sounds just like none.
"""

from dataclasses import replace
from datetime import date

from clinicline.daemon.dialogue.jobs import LookUpPatient, PatientsBorn, Steps, ask
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.nlu.evidence import is_a_guess, is_sure
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import Identity, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.name_matching import letters
from clinicline.daemon.lang.en.names import Name, Spelt, passes_for
from clinicline.daemon.practice.interface import Patient, age_on

_MAX_FAILED_CHECKS = 2
_MAX_REJECTIONS = 2
_LONGEST_NAME_WORDS = 6


def recall_name(turn: Turn) -> None:
    """One that was given for a message is not asked for again."""
    who = turn.state.identity
    if who.name or who.relation:
        return
    for task in turn.state.finished:
        who.name = task.fields.get("caller_name") or who.name


def _set_name(turn: Turn, name: Value[Name], others: tuple[Name, ...]) -> None:
    who = turn.state.identity
    who.name = name
    who.other_hearings = others
    who.match = None


def _details(who: Identity) -> list[object]:
    return [held and held.value for held in (who.name, who.birth_date, who.caller_name)]


def _answered_name(turn: Turn, earlier: Name, misheard: Name) -> Value[Name] | None:
    if misheard and not earlier:
        whole = turn.read(lambda s: name if len(name := s.respelt_name(misheard)) > 1 else None)
        return whole or turn.read(lambda said: said.respelt_name(misheard))
    whole = turn.read(lambda said: said.whole_name(earlier))
    if not whole and earlier and not turn.typed:
        # Asked twice: "Nguyen" is written as "new in", and neither word can be a name.
        whole = turn.read(lambda said: said.words_from(earlier[0]))
    return whole or turn.read(lambda said: said.name(earlier))


def _patients_name(turn: Turn, earlier: Name, tagged: Value[Name] | None) -> Value[Name] | None:
    """The name's own grammar knows spelling. The tagged words serve where more was said."""
    who = turn.state.identity
    said = turn.said
    answered = _answered_name(turn, earlier, who.misheard)
    is_whole = answered and len(answered.value) > 1
    if said.answer in ("no", "unsure") and not (tagged or is_whole):
        return None
    says_more = len(said.frame.spans) > 1 or said.word_count > _LONGEST_NAME_WORDS
    is_spelt = answered and any(isinstance(word, Spelt) for word in answered.value)
    if tagged and len(tagged.value) > 1 and (not is_whole or (says_more and not is_spelt)):
        return tagged
    return answered or tagged


def _hearings(turn: Turn, earlier: Name, misheard: Name) -> tuple[Name, ...]:
    """The answer, by each of its readings."""
    if not misheard:
        return tuple(said.name(earlier) for said in turn.readings)
    names = (s.name(earlier) if earlier else s.respelt_name(misheard) for s in turn.readings)
    # Spelt letters come back in clumps, like "NG UYE N", that are no name's words.
    clumps = ((Spelt("".join([*earlier[:1], said.text])),) for said in turn.readings)
    return (*names, *clumps)


def take_details(turn: Turn) -> bool:
    """A name or a birth date, asked for or not. True if there was one."""
    who = turn.state.identity
    subject = turn.state.asking.subject
    before = _details(who)
    correcting = subject == "identity" and not turn.said.agrees
    expected = correcting or subject == "birth_date"
    read = turn.read if subject == "birth_date" else turn.read_unasked
    born = read(lambda said: said.birth_date(expected=expected))
    if who.verified:
        if not (born and turn.said.means("correction") and born.value != who.patient.birth_date):
            return False
        who.verified = False
        if who.name and not who.name.line:
            # On a care call it came from the record.
            who.name = None
    earlier = who.name.value if who.name else ()
    own = turn.read_unasked(lambda said: said.own_name)

    def unasked(said: Utterance) -> Name:
        if who.relation and said.patient_names:
            return said.patient_names[0]
        return said.own_name if correcting or not who.relation else ()

    theirs = turn.read_unasked(unasked)
    if who.relation and turn.said.patient_names[1:]:
        turn.state.next_patients = tuple(turn.said.patient_names[1:])
    if subject == "caller_name":
        earlier = who.caller_name.value if who.caller_name else ()
        who.caller_name = _answered_name(turn, earlier, who.misheard_caller) or who.caller_name
        who.callers_other_hearings = _hearings(turn, earlier, who.misheard_caller)
    elif subject == "name" and (name := _patients_name(turn, earlier, theirs)):
        _set_name(turn, name, _hearings(turn, earlier, who.misheard))
    elif theirs and (not who.name or correcting):
        _set_name(turn, theirs, tuple(map(unasked, turn.readings)))
    elif correcting and not born and turn.said.corrects_a_name(earlier):
        spelt = turn.said.name(earlier)
        if len(spelt) > 1:
            _set_name(turn, Value(spelt, 1 if turn.typed else 0.7, turn.state.lines), ())
    # A bare name that answers "What is the patient's name?" is not the caller's.
    is_their_own = subject not in ("name", "identity") or bool(turn.said.patient_names)
    if who.relation and own and not who.caller_name and is_their_own:
        who.caller_name = own
    if born and (not who.birth_date or born.value != who.birth_date.value):
        who.birth_date = born
        who.match = None
        dates = (said.birth_date(expected=expected) for said in turn.readings)
        who.other_dates = tuple(dict.fromkeys(day for day in dates if day and day != born.value))
    repeated = who.misheard and subject == "name" and who.name and len(who.name.value) > 1
    return bool(repeated) or before != _details(who)


def _start_over(who: Identity) -> None:
    who.misheard = who.name.value if who.name else who.misheard
    who.name = None
    who.birth_date = None
    who.match = None
    who.other_hearings = ()


def on_read_back(turn: Turn, *, agreed: bool, corrected: bool) -> None:
    who = turn.state.identity
    if agreed and not corrected and who.name and who.birth_date:
        who.name = who.name.as_confirmed()
        who.birth_date = who.birth_date.as_confirmed()
        return
    who.rejections += 1
    if who.name and who.birth_date and not corrected:
        who.refused += ((who.name.value, who.birth_date.value),)
    if who.rejections > _MAX_REJECTIONS:
        turn.to_staff("not_verified")
    elif not corrected and turn.said.digits:
        who.name = who.name and who.name.as_confirmed()
        who.birth_date = None
        who.match = None
    elif not corrected:
        born = who.birth_date
        _start_over(who)
        if born and is_sure(born) and not turn.typed and who.rejections == 1:
            # It was plainly heard, so the name is what was wrong.
            who.birth_date = born


def _as_given(name: Value[Name]) -> Name:
    """Whoever types a name has spelt it."""
    is_typed = name.confidence == 1
    has_spelling = any(isinstance(word, Spelt) for word in name.value)
    return tuple(map(Spelt, name.value)) if is_typed and not has_spelling else name.value


def _may_stand_for(other: Name, name: Name) -> bool:
    if not any(isinstance(word, Spelt) for word in other):
        return other != name and passes_for(other, name)
    spoken = (word for word in other if not isinstance(word, Spelt))
    return all(any(passes_for((word,), (taken,)) for taken in name) for word in spoken)


def _is_called(
    turn: Turn, name: Value[Name], others: tuple[Name, ...], given: list[str], family: str
) -> bool:
    """Another recogniser's hearing counts if each word was spelt, or passes for one taken down."""
    hearings = [_as_given(name), *(other for other in others if _may_stand_for(other, name.value))]
    return any(turn.language.names.is_same(heard, given, family) for heard in hearings)


def _only_match(
    turn: Turn, name: Value[Name], born: date, born_that_day: list[Patient]
) -> Patient | None:
    """Of two who sound alike, neither is taken until the caller has spelt."""
    who = turn.state.identity
    names = turn.language.names
    alike = [p for p in born_that_day if names.is_same(name.value, p.given_names, p.family_name)]
    if len(alike) > 1 and not who.misheard:
        return None
    refused = {letters("".join(each)) for each, day in who.refused if day == born}
    others = tuple(each for each in who.other_hearings if letters("".join(each)) not in refused)
    # A nickname counts only if nobody has the name itself.
    for given in (list, names.with_nicknames):
        found = [
            patient
            for patient in born_that_day
            if _is_called(turn, name, others, given(patient.given_names), patient.family_name)
        ]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _drop_guesses(who: Identity) -> None:
    """Reading back a guess wastes a turn. Each detail is dropped once at most."""
    if who.name and len(who.name.value) > 1 and is_a_guess(who.name) and not who.misheard:
        who.misheard = who.name.value
        who.name = None
    if who.birth_date and is_a_guess(who.birth_date) and not who.doubted_birth_date:
        who.doubted_birth_date = True
        who.birth_date = None


def _ask_for_what_is_missing(turn: Turn) -> None:
    who = turn.state.identity
    _drop_guesses(who)
    again = bool(turn.state.misses)
    whose = "patient_" if who.relation else ""
    if not who.name and who.misheard:
        request = turn.phrase("spell_full_name")
        if isinstance(who.misheard[-1], Spelt) and not turn.typed:
            request += " " + turn.phrase("spell_with_words")
        turn.ask("name", "name", "name", request)
    elif not who.name:
        turn.ask("name", "name", "name", turn.phrase("spell_name" if again else f"{whose}name"))
    elif len(who.name.value) < 2 and who.misheard:
        turn.ask("name", "name", "name", turn.phrase("spell_last_name"))
    elif len(who.name.value) < 2:
        request = turn.phrase("last_name")
        if who.relation and turn.state.asking.subject != "name":
            request = turn.phrase("last_name_of", name=who.name.value[0])
        turn.ask("name", "last_name", "name", turn.phrase("spell_name") if again else request)
    elif not who.birth_date:
        again = again or who.doubted_birth_date or bool(who.rejections or turn.state.failed_checks)
        phrase = "birth_date_again" if again else f"{whose}birth_date"
        turn.ask("birth_date", "birth_date", "birth_date", turn.phrase(phrase))


def _ask_for_the_callers_name(turn: Turn) -> None:
    who = turn.state.identity
    phrase = "caller_name"
    if who.misheard_caller:
        phrase = "spell_last_name" if who.caller_name else "spell_caller_name"
    turn.ask("caller_name", "name", "caller_name", turn.phrase(phrase))


def _fail(turn: Turn, reason: str) -> None:
    """The words are the same whatever the reason, which only staff are told."""
    state = turn.state
    who = turn.state.identity
    state.failed_checks += 1
    turn.event("not_verified")
    turn.say("not_verified")
    who.match = None
    if state.failed_checks >= _MAX_FAILED_CHECKS:
        turn.to_staff(reason)
    elif who.caller_name:
        who.misheard_caller = who.caller_name.value
        who.caller_name = None
    # Staff who take the call are told the name that was given.
    if not state.outcome:
        _start_over(who)


def _is_caller(turn: Turn, given: list[str], family: str) -> bool:
    who = turn.state.identity
    name = who.caller_name
    others = who.callers_other_hearings
    return name is not None and _is_called(turn, name, others, given, family)


def _admit(turn: Turn, patient: Patient, *, is_a_child: bool) -> None:
    who = turn.state.identity
    if patient.confidential:
        _fail(turn, "confidential")
        return
    # Pat may ring for Patricia, so a nickname will do only if the patient was given by it too.
    is_one_name = who.caller_name and who.name and who.caller_name.value == who.name.value
    is_the_patient = is_one_name or _is_caller(turn, patient.given_names, patient.family_name)
    if is_the_patient and not is_a_child:
        # The caller only mentioned a relative.
        who.relation = ""
        who.caller_name = None
    nicknames = turn.language.names.with_nicknames
    on_file = (
        c for c in patient.contacts if _is_caller(turn, nicknames([c.given_name]), c.family_name)
    )
    who.caregiver = next(on_file, None)
    if (who.relation or is_a_child) and not who.caregiver:
        _fail(turn, "caller_not_on_file")
        return
    who.verified = True
    turn.state.failed_checks = 0
    turn.event("verified", patient_id=patient.id, **{"by": "caregiver"} if who.caller_name else {})


def _check(turn: Turn, born: date) -> Steps[None]:
    """The age is from the date that was given, so its questions do not show that it is on file."""
    who = turn.state.identity
    youngest, oldest = turn.settings.practice.private_ages
    age = age_on(born, turn.now.date())
    if youngest <= age <= oldest:
        turn.to_staff("adolescent")
        return
    has_given_own_name = who.caller_name and len(who.caller_name.value) > 1
    if (who.relation or age < youngest) and not has_given_own_name:
        _ask_for_the_callers_name(turn)
        return
    if who.match and not who.match.confidential and turn.settings.ehr.base_url:
        # A search gives no lists, and none is fetched for someone who is only a candidate.
        who.match = yield from ask(LookUpPatient(who.match.id))
    if who.match:
        _admit(turn, who.match, is_a_child=age < youngest)
    else:
        _fail(turn, "not_verified")


def _needs_no_read_back(turn: Turn, name: Value[Name], born: Value[date]) -> bool:
    """A booking that still has questions to ask is spared one, if an adult was plainly heard.

    The caller is then verified at once, so skipping it gives nothing away.
    """
    state = turn.state
    who = state.identity
    task = state.task
    has_questions = task and task.flow == "book" and not {"reason", "date"} <= task.fields.keys()
    is_adult = age_on(born.value, turn.now.date()) > turn.settings.practice.private_ages[1]
    is_plain = is_sure(name) and is_sure(born) and not (who.rejections or state.failed_checks)
    is_open = who.match and not (who.match.confidential or who.relation or state.care.symptoms)
    return bool(has_questions and is_adult and is_plain and is_open)


def identify(turn: Turn) -> Steps[None]:
    """One step towards verification."""
    who = turn.state.identity
    _ask_for_what_is_missing(turn)
    if turn.has_replied or not (who.name and who.birth_date):
        return
    if who.name.confirmed and who.birth_date.confirmed:
        yield from _check(turn, who.birth_date.value)
        return
    # A hearing that the caller has refused is passed over. The less sure detail changes first.
    names = (who.name.value, *(other for other in who.other_hearings if len(other) > 1))
    days = (who.birth_date.value, *who.other_dates)
    if who.name.confirmed or who.name.confidence > who.birth_date.confidence:
        pairs = [(name, day) for name in names for day in days]
    else:
        pairs = [(name, day) for day in days for name in names]
    name, born = min(pairs, key=who.refused.count)
    who.name = replace(who.name, value=name, confirmed=False)
    who.birth_date = replace(who.birth_date, value=born)
    patients = yield from ask(PatientsBorn(born))
    who.match = _only_match(turn, who.name, born, patients)
    may_skip = _needs_no_read_back(turn, who.name, who.birth_date)
    if may_skip and who.match and turn.settings.ehr.base_url:
        # A restriction may show only in the whole chart, and must sound the same as no record.
        who.match = yield from ask(LookUpPatient(who.match.id))
    if may_skip and who.match and not who.match.confidential:
        who.name = who.name.as_confirmed()
        who.birth_date = who.birth_date.as_confirmed()
        who.was_not_read_back = turn.state.lines
        turn.say("thanks_by_name", name=spoken_forms.spoken(name))
        _admit(turn, who.match, is_a_child=False)
        return
    details = {"name": spoken_forms.spoken(name), "born": spoken_forms.spoken(born)}
    turn.confirm("identity", turn.phrase("read_back_identity", **details))
