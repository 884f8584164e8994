"""A small EHR with only a screen, which config/recipe.toml fits. `quirks` make it misbehave."""

import secrets
import threading
from html import escape
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

USER = "line.robot"
PASSWORD = "plum-Tree-7731"
_LISTS = {
    "notes": ("Notes", "New note", ("Type", "Title", "Note")),
    "encounters": ("Encounters", "New encounter", ("Title", "Diagnosis codes")),
    "plan": ("Care plan", "New change", ("Title", "Change")),
}
_STYLE = "body{font:15px sans-serif;margin:2em}label,output{margin:.3em}form p{margin:.6em 0}"
_RESTYLED = "body{font:20px serif;background:#123;color:#fed;direction:rtl}a{color:#fc6}"
# The list comes late, as it does in an EHR that draws its pages in the browser.
_LATE = "<script>setTimeout(() => late.replaceWith(late.content), 300)</script>"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _handle(self):
        ehr = self.server
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        form = dict(parse_qsl(body or url.query))
        cookie = SimpleCookie(self.headers["Cookie"])
        session = cookie["s"].value if "s" in cookie else ""
        headers = {}
        if form.get("User name") == USER and form.get("Password") == PASSWORD:
            ehr.sessions.add(session := secrets.token_hex(8))
            headers["Set-Cookie"] = f"s={session}; Path=/"
        page = ehr.page(self.command, url.path.strip("/").split("/"), form, session)
        self.send_response(200)
        for name, value in {"Content-Type": "text/html; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page.encode())

    do_GET = _handle
    do_POST = _handle


class DemoEhr(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.patients = {
            "10420": ("Sparrow, Edith", "02/01/1951"),
            "1042": ("Sparrow, Edith", "06/09/1944"),
        }
        self.quirks = set()
        self.sessions = set()
        self.saved = []
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def _once(self, quirk):
        had = quirk in self.quirks
        self.quirks.discard(quirk)
        return had

    def _in_order(self, parts):
        parts = list(parts)
        if "restyled" in self.quirks:
            parts.reverse()
        return "".join(parts)

    def _field(self, name, value=""):
        label = "Narrative" if name == "Note" and "renamed" in self.quirks else name
        number = secrets.token_hex(3)
        key = f'id="f{number}" name="{name}"'
        if name == "Type":
            options = (
                f"<option {'selected' if o == value else ''}>{o}</option>"
                for o in ("Visit", "Telephone")
            )
            box = f"<select {key}>{''.join(options)}</select>"
        elif name in ("Title", "User name", "Password"):
            kind = "password" if name == "Password" else "text"
            box = f'<input {key} type={kind} size=60 value="{escape(value)}">'
        else:
            limit = "maxlength=20" if "short field" in self.quirks else ""
            box = f"<textarea {key} {limit} rows=8 cols=70>{escape(value)}</textarea>"
        return f'<p><label for="f{number}">{label}</label> {box}</p>'

    @staticmethod
    def _shown(label, value):
        return f'{label}: <output aria-label="{label}">{escape(value)}</output>'

    def _search(self, words):
        found = (
            f'<tr><td><a href="/{key}">{name}</a></td><td>{born}</td><td>{key}</td></tr>'
            for key, (name, born) in self.patients.items()
            if words and words.lower() in name.lower()
        )
        box = '<input type=search name=q aria-label="Find a patient"><button>Search</button>'
        return f'<form action="/">{box}</form><table>{self._in_order(found)}</table>'

    def _entry(self, number):
        fields = (self._field(*each) for each in self.saved[number]["fields"].items())
        return self._shown("Record number", f"R-{500 + number}") + self._in_order(fields)

    def _list(self, method, key, kind, rest, form):
        title, new, names = _LISTS[kind]
        if method == "POST":
            longest = 20 if "cuts on saving" in self.quirks else None
            fields = {
                name: form.get(name, "")[: None if name == "Title" else longest] for name in names
            }
            self.saved.append({"patient": key, "kind": kind, "fields": fields})
            return self._entry(len(self.saved) - 1)
        if rest == ["new"]:
            warning = "<p role=alert>This chart is locked.</p>" if "warns" in self.quirks else ""
            parts = self._in_order([*map(self._field, names), "<button>Save</button>"])
            return f"{warning}<form method=post>{parts}</form>"
        if rest:
            return self._entry(int(rest[0]))
        links = "".join(
            f'<li><a href="/{key}/{kind}/{number}">{escape(each["fields"]["Title"])}</a>'
            for number, each in enumerate(self.saved)
            if (each["patient"], each["kind"]) == (key, kind)
        )
        adds = f'<a href="/{key}/{kind}/new">{new}</a>'
        region = f'<section aria-label="{title}">{adds}<ul>{links}</ul></section>'
        return f"<template id=late>{region}</template>{_LATE}"

    def _chart(self, method, path, form):
        key, *rest = path
        name, born = self.patients[key]
        facts = {"Patient name": name, "Date of birth": born, "MRN": key}
        tabs = (f' <a href="/{key}/{kind}">{each[0]}</a> ' for kind, each in _LISTS.items())
        banner = self._in_order(self._shown(*fact) for fact in facts.items())
        main = self._list(method, key, rest[0], rest[1:], form) if rest else ""
        return self._in_order([f"<h1>{banner}</h1>", f"<nav>{self._in_order(tabs)}</nav>", main])

    def page(self, method, path, form, session):
        is_saving = method == "POST" and path[-1] == "new"
        if path[-1] == "new" and self._once(
            "expires at saving" if is_saving else "expires at the form"
        ):
            self.sessions.clear()
        chart = ""
        if session in self.sessions and path[0] in self.patients:
            chart = self._chart(method, path, form)
        if is_saving and self._once("expires after saving"):
            self.sessions.clear()
        if session in self.sessions:
            main = f"<p>Signed in as <b>{USER}</b></p>{chart or self._search(form.get('q'))}"
        else:
            fields = self._in_order(
                self._field(name, form.get(name, "")) for name in ("User name", "Password")
            )
            fields += "<button>Sign in</button>"
            main = f'<h1>Sign in</h1><form method=post action="/">{fields}</form>'
        style = _RESTYLED if "restyled" in self.quirks else _STYLE
        return f"<!doctype html><title>Demo EHR</title><style>{style}</style>{main}"
