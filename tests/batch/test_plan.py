"""Where outputs go and what is protected. Planning reads no file, so empty ones stand for pictures."""

import os
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from systems import WINDOWS, needs_case, needs_symlinks, posix_only, slashed

from unmurk.batch.jobs import Job
from unmurk.batch.plan import Planner
from unmurk.batch.selection import Selection
from unmurk.batch.storage import locate
from unmurk.batch.storage.local import LocalPath, windows_name
from unmurk.cli.wildcards import expanded
from unmurk.errors import UsageError
from unmurk.files import FileOptions
from unmurk.settings import Settings

pytestmark = pytest.mark.usefixtures("here")


def touch(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.touch()


def steps(*inputs, output=None, **options):
    return list(Planner(inputs, output, Settings(), FileOptions(), **options))


def plan(*inputs, **options):
    """For each input, its target if it is to be restored, or else its status."""
    planned = steps(*inputs, **options)
    by_input = {
        slashed(step.source): slashed(step.target if isinstance(step, Job) else step.status) for step in planned
    }
    assert len(by_input) == len(planned)
    return by_input


def test_one_folder_is_mirrored_into_the_output():
    touch("in/a.jpg", "in/x/y/B.PNG", "in/x/clip.mp4")
    assert plan("in", output="out") == {
        "in/a.jpg": "out/a.jpg",
        "in/x/clip.mp4": "out/x/clip.mp4",
        "in/x/y/B.PNG": "out/x/y/B.PNG",
    }


def test_several_inputs_keep_their_own_names():
    touch("may/a.jpg", "june/a.jpg", "x/b.jpg")
    assert plan("may/", "june", "x/b.jpg", output="out") == {
        "may/a.jpg": "out/may/a.jpg",
        "june/a.jpg": "out/june/a.jpg",
        "x/b.jpg": "out/b.jpg",
    }


def test_results_beside_their_inputs_are_not_inputs_of_the_next_run():
    touch("in/a.jpg")
    assert plan("in") == {"in/a.jpg": "in/a_unmurk.jpg"}
    touch("in/a_unmurk.jpg", "in/a_unmurk_compare.jpg")
    everything = ["in/a.jpg", "in/a_unmurk.jpg", "in/a_unmurk_compare.jpg"]
    assert plan("in") == plan(*everything) == dict.fromkeys(everything, "skipped") | {"in/a.jpg": "in/a_unmurk.jpg"}


def test_a_result_named_by_itself_is_an_input():
    touch("a_unmurk.jpg")
    assert plan("a_unmurk.jpg") == {"a_unmurk.jpg": "a_unmurk_unmurk.jpg"}


def test_a_converted_file_gives_way():
    touch("in/a.heic", "in/a.tif", "in/a.dng", "in/a_heic.tif")
    assert plan("in", output="out") == {
        "in/a.tif": "out/a.tif",
        "in/a_heic.tif": "out/a_heic.tif",
        "in/a.dng": "out/a_dng.tif",
        "in/a.heic": "out/a_2.tif",
    }


def test_a_file_named_alone_leaves_its_siblings_result_alone():
    touch("a.heic", "a.tif", "a_unmurk.tif")
    assert plan("a.heic", overwrite=True) == {"a.heic": "a_heic_unmurk.tif"}


@needs_case
def test_names_that_some_disks_confuse_are_kept_apart():
    composed, decomposed = (unicodedata.normalize(form, "é.jpg") for form in ("NFC", "NFD"))
    touch("in/A.jpg", "in/a.JPG", f"in/{composed}", f"in/{decomposed}", "in/X/b.jpg", "in/x/b.jpg")
    targets = plan("in", output="out")
    assert (targets["in/A.jpg"], targets["in/a.JPG"]) == ("out/A.jpg", "out/a_2.JPG")
    assert (targets["in/X/b.jpg"], targets["in/x/b.jpg"]) == ("out/X/b.jpg", "out/x_2/b.jpg")
    assert targets[f"in/{composed}"] == "out/é_2.jpg"


def test_one_name_from_two_folders_says_where_each_came_from():
    touch("2023/trip/a.jpg", "2024/trip/a.jpg")
    assert plan("2024/trip/a.jpg", "2023/trip/a.jpg", output="out") == {
        "2023/trip/a.jpg": "out/2023_trip_a.jpg",
        "2024/trip/a.jpg": "out/2024_trip_a.jpg",
    }
    assert plan("2023/trip", "2024/trip", output="out") == {
        "2023/trip/a.jpg": "out/2023_trip/a.jpg",
        "2024/trip/a.jpg": "out/2024_trip/a.jpg",
    }


@needs_symlinks
def test_an_input_named_twice_is_done_once(here):
    touch("in/x/a.jpg", "b.jpg")
    Path("link").symlink_to("in")
    inputs = ["in", "link", "in/x", "in/x/a.jpg", "b.jpg", "./b.jpg", str(here / "b.jpg"), "in/../b.jpg"]
    assert plan(*inputs, output="out") == {"in/x/a.jpg": "out/in/x/a.jpg", "b.jpg": "out/b.jpg"}


def test_what_is_not_a_picture_is_skipped():
    touch("in/notes.txt", "in/._a.jpg", "in/.DS_Store", "in/.thumbnails/a.jpg", "in/.a.jpg.1234.part")
    assert plan("in", output="out") == dict.fromkeys(["in/notes.txt", "in/.thumbnails"], "skipped")
    assert plan("in/notes.txt") == {"in/notes.txt": "failed"}


@posix_only
def test_pipes_and_links_to_folders_are_skipped():
    Path("in").mkdir()
    os.mkfifo("in/pipe.jpg")
    Path("in/loop").symlink_to("..")
    assert plan("in", output="out") == dict.fromkeys(["in/pipe.jpg", "in/loop"], "skipped")


def test_a_missing_input_fails_and_the_others_go_on():
    touch("a.jpg")
    assert plan("a.jpg", "gone.jpg") == {"a.jpg": "a_unmurk.jpg", "gone.jpg": "failed"}


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("link", [pytest.param(Path.symlink_to, marks=needs_symlinks), Path.hardlink_to])
def test_a_link_to_the_input_is_no_output(here, link, overwrite):
    touch("in/a.jpg", "out/other.txt")
    link(Path("out/a.jpg"), here / "in/a.jpg")
    assert plan("in", output="out", overwrite=overwrite) == {"in/a.jpg": "failed"}


@needs_symlinks
def test_an_output_that_a_later_input_links_to_is_kept(here):
    touch("in/a.jpg", "in/z/other.txt", "out/a.jpg")
    Path("in/z/link.jpg").symlink_to(here / "out/a.jpg")
    assert plan("in", output="out", overwrite=True)["in/a.jpg"] == "failed"


def test_inputs_inside_the_output_are_kept():
    touch("photos/raw/a.jpg", "photos/raw/raw/a.jpg")
    assert plan("photos/raw", output="photos", overwrite=True) == {
        "photos/raw/a.jpg": "photos/a.jpg",
        "photos/raw/raw/a.jpg": "failed",
    }


def test_an_output_inside_the_input_is_not_entered_and_can_be_redone():
    touch("in/a.jpg")
    assert plan("in", output="in/out") == {"in/a.jpg": "in/out/a.jpg", "in/out": "skipped"}
    touch("in/out/a.jpg")
    assert plan("in", output="in/out", overwrite=True) == {"in/a.jpg": "in/out/a.jpg", "in/out": "skipped"}
    assert plan("in", output="elsewhere") == {"in/a.jpg": "elsewhere/a.jpg", "in/out": "skipped"}


def test_a_wildcard_that_catches_the_output_folder_does_not_make_it_an_input():
    touch("a.jpg", "b.jpg", "out/a.jpg")
    assert plan("a.jpg", "b.jpg", "out", output="out") == {"a.jpg": "out/a.jpg", "b.jpg": "out/b.jpg", "out": "skipped"}


@needs_symlinks
def test_output_folders_linked_to_each_other_are_used_once():
    touch("in/x/a.jpg", "in/y/a.jpg", "out/x/other.txt")
    Path("out/y").symlink_to("x")
    assert plan("in", output="out") == {"in/x/a.jpg": "out/x/a.jpg", "in/y/a.jpg": "failed"}


@pytest.mark.parametrize(
    ("output", "target"),
    [
        ("b.png", "b.png"),
        ("b.png/", "b.png/a.jpg"),
        ("new", "new/a.jpg"),
        ("at_0.5", "at_0.5/a.jpg"),
        ("x.tif", "x.tif/a.jpg"),
    ],
)
def test_an_output_is_a_file_only_if_it_looks_like_one(output, target):
    touch("a.jpg", "x.tif/other.txt")
    assert plan("a.jpg", output=output) == {"a.jpg": target}


@pytest.mark.parametrize(
    ("inputs", "output", "message"),
    [
        (["gone.jpg"], None, "no such file"),
        (["in/a.jpg"], "in/../in/a.jpg", "never overwritten"),
        (["in"], "x.jpg", "one file"),
        (["in/a.jpg", "in/b.jpg"], "x.jpg", "one file"),
        (["in/a.jpg"], "x.pdf", "cannot write"),
        (["in"], "plain", "not a folder"),
        (["in"], "", "empty"),
        (["ftp://x/a.jpg"], None, "s3://"),
    ],
)
def test_wrong_usage_is_refused_before_anything_is_written(inputs, output, message):
    touch("in/a.jpg", "in/b.jpg", "plain")
    before = set(Path().rglob("*"))
    with pytest.raises(UsageError, match=message):
        Planner(inputs, output, Settings(), FileOptions())
    assert set(Path().rglob("*")) == before


@needs_symlinks
def test_a_link_to_the_input_folder_is_no_output():
    touch("in/a.jpg")
    Path("link").symlink_to("in", target_is_directory=True)
    with pytest.raises(UsageError, match="never overwritten"):
        plan("in", output="link")


def test_a_file_url_is_a_path(here):
    touch("my photos/a.jpg")
    assert plan((here / "my photos").as_uri(), output="out") == {slashed(here / "my photos/a.jpg"): "out/a.jpg"}


def test_a_file_urls_host_is_never_dropped():
    assert locate("file://localhost/a%20b") == locate("file:///a%20b")
    if WINDOWS:
        assert locate("file://nas/photos/a%20b").address == r"\\nas\photos\a b"
    else:
        with pytest.raises(UsageError, match="on the host nas"):
            locate("file://nas/photos")


def test_wildcards_are_stars_and_question_marks():
    touch("a1.jpg", "a[1].jpg", "b.png", "x/y/c.png")
    names = ["a[1].jpg", "a[1]*", "**/*.png", "*.tif", "s3://bucket/*"]
    assert list(map(slashed, expanded(names))) == ["a[1].jpg", "a[1].jpg", "b.png", "x/y/c.png", *names[3:]]


@pytest.mark.parametrize("unreached", ["in/out", "in/.hidden", "in/x/A.photoslibrary/originals"])
def test_a_named_input_counts_even_where_a_named_folder_around_it_is_not_entered(unreached):
    touch("in/a.jpg", "in/out/.unmurk-results", f"{unreached}/mine.jpg", "in/.dot.jpg")
    assert plan("in", f"{unreached}/mine.jpg", output="new")[f"{unreached}/mine.jpg"] == "new/mine.jpg"
    assert any(isinstance(step, Job) and step.source.name == "mine.jpg" for step in steps("in", unreached, output="b"))
    assert any(isinstance(step, Job) and step.source.name == ".dot.jpg" for step in steps("in", "in/.dot.jpg"))


OFF_LIMITS = [
    "Photos Library.photoslibrary/originals/a.jpg",
    "Lightroom Catalog Previews.lrdata/0/a.jpg",
    "$RECYCLE.BIN/S-1-5/a.jpg",
    "$Recycle.Bin/a.jpg",
    "RECYCLER/a.jpg",
    "#recycle/a.jpg",
    "@eaDir/a.jpg/SYNOPHOTO_THUMB_XL.jpg",
    "System Volume Information/a.jpg",
    "lost+found/a.jpg",
    "Preview.app/Contents/a.png",
    "Windows/System32/a.png",
    "AppData/Roaming/a.png",
    "Library/Application Support/a.png",
]


@pytest.mark.parametrize("output", [None, "out"])
@pytest.mark.parametrize("by_wildcard", [False, True])
def test_runs_stay_out_of_libraries_bins_and_system_folders(output, by_wildcard):
    touch(*(f"in/{name}" for name in OFF_LIMITS))
    planned = plan(*(map(str, Path("in").iterdir()) if by_wildcard else ["in"]), output=output)
    assert planned == {slashed(folder): "skipped" for folder in Path("in").iterdir()}


def test_albums_with_the_names_of_system_folders_are_entered():
    albums = [f"in/{name}/a.jpg" for name in ("Windows", "Library", "Recycled", "Trash", "dev", "System")]
    touch(*albums)
    assert plan("in", output="out") == {name: name.replace("in/", "out/") for name in albums}


def test_a_library_named_alone_is_read_but_never_written_into():
    touch("A.photoslibrary/originals/a.jpg", "b.jpg")
    before = set(Path("A.photoslibrary").rglob("*"))
    assert plan("A.photoslibrary", output="out") == {"A.photoslibrary/originals/a.jpg": "out/originals/a.jpg"}
    assert (
        plan("A.photoslibrary")
        == plan("A.photoslibrary/originals/a.jpg")
        == {"A.photoslibrary/originals/a.jpg": "failed"}
    )
    assert plan("b.jpg", output="A.photoslibrary/new") == {"b.jpg": "failed"}
    assert set(Path("A.photoslibrary").rglob("*")) == before


TREE = ["raw/a.jpg", "raw/b.PNG", "raw/x/masks/c.png", "raw/x/raw_d.jpg", "raw/x/masks/deep/e.png"]


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        (["*.png"], [], "bce"),
        (["*.png", "a.*"], ["masks"], "ab"),
        ([], ["masks/"], "abd"),
        ([], ["masks/*.png"], "abde"),
        ([], ["**/masks/**/*.png"], "abd"),
        ([], ["./raw/x"], "ab"),
        ([], ["raw*"], "abce"),
        (["[ab].???"], [""], "ab"),
    ],
)
def test_patterns_choose_files_by_name_folder_or_path(include, exclude, expected):
    touch(*TREE)
    jobs = [step for step in steps("raw", selection=Selection(include, exclude)) if isinstance(step, Job)]
    assert sorted(job.source.name[-5] for job in jobs) == list(expected)


