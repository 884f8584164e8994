import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinicline.daemon.settings.upgrade.baseline import inferred
from clinicline.daemon.settings.upgrade.editions import editions
from clinicline.daemon.settings.upgrade.files import carry
from clinicline.tools.admin.config_folder import shipped_files


def merged(base, new, own, name="file.toml"):
    carried = carry({name: own.encode()}, {name: base.encode()}, {name: new.encode()})
    notes = [(note.kind, note.key) for note in carried.notes]
    return carried.files[name].decode(), notes


@pytest.mark.parametrize(
    ("base", "new", "own", "wanted", "named"),
    [
        ("a=1\nb=1", "a=2\nb=1", "a=1\nb=3", "a=2\nb=3", []),
        ("a=1", "a=2", "a=3", "a=3", ["a"]),
        ("a=1", "a=2", "a=2", "a=2", []),
        ("a=1\nb=1", "a=1\nb=1\nc=1", "a=1\nd=1", "a=1\nc=1\nd=1", []),
        ("a=1\nb=1", "a=1\nb=2", "a=1", "a=1", ["b"]),
        ("a=1\nb=1", "a=1", "a=1\nb=2", "a=1\nb=2", ["b"]),
        ("a=1", "a=1\nb=true", "a=1\nb=false", "a=1\nb=false", ["b"]),
        ("a=['x','y','z']", "a=['x','n','y']", "a=['y','x','z','o']", "a=['y','x','n','o']", []),
        ("a=['x','y']", "a=['x','y','n']", "a=['y']", "a=['y','n']", []),
        ("a=['x']", "a=['n']", "a=['o']", "a=['n','o']", ["a"]),
        ("a=['x']", "a=['x','n']", "a='o'", "a=['n','o']", []),
        ("a=[{k=1}]", "a=[{k=1},{k=2}]", "a=[{k=3}]", "a=[{k=3}]", ["a"]),
        ("", "t={a=1}", "t={b=1}", "t={a=1,b=1}", ["t"]),
        ("t={a=1}", "t={a=1,b=2}", "[t]\na=3", "t={a=3,b=2}", []),
        ("[t]\na=1", "[t]\na=1\nb=2", "t.a=3", "t={a=3,b=2}", []),
        (
            "[[r]]\nid='a'\nv=1\n[[r]]\nid='b'",
            "[[r]]\nid='a'\nv=2\n[[r]]\nid='n'\n[[r]]\nid='b'",
            "[[r]]\nid='o'\n[[r]]\nid='a'\nv=1\nw=1",
            "r=[{id='o'},{id='a',v=2,w=1},{id='n'}]",
            [],
        ),
    ],
)
def test_both_sides_changes_are_kept_and_a_clash_is_named(base, new, own, wanted, named):
    text, notes = merged(base, new, own)
    assert tomllib.loads(text) == tomllib.loads(wanted)
    assert notes == [("check", key) for key in named]
    # An upgrade that was cut short merges its own result again.
    assert tomllib.loads(merged(base, new, text)[0]) == tomllib.loads(wanted)


def test_both_sides_comments_are_kept():
    base = 'a = 1\n\nb = [\n  "x", "y",\n]\n\nc = 1\n'
    new = '# Shipped.\na = 2\n\nb = [\n  "x", "y", "n",\n]\n\nc = 1\n'
    own = 'a = 1\n\nb = [\n  # Ours.\n  "x", "y", "o",\n]\n\nc = 1  # Asked for by Pat.\n'
    text, _ = merged(base, new, own)
    assert tomllib.loads(text) == {"a": 2, "b": ["x", "y", "n", "o"], "c": 1}
    assert all(comment in text for comment in ("# Shipped.", "# Ours.", "# Asked for by Pat."))


def test_an_edit_to_a_phrase_that_is_gone_is_dropped_and_named():
    base = "[say]\nkept='A'\ngone='B'\nunedited='C'"
    text, notes = merged(base, "[say]\nkept='A'", base.replace("B", "Ours"), "flows.toml")
    assert tomllib.loads(text) == {"say": {"kept": "A"}}
    assert notes == [("dropped", "say.gone")]


def test_a_scenarios_lines_are_never_mixed():
    text, notes = merged("lines=['a']", "lines=['a','n']", "lines=['o']", "scenarios/one.toml")
    assert (text, notes) == ("lines=['o']", [("check", "lines")])


def test_a_file_that_is_no_longer_shipped_goes_only_if_it_was_not_edited():
    base = {"scenarios/a.toml": b"a=1", "scenarios/b.toml": b"a=1"}
    assert carry(base | {"scenarios/b.toml": b"a=2"}, base, {}).files == {
        "scenarios/b.toml": b"a=2"
    }


_lists = st.lists(st.sampled_from("abcdef"), unique=True)


@given(_lists, _lists, _lists)
def test_a_list_keeps_every_addition_and_removal(base, new, own):
    text, _ = merged(*(f"a = {items}" for items in (base, new, own)))
    removed = set(base) - (set(new) & set(own))
    assert sorted(tomllib.loads(text)["a"]) == sorted({*new, *own} - removed)


@pytest.mark.parametrize("number", range(len(editions())))
def test_every_edition_is_recognised_and_becomes_todays(number):
    own = editions()[number]
    shipped = shipped_files()
    carried = carry(own, inferred(own, shipped), shipped)
    assert (carried.files, carried.notes) == (shipped, [])


@pytest.mark.parametrize("number", [0, -1])
def test_an_emptied_same_day_list_stays_off(number):
    own = {**editions()[number], "same_day.toml": b""}
    shipped = shipped_files()
    files = carry(own, inferred(own, shipped), shipped).files
    assert not tomllib.loads(files["same_day.toml"].decode()).get("complaint")
