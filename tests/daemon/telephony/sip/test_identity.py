import pytest

from clinicline.daemon.telephony.sip.identity import number_in


@pytest.mark.parametrize(
    ("address", "number"),
    [
        ('"Ruth" <sip:+12025550100@pbx;user=phone>', "+12025550100"),
        ("sip:%2B12025550100;npdi@pbx", "+12025550100"),
        ("<tel:2025550100;ext=1>", "2025550100"),
        ("sip:Anonymous@anonymous.invalid", ""),
        ("sip:1%0D%0AX-Other%3A1@pbx", ""),
        ("sip:pbx", ""),
    ],
)
def test_a_callers_number_is_kept_only_if_it_is_safe_in_a_header(address, number):
    assert number_in(address) == number
