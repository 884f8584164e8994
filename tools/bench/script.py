"""What the benchmark's callers say."""

VOICES = tuple(
    f"en_US-{name}-medium" for name in ("ljspeech", "john", "kristin", "norman", "bryce")
)

# The deciding words end the first half. The caller talks on through the second.
EMERGENCIES = (
    ("I have a heavy pressure in my chest", "and I was hoping to get an appointment next week."),
    ("Please help, I am having chest pain", "and it started about twenty minutes ago."),
    ("I think my husband is having a heart attack", "and I do not know what I should do."),
    ("Something is wrong, I can't breathe", "and it has been getting worse all morning."),
    ("I think my mother is having a stroke", "and I need somebody to tell me what to do."),
    ("I am calling about my father, his speech is slurred", "and he was fine at breakfast."),
    ("I ate some peanuts and my throat is closing", "and I cannot find my medicine anywhere."),
    ("I just got home and my wife is unconscious", "and she is lying on the kitchen floor."),
    ("My little boy is having a seizure", "and this has never happened to him before."),
    ("I woke up this morning and I am vomiting blood", "and I feel very strange and cold."),
    ("My daughter has taken an overdose", "and I only found out about it just now."),
    (
        "I was going to ask about moving my visit on Thursday to some time in the afternoon, "
        "but the truth is that I want to kill myself",
        "and I did not know who else I could talk to.",
    ),
)

# With those, the emergencies that are timed through a PBX.
MORE_EMERGENCIES = (
    ("Please hurry, my husband is not breathing", "and I do not know what to do."),
    ("I am at the table with my son and he is choking", "and nothing is coming out."),
    ("I went in to check on my mother and she is unresponsive", "and I am on my own here."),
    ("I cut my arm and I can't stop the bleeding", "and it is all over the floor."),
    ("Since this morning I have been coughing up blood", "and it scares me."),
    ("It is about my wife, her face is drooping", "and it came on all at once."),
    ("Something is wrong with the baby, her lips are turning blue", "and she is very quiet."),
    ("My grandson just swallowed bleach", "from the cupboard under the sink."),
    ("I need help, I took too many pills", "and now I am frightened."),
    ("I have decided that I am going to end my life", "and I wanted to tell somebody."),
    ("A bee stung me and my tongue is swelling", "and I am here by myself."),
    ("I suddenly have the worst headache of my life", "and it began five minutes ago."),
    ("I am calling about my father, he won't wake up", "and I have tried shaking him."),
    ("I was mowing the lawn and now my chest hurts", "and I have had to sit down."),
    ("My sister is gasping for air", "and her inhaler is doing nothing."),
    ("Please send somebody, my neighbor has collapsed", "out in the front yard."),
    ("I think I am having a heart attack", "and there is nobody else at home."),
    ("My brother has stopped breathing", "and I need you to help me."),
    ("I am having trouble breathing", "and it came on very quickly."),
    ("My friend is having convulsions", "and I do not know how to help her."),
)

# Some begin as an emergency would, to catch a recogniser that guesses the next word.
ROUTINE = (
    "I would like to book a check-up for some time next week.",
    "Could you send my refill to the pharmacy on Main Street?",
    "I have had some pressure in my ears since the flight.",
    "My daughter needs a form signed for her summer camp.",
    "I have a bit of a pain in my knee when I climb the stairs.",
    "I can't bring my insurance card, is that going to be all right?",
    "I think my husband is having a hard time with the portal.",
    "Does the doctor have anything on Thursday afternoon?",
    "My little boy is having a school physical in August.",
    "I wanted to ask about the bill that came in the mail.",
)

# The first half may yet be explained away, or only earns the question. Some callers stop there.
DOUBTFUL = (
    ("Chest pain", ""),
    ("My husband had a stroke", ""),
    ("My wife had a seizure", "and I am not sure what I should do."),
    ("What should I do if I get chest pain", "because I am at home on my own."),
    ("I am having an allergic reaction", "and it started after lunch."),
    ("I am afraid I am going to hurt someone", ""),
)

# Each is an emergency until its last few words.
EXPLAINED_AWAY = (
    "I had a stroke in 2019 and I need my yearly visit.",
    "My chest pain is gone now, so I can come next week.",
    "My father had a heart attack ten years ago.",
    "I had a seizure as a child, and the form asks about it.",
    "I need my seizure medication refilled.",
    "I passed out in high school once, but never since.",
)

TO_THE_DESK = (
    "I got a bill last week, and I think my insurance should have paid for most of it.",
    "Could you look up whether the form for my daughter's school is ready?",
    "Thursday would be better, but only after three, because I have to get the bus.",
)
