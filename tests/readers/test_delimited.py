import csv
import io
import random
import re

import pytest

from driftmon.errors import InputError, LimitError
from driftmon.readers import quoting, streams
from driftmon.readers.errors import AmbiguousError, CutShortError, NoHeaderError
from tests.readers.reading import reader, values

CLEAN = "country,amount,paid\nDE,1234.5,true\nNA,-2,false\nFR,0.25,true\n"
EXPECTED = {"country": ["DE", "NA", "FR"], "amount": [1234.5, -2, 0.25], "paid": [True, False, True]}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("0.25", '"0,25"'),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2", "($2.00)").replace("0.25", "$0.25"),
    "trailing minus": CLEAN.replace("-2", "2-"),
    "minus sign": CLEAN.replace("-2", "\u22122"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": re.sub("([A-Za-z]+)", r'"\1"', CLEAN).replace(",", ", "),
    "capitals": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "empty rows": CLEAN.replace("\nNA", "\n,,\n\n  \nNA") + ",,\n,,\n\n",
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "trailing delimiter in rows": CLEAN.replace("e\n", "e,\n"),
    "title": "Orders, March\n\n" + SEMICOLONS,
    "padded title": "Orders,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024-03-01\nBy:,finance\n\n" + CLEAN,
    "comments": "# orders\n# in euros\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "two header rows": "Order,Money,\n" + CLEAN,
    "units": CLEAN.replace("paid\n", "paid\n,EUR,\n"),
    "header again": CLEAN.replace("\nFR", "\ncountry,amount,paid\nFR"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, how):
    assert values(read(SAVED[how])) == EXPECTED
    assert values(reader().read_body(SAVED[how].encode(), "text/csv; charset=utf-8")) == EXPECTED


@pytest.mark.parametrize("how", SAVED)
def test_and_the_same_again_once_the_types_are_known(read, how):
    shared = reader()
    read(CLEAN, using=shared)
    assert values(read(SAVED[how], using=shared)) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for_and_then_read(read, encoding):
    content = "city,n\nK\u00f6ln,1\n".encode(encoding)
    with pytest.raises(InputError, match=r"read\.encoding"):
        read(content)
    assert values(read(content, read={"encoding": encoding})) == {"city": ["K\u00f6ln"], "n": [1]}


def test_a_bad_byte_far_down_asks_for_the_encoding(read, small_chunks):
    with pytest.raises(InputError, match=r"read\.encoding"):
        read(b"city,n\n" + b"Bonn,1\n" * 9000 + b"K\xf6ln,2\n")


@pytest.mark.parametrize("content", ["1,a\n2,b\n3,a\n", "a,x\nb,x\na,y\n", "2024-03-01|a\n2024-03-02|b\n"])
def test_a_file_without_a_header_asks_for_names(read, content):
    with pytest.raises(NoHeaderError, match=r"read\.names"):
        read(content)
    assert len(values(read(content, read={"names": ["p", "q"]}))["q"]) == content.count("\n")


def test_names_replace_a_header_and_must_fit(read):
    assert values(read("x,y\n1,2\n3,4\n", read={"names": ["p", "q"]})) == {"p": [1, 3], "q": [2, 4]}
    with pytest.raises(InputError, match="has 3 names, but the rows have 2"):
        read("1,2\n3,4\n", read={"names": ["p", "q", "r"]})


def test_numbers_can_be_names(read):
    assert list(values(read("0,1,2\n0.5,0.1,0.2\n"))) == ["0", "1", "2"]
    assert list(values(read("2019,2020\n5,6\n", read={"header": True}))) == ["2019", "2020"]


def test_unnamed_and_repeated_columns_are_all_kept(read):
    assert values(read(",a,a\n0,1,2\n1,3,4\n")) == {"column_1": [0, 1], "a": [1, 3], "a (2)": [2, 4]}


def test_a_header_takes_the_letter_case_that_is_known(read):
    shared = reader()
    read(CLEAN, using=shared)
    assert values(read(CLEAN.replace("amount", "AMOUNT"), using=shared)) == EXPECTED


def test_only_a_file_has_a_row_of_totals(read, caplog):
    content = CLEAN + "Total,1232.75,\n"
    assert values(read(content)) == EXPECTED
    assert "totals" in caplog.text
    assert values(reader().read_body(content.encode(), "text/csv"))["country"][-1] == "Total"


def test_spaces_separate_numbers_but_not_words(read):
    assert values(read("a b\n10 200\n30 400\n")) == {"a": [10, 30], "b": [200, 400]}
    assert values(read("full name\nAda King\n")) == {"full name": ["Ada King"]}


def test_addresses_say_nothing_about_the_decimal_mark(read):
    assert values(read("ip,seconds\n10.100.200.123,1.234\n10.0.0.1,2.345\n"))["seconds"] == [1.234, 2.345]


def test_blank_lines_in_a_lone_column_are_missing_values(read):
    assert values(read("a\n1\n\n3\n\n\n")) == {"a": [1, None, 3]}
    assert values(read("a\n1,5\n2,25\n")) == {"a": [1.5, 2.25]}


@pytest.mark.parametrize("content", ["", "\n\n", "a,b\n", "a,b", "\ufeff"])
def test_no_rows_is_no_error(read, content):
    assert read(content) == []


def test_null_spellings_depend_on_the_column(read):
    found = values(read("n,country,plan\n1,NA,None\nNA,NULL,pro\n-,,N/A\n2,DE,pro\n"))
    assert found == {
        "n": [1, None, None, 2],
        "country": ["NA", None, None, "DE"],
        "plan": ["None", "pro", None, "pro"],
    }


def test_null_values_match_numbers_however_spelled(read):
    found = values(read("a;b\n-200,0;?\n-200;x\n1,5;y\n", read={"null_values": [-200, "?"]}))
    assert found == {"a": [None, None, 1.5], "b": [None, "x", "y"]}


def test_codes_keep_their_digits(read):
    found = values(read("zip,id\n01234,585978391360221184\n90210,585978391360221185\n"))
    assert found == {"zip": ["01234", "90210"], "id": ["585978391360221184", "585978391360221185"]}


def test_a_configured_kind_decides(read):
    columns = {"zip": {"kind": "number"}, "version": {"kind": "category"}, "code": {"kind": "category"}}
    found = values(read("zip,version,code\n01234,1.10,7.0\n90210,1.1,\n", columns=columns))
    assert found == {"zip": [1234, 90210], "version": ["1.10", "1.1"], "code": [7, None]}


def test_different_units_are_not_taken_for_one(read):
    assert values(read("a,b\n5 kg,5 kg\n7 kg,300 g\n")) == {"a": [5, 7], "b": ["5 kg", "300 g"]}


@pytest.mark.parametrize("content", ["a;b\nx;12\ny;1.234\n", 'a,b\nx,12\ny,"1,234"\n'])
def test_an_ambiguous_number_names_its_line_and_the_key(read, content):
    with pytest.raises(AmbiguousError, match=r"line 3: '1.234' in column 'b'.*read\.decimal"):
        read(content)
    by_point, by_comma = (values(read(content, read={"decimal": mark}))["b"][1] for mark in ".,")
    assert {by_point, by_comma} == {1.234, 1234}
    assert values(read(content, columns={"b": {"ignore": True}})) == {"a": ["x", "y"]}


def test_a_telling_number_anywhere_settles_it(read, small_chunks):
    assert values(read("a;b\n" + "1.234;1\n" * 9000 + "5;2,5\n"))["a"][0] == 1234
    assert values(read("a;b\n" + "1.234;1\n" * 9000 + "5;2.5\n"))["a"][0] == 1.234


def test_types_may_widen_and_values_may_start_late(read, small_chunks):
    found = values(read("a,b\n" + "1,\n" * 20_000 + "1.5,7\n"))
    assert (found["a"][-1], found["b"][-1], set(found["b"])) == (1.5, 7, {None, 7})


@pytest.mark.parametrize("position", [0, 5000, 19_999])
def test_a_stray_word_is_missing_and_reported_wherever_it_is(read, small_chunks, caplog, position):
    cells = [str(number) for number in range(20_000)]
    cells[position] = "oops"
    found = values(read("k,n\n" + "".join(f"x,{cell}\n" for cell in cells)))["n"]
    assert found == [None if number == position else number for number in range(20_000)]
    assert (
        f"'n' has 1 unreadable value, counted as missing; the first is in line {position + 2}" in caplog.text
    )
    assert "oops" not in caplog.text


def test_stray_words_before_the_first_number_do_not_make_categories(read, small_chunks):
    found = values(read("k,n\nx,oops\n" + "x,\n" * 20_000 + "x,1.5\n" * 100))["n"]
    assert found[-1] == 1.5


def test_a_column_that_turns_into_words_arrives_as_text(read):
    shared = reader()
    read("k,n\nx,1\ny,2\n", using=shared)
    assert values(read("k,n\nx,low\ny,high\n", using=shared))["n"] == ["low", "high"]
    assert values(read("k,n\nx,1\ny,2\nz,3\n", using=shared))["n"] == [1, 2, 3]


@pytest.mark.parametrize("turn", [150, 600, 950])
def test_a_column_that_turns_part_of_the_way_down_is_numbers_and_then_text(read, turn):
    cells = [number + 0.5 if number < turn else f"fault {number}x" for number in range(1000)]
    assert values(read("k,n\n" + "".join(f"x,{cell}\n" for cell in cells)))["n"] == cells


def test_requests_of_one_row_turn_a_column_only_if_words_persist():
    shared = reader()

    def post(cell):
        return values(shared.read_body(f"k,n\nx,{cell}\n".encode(), "text/csv"))["n"][0]

    assert [post(cell) for cell in ["1", "oops"] * 30] == [1, None] * 30
    assert [post("low") for _ in range(30)][-5:] == ["low"] * 5
    assert post("2") == 2


@pytest.mark.parametrize(("row", "count"), [("1\n", 1), ("1,2,3\n", 3)])
def test_a_ragged_row_is_named(read, small_chunks, row, count):
    with pytest.raises(InputError, match=f"line 9002 has {count} fields, not 2") as raised:
        read("a,b\n" + "1,2\n" * 9000 + row + "1,2\n")
    assert not isinstance(raised.value, CutShortError)


@pytest.mark.parametrize("tail", ["3", '3,"half', '3,"half\nof it'])
def test_a_half_written_row_is_cut_short(read, tail):
    with pytest.raises(CutShortError):
        read("a,b\n1,x\n2,y\n" + tail)


def test_stray_quotes_swallow_no_rows(read):
    found = values(read('n|text\n1|"Best\n2|a 5" disk\n3|"Quoted" start\n4|plain\n'))
    assert found == {"n": [1, 2, 3, 4], "text": ['"Best', 'a 5" disk', '"Quoted" start', "plain"]}
    assert values(read('n,text\n1,"Best\n2,a 5" disk\n3,plain\n'))["n"] == [1, 2, 3]


def test_an_endless_quote_is_refused(read):
    with pytest.raises(LimitError, match="never closed"):
        read(b"a,b\n" + b"1,x\n" * 200 + b'1,"' + b"some words\n" * 2_500_000)


@pytest.mark.parametrize("seed", range(30))
def test_random_text_survives_any_chunking(read, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(streams, "CHUNK_BYTES", rng.randrange(100, 2000))
    pieces = ["a", "b", ",", ";", '"', '""', "\n", "\r\n", "\u00e9", "x y"]
    texts = ["x" + "".join(rng.choices(pieces, k=rng.randrange(6))) + "x" for _ in range(200)]
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=rng.choice(",;\t"), lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerows([("n", "text", "m"), *((number, text, 1) for number, text in enumerate(texts))])
    found = values(read(saved.getvalue()))
    assert (found["n"], found["text"]) == (list(range(200)), texts)


def test_record_ends_agree_with_a_plain_scan():
    rng = random.Random(0)
    for _ in range(3000):
        data = "".join(rng.choices('a,"\n', k=rng.randrange(20)))
        state, expected = "start", 0
        for position, letter in enumerate(data):
            if state == "quoted":
                state = "closed" if letter == '"' else state
            elif letter == '"':
                state = "plain" if state == "plain" else "quoted"
            else:
                state = "plain" if letter == "a" else "start"
                expected = position + 1 if letter == "\n" else expected
        assert quoting.records_end(data.encode(), ",") == expected, data


@pytest.mark.parametrize(("cell", "value"), [("2.5", 2.5), ("TRUE", True), ("007", "007")])
def test_a_sparse_column_is_judged_by_the_values_that_it_has(read, cell, value):
    rows = [f"{row},{cell if row in (7_001, 9_002) else ''}" for row in range(10_000)]
    rare = values(read("\n".join(["id,rare", *rows])))["rare"]
    assert [each for each in rare if each is not None] == [value, value]


def test_a_row_of_units_may_have_dashes(read):
    assert values(read("city,amount,items\n,$,-\nRome,1.5,2\nOslo,2.5,3\n"))["amount"] == [1.5, 2.5]


@pytest.mark.parametrize("header", ["true,predicted", "gdp,inf", "mean,least,most,0.95", "a,b,c,2024-03-01"])
def test_a_header_may_have_a_name_that_looks_like_a_value(read, header):
    names = header.split(",")
    rows = [",".join([f"{row}.5"] * len(names)) for row in range(5)]
    assert list(values(read("\n".join([header, *rows])))) == names


def test_versions_are_told_apart_by_their_text(read):
    found = values(read("app_version,conversion\n1.1,1.1\n1.10,1.10\n"))
    assert found == {"app_version": ["1.1", "1.10"], "conversion": [1.1, 1.1]}


@pytest.mark.parametrize("rows", [2, 3_000])
def test_a_body_that_lost_its_line_ends_is_told_so(rows):
    with pytest.raises(InputError, match="--data-binary"):
        reader().read_body(b"id,size,amount" + b"1,2.5,3" * rows, "text/csv")


@pytest.mark.parametrize("blanks", [0, 4])
def test_numbers_that_turn_into_words_are_numbers_though_they_open_with_blanks(read, blanks):
    cells, using = [""] * blanks + [row + 0.5 for row in range(110)] + ["word"] * 300, reader()
    read("n,value\n" + "".join(f"1,{cell}\n" for cell in cells), using=using)
    assert using.memory["columns"]["value"]["form"] == "number"