def test_a_selection_changes_no_name():
    touch("in/a.heic", "in/a.tif")
    assert plan("in", output="out", selection=Selection(["*.heic"]))["in/a.heic"] == "out/a_heic.tif"


@posix_only
def test_keys_that_would_leave_the_output_folder_on_windows_are_renamed(monkeypatch):
    touch(r"in/a\..\..\b.jpg", "in/D:b.jpg", "in/D_b.jpg", "in/12:30./c.jpg", "in/Aux.jpg", "in/auxiliary.jpg")
    monkeypatch.setattr(LocalPath, "legal_name", lambda self, name: windows_name(name))
    assert set(plan("in", output="out").values()) == {
        "out/a_.._.._b.jpg",
        "out/D_b.jpg",
        "out/D_b_2.jpg",
        "out/12_30_/c.jpg",
        "out/Aux_.jpg",
        "out/auxiliary.jpg",
    }


paths = st.builds(
    "{}/{}{}".format,
    st.sampled_from(["x", "X", "y", "x/y", "y/y"]),
    st.sampled_from(["a", "A", "a_2", "a_heic", "x_a", "a_tif"]),
    st.sampled_from([".jpg", ".JPG", ".tif", ".heic", ".dng"]),
)


@needs_case
@given(st.lists(paths, min_size=1, max_size=25, unique=True), st.booleans(), st.booleans(), st.randoms())
def test_every_input_gets_outputs_of_its_own_whatever_the_order(names, name_files, beside, random):
    with tempfile.TemporaryDirectory() as root:
        files = [f"{root}/in/{name}" for name in names]
        touch(*files)
        inputs = files if name_files else sorted({str(Path(file).parent) for file in files})
        options = {"output": None if beside else f"{root}/out", "compare": True}
        jobs = steps(*inputs, **options)
        assert sorted(str(job.source) for job in jobs) == sorted(files)
        outputs = [place for job in jobs for place in (job.target, job.comparison)]
        # Beside their inputs, results are in the user's own folders, x and X, which this disk tells apart.
        keys = {(str(place.parent) if beside else str(place.parent).lower(), place.name.lower()) for place in outputs}
        assert len(keys) == len(outputs)
        assert set(steps(*random.sample(inputs, len(inputs)), **options)) == set(jobs)
        assert Planner(inputs, options["output"], Settings(), FileOptions()).count() == len(jobs)
