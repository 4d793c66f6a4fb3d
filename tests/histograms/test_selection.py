from driftmon.histograms.histogram import EmptyColumn
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings
from tests.histograms.samples import EVERYTHING, orders, profile_of


def test_replaced_columns_bring_their_rows_segments_pairs_and_loss():
    mine, theirs = profile_of(orders(300, 1), EVERYTHING), profile_of(orders(500, 2), EVERYTHING)
    taken = {"amount", "score", "note", "tags[]"}
    mixed = Profile.from_bytes(mine.with_columns(theirs, taken).to_bytes())
    for name, column in mixed.columns.items():
        source = theirs if name in taken else mine
        assert column == source.columns[name]
        assert mixed.segments["country"]["DE"].columns[name] == source.segments["country"]["DE"].columns[name]
    assert mixed.pairs["amount", "latitude"] == theirs.pairs["amount", "latitude"]
    assert mixed.pairs["id", "zip"] == mine.pairs["id", "zip"]
    assert mixed.model == theirs.model
    assert mine.with_columns(theirs, ["amount"]).model == mine.model


def test_a_column_taken_from_an_empty_profile_adds_nothing_to_a_merge():
    faulty, healthy = profile_of(orders(50, 1), EVERYTHING), profile_of(orders(60, 2), EVERYTHING)
    hollow = Profile.from_bytes(faulty.with_columns(Profile(), ["amount", "tags[]"]).to_bytes())
    assert "amount" not in hollow.columns
    for name in "amount", "tags[]":
        assert (hollow + healthy).columns[name] == healthy.columns[name]


def test_columns_without_rows_survive_saving():
    whole = profile_of(orders(50), EVERYTHING)
    cut = Profile.from_bytes(Profile(EVERYTHING).with_columns(whole, ["amount", "note"]).to_bytes())
    assert (cut.rows, cut.columns) == (0, {name: whole.columns[name] for name in ("amount", "note")})


def test_a_changed_setting_restarts_only_its_column():
    data = {"x": [1, 2], "y": [3, 4]}
    changed = CountingSettings(columns={"x": {"kind": "category"}}, pairs=[["x", "y"]])
    old = profile_of(data, {"pairs": [["x", "y"]], "segments": ["y"]}).conformed(changed)
    new = profile_of(data, changed)
    assert (old.columns["x"], old.pairs, old.segments, old.mismatches(changed)) == (
        EmptyColumn(0),
        {},
        {},
        [],
    )
    merged = Profile.from_bytes(old.to_bytes()) + new
    assert merged.columns["x"] == new.columns["x"]
    assert merged.columns["y"].total == 4


def test_a_column_that_was_ignored_starts_with_no_missing_rows_even_if_it_was_never_seen():
    for data in {"y": [1]}, {"x": [1], "y": [1]}:
        old = profile_of(data, {"columns": {"x": {"ignore": True}}}).conformed(CountingSettings())
        assert (old + profile_of({"x": [1]})).columns["x"].missing == 0


def test_a_name_outranks_a_glob_and_sets_only_the_keys_it_gives():
    columns = {"a1": {"ignore": False}, "a*": {"ignore": True, "kind": "category"}}
    assert profile_of({"a1": [1], "a2": [1]}, {"columns": columns}).kinds() == {"a1": "category"}
