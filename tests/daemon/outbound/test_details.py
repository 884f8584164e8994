"""The value that is parsed from an answer, for each kind of item."""

from datetime import date

import pytest

from clinicline.daemon.outbound import details
from clinicline.daemon.settings.content.outbound import load_outbound_script

SCRIPT = load_outbound_script(None)


@pytest.mark.parametrize(
    ("item", "text", "value"),
    [
        ("send_to", "It's two oh two, five five five, zero one four two.", "202-555-0142"),
        ("send_to", "Send it 2804-555-0188.", "804-555-0188"),
        ("send_to", "It's 555-0142.", None),
        ("send_to", "You can email it to him.desk@lake.example.", "him.desk@lake.example"),
        ("send_to", "Sure, it's R-O-I, at L-A-K-E, dot org.", "roi@lake.org"),
        ("turnaround", "About 325 business days.", "3-5 business days"),
        ("turnaround", "A couple of weeks.", "2 weeks"),
        ("amount", "We paid $1,204.50 on the 3rd.", "1204.50"),
        ("amount", "One hundred forty two dollars and five cents.", "142.05"),
        ("reference", "The reference number is SF 0 to 956 8.", "SF029568"),
        ("reference", "It's KS in King and as in Nancy. 3 4 1 3.", "KN3413"),
        ("reference", "OK, I have a call ID, AM7781.", "AM7781"),
        ("reference", "I don't have one.", None),
        ("status", "It has not been paid, it's still pending.", "pending"),
        ("handled_by", "We don't use a third party, we do it ourselves.", "in house"),
        ("records", "Labs and operative notes, but no imaging.", "lab results, operative reports"),
        ("established", "No, she is not a patient here.", "no"),
        ("denial_reason", "It denied as a duplicate clam.", "duplicate claim"),
        ("cause", "All right. I'm sorry about that. A van broke down.", "A van broke down"),
        ("cause", "Um, it was because of a flat tire.", "a flat tire"),
        ("expected", "It will be there on Thursday.", "2027-03-04"),
        ("contact", "Just ask for Denise.", "Denise"),
    ],
)
def test_a_detail(item, text, value):
    spec = SCRIPT.tasks.item[item]
    cues = SCRIPT.cues(text)
    assert details.parse(item, spec, cues, date(2027, 3, 1), asked=True) == value
