"""What callers say in the load test that `doctor` and the benchmarks share."""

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
