import pytest

from dume.kinds.cards.personal import remove_personal_data

GONE = {
    "email": [
        "<|mira.k+x@mail.example.co.uk|>.",
        "?to=|mira%40example.org|&a",
        "|żak@przykład.pl|",
    ],
    "ip_address": [
        "from |203.0.113.7|.",
        "db/|10.0.4.12|:5432",
        "IP=|192.168.1.20|,",
        "[|2001:db8::8a2e:370:7334|]:443",
        "ip:|fe80::1|",
        "::ffff:|198.51.100.4|",
        "log\\n|198.51.100.4|",
    ],
    "card_number": [
        "paid with |4111111111111111|.",
        "|5555-5555-5555-4444| 12/27",
        "in 2026 |4111 1111 1111 1111|",
        "|3782 822463 10005|",
        "card_id=|4242424242424242|",
    ],
    "national_id": [
        "|078-05-1120|",
        "SSN: |078051120|",
        "|AB 12 34 56 C|",
        "passport no |X1234567|",
    ],
    "phone": [
        "|+1 (415) 555-0132|.",
        "|+442079460958|",
        "|+49 30 901820|",
        "|(415) 555-0132|",
        "|415.555.0132|",
        "|1-800-555-0199|",
        "|020 7946 0958|",
        "|06 39 98 12 34|",
        '"phone_number": "|4155550132|"',
    ],
}
KEPT = [
    "v1.2.3.4, version 10.0.19.1, Version=4.0.0.0, Chrome/120.0.0.0, lib==1.2.3.4, lib-2.7.1.1.jar",
    "upgraded the driver to 12.2.0.1; 1.2.3.4.5; 10.0.19041.1",
    "react@18.2.0 pkg@1.0.0-beta.rc git@github.com:a/b.git icon@2x.png render@app.js:10:5",
    "2026-03-14T09:26:53.589+01:00 14.03.2026 03-14-2026 10:00:00 +1000 2026-03-14 20260314092653",
    "1773480413589 1773480413589012 order_id=4111111111111111 4111111111111112",
    "550e8400-e29b-41d4-a716-446655440000 INC0010042 CVE-2026-123456 INC-100-20-3000",
    'File "a.py", line 4155550 at a.js:415:555 items[1::2] std::vec Face::add 00:1b:44:11:3a:b7',
    "127.0.0.1:8095 0.0.0.0 ::1 latencies 200 300 4000 pi 0.4111111111111111",
    "the call 1773480413589 failed; on call 2026-03-14; cell 1234567 is empty",
]


@pytest.mark.parametrize(("kind", "case"), [(k, c) for k, cases in GONE.items() for c in cases])
def test_only_the_personal_data_goes(kind, case):
    before, found, after = case.split("|")
    assert remove_personal_data(before + found + after) == (
        f"{before}[REDACTED:{kind}]{after}",
        (kind,),
    )


@pytest.mark.parametrize("text", KEPT)
def test_versions_dates_ids_and_line_numbers_stay(text):
    assert remove_personal_data(text) == (text, ())
