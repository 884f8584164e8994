"""The English of websites: how a question begins, and the words that only make sense on screen."""

import re


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


QUESTION_LABEL = _pattern(r"(?:q|question) ?\d{0,3} ?(?:[:.)]|[-\u2013\u2014] )\s*")
ANSWER_LABEL = _pattern(r"(?:a|ans|answer) ?\d{0,3} ?(?::|[.)](?= |$)|[-\u2013\u2014] )\s*")
INLINE_ANSWER_LABEL = re.compile(r"\s(?:A|Answer):\s")
QUESTION_START = _pattern(
    r"(?:who|what|when|where|why|how|which|do|does|did|is|are|am|can|could|may|must|will|would"
    r"|should)\b"
)
# What follows such a title is a welcome, and no answer.
PAGE_TITLE = _pattern(
    r"\b(?:faqs?|(?:frequently|commonly) asked|common questions|questions (?:and|&) answers)\b"
)

# The answer above has ended. Nothing counts from here to the next heading.
END_OF_ANSWER = _pattern(
    r"^\W*(?:(?:back|return|go|scroll) to (?:the )?top|top(?: of (?:the )?page)?\W*$"
    r"|was this \w* ?helpful|did (?:this|that) (?:answer|help)|share this|print this page"
    r"|(?:page )?last (?:updated|reviewed|modified)|skip to |copyright\b|©)"
    r"|\ball rights reserved\b|\b(?:we|(?:web)?site) uses? cookies\b"
)
# A heading with nothing under it that a caller would ask for.
FOOTER_HEADING = _pattern(
    r"(?:(?:quick|useful|helpful|related) (?:links|articles|pages)|(?:main )?menu|navigation"
    r"|(?:follow|connect with) us\b.{0,40}|stay connected|(?:table of )?contents|on this page"
    r"|(?:subscribe|sign up) (?:to|for) our newsletter|we value your privacy"
    r"|cookie (?:settings|notice|policy|preferences|consent)"
    r"|(?:still have|have more|have other) (?:a )?questions?\b.{0,100}"
    r"|(?:didn't|can't|don't) (?:find|see) (?:what|your|the answer)\b.{0,100})\W*"
)
# A button or a link, once a paste has lost its address.
BUTTON = _pattern(
    r"\W*(?:(?:learn|read|see|show|view|find out) (?:more|less|all)(?: here| (?:about|on) [^.,]+)?"
    r"|more (?:info|information|details)|(?:expand|collapse|accept|reject)(?: all)?(?: cookies)?"
    r"|(?:book|schedule|apply|register|pay|call) (?:now|online)|get directions|view (?:on )?map"
    r"|download(?: (?:the )?(?:pdf|form))?|contact us|privacy policy|terms of (?:use|service))\W*"
)
POINTS_AT_SCREEN = _pattern(
    r"\b(?:(?:click|tap)(?:ing)? (?:on )?(?:here|below|above|th(?:is|e) (?:\w+ ){0,3}"
    r"(?:link|button))"
    r"|(?:this|the following) link|(?:link|button|map|form) (?:below|above)"
    r"|(?:found|download\w*|learn more|read more|sign up|available online) "
    r"(?:[\w-]+ ){0,4}here\W*$)"
    r"|\b(?:are|is|see|listed|shown|table|chart) (?:below|above)\W*$"
)
EMPTY_LINK_TEXT = _pattern(r"(?:click |tap )?here|(?:this )?(?:link|page)")
BEFORE_ADDRESS = r"(?:at|on|via|from|through)"
# Where a sentence can be cut short and still stand.
ALTERNATIVE = _pattern(r",? or |, and |; | [-\u2013\u2014] ")
# A table cell that is a value, and so is not in the heading row.
CELL_VALUE = _pattern(r".*\d.*|yes|no|closed|free|none|n/a")
ABBREVIATION = _pattern(r"\b(?:dr|drs|mr|mrs|ms|st|ste|ave|rd|blvd|e\.g|i\.e|vs|[a-z])\.$")
