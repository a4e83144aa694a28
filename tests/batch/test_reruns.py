"""What a second run skips, redoes and refuses. Files are text here, and restoring one appends its strength."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from systems import needs_symlinks, posix_only, slashed

from unmurk.atomic import atomic_write
from unmurk.batch.execute import execute
from unmurk.batch.jobs import Job
from unmurk.batch.plan import Planner
from unmurk.batch.records import options_digest
from unmurk.batch.selection import Selection
from unmurk.engine.models import SHIPPED_FOLDER
from unmurk.files import FileOptions, Restored, is_media
from unmurk.settings import Settings

pytestmark = pytest.mark.usefixtures("here")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def read(name):
    return Path(name).read_text()


def planned(*inputs, output="out", strength=1.0, **options):
    return Planner(list(map(str, inputs)), output, Settings(strength=strength), FileOptions(), **options)


def outcomes(*inputs, strength=1.0, meanwhile=lambda: None, **options):
    def restore(source, target, comparison):
        text = f"{source.read_text()} at {strength}"
        meanwhile()
        for path in filter(None, (comparison, target)):
            with atomic_write(path) as partial:
                partial.write_text(text)
        return Restored("dark", True)

    plan = planned(*inputs, strength=strength, **options)
    return [execute(item, restore) if isinstance(item, Job) else item for item in plan]


def run(*inputs, **options):
    """The status of each picture, in order."""
    return " ".join(outcome.status for outcome in outcomes(*inputs, **options) if is_media(outcome.source.name))


def reason(*inputs, **options):
    return next(slashed(outcome.reason) for outcome in outcomes(*inputs, **options) if outcome.status == "failed")


def opens_nothing(*inputs, **options):
    return not any(isinstance(item, Job) for item in planned(*inputs, **options))


def test_what_is_done_is_skipped_without_opening_it_and_redone_on_request():
    write("in/a.jpg", "a")
    assert run("in") == "restored"
    assert opens_nothing("in")
    assert (run("in"), run("in", overwrite=True)) == ("skipped", "restored")


@pytest.mark.parametrize("output", [None, "out", "in/out"])
def test_other_options_or_a_changed_input_are_redone(output):
    result = {None: "in/a_unmurk.jpg", "out": "out/a.jpg", "in/out": "in/out/a.jpg"}[output]
    write("in/a.jpg", "a")
    run("in", output=output)
    run("in", output=output, strength=0.5)
    assert read(result) == "a at 0.5"
    before = Path("in/a.jpg").stat()
    write("in/a.jpg", "b")
    os.utime("in/a.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    run("in", output=output, strength=0.5)
    assert read(result) == "b at 0.5"


def test_a_wildcard_that_catches_results_still_updates_them():
    write("a.jpg", "a")
    run("a.jpg", output=None)
    assert run("a.jpg", "a_unmurk.jpg", output=None, strength=0.5) == "skipped restored"


def test_another_inputs_result_is_kept():
    write("may/IMG_1.jpg", "may")
    write("june/IMG_1.jpg", "june")
    run("may")
    assert "out/IMG_1.jpg is another input's result" in reason("june")
    assert (read("out/IMG_1.jpg"), run("may")) == ("may at 1.0", "skipped")
    assert (run("june", overwrite=True), read("out/IMG_1.jpg"), run("may")) == ("restored", "june at 1.0", "failed")


def test_a_new_sibling_does_not_pass_for_done_or_take_a_results_place():
    write("in/a.heic", "heic")
    run("in")
    write("in/a.tif", "tif")
    assert "another input's result" in reason("in")
    assert read("out/a.tif") == read("out/a_heic.tif") == "heic at 1.0"


def edit_in_disguise(path):
    before = path.stat()
    path.write_text(path.read_text().upper())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def rewrite_record(change):
    (record,) = Path("out/.unmurk").iterdir()
    record.write_text(change(record.read_text()))


@pytest.mark.parametrize("strength", [1.0, 0.5])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (edit_in_disguise, "has changed"),
        (lambda path: path.write_text(""), "has changed"),
        (lambda path: shutil.rmtree("out/.unmurk"), "no record"),
        (lambda path: rewrite_record(lambda text: text[:40]), "no record"),
        (lambda path: rewrite_record(lambda text: '{"format": 1, "versions": [1]}'), "no record"),
        (lambda path: rewrite_record(lambda text: json.dumps(json.loads(text) | {"format": 2})), "no record"),
    ],
)
def test_an_edited_or_unknown_file_is_replaced_only_on_request(spoil, message, strength):
    write("in/a.jpg", "a")
    run("in")
    spoil(Path("out/a.jpg"))
    kept = read("out/a.jpg")
    assert message in reason("in", strength=strength)
    assert read("out/a.jpg") == kept
    assert (run("in", overwrite=True), run("in"), read("out/a.jpg")) == ("restored", "skipped", "a at 1.0")


@pytest.mark.parametrize(
    "make",
    [
        os.mkdir,
        pytest.param(lambda path: os.mkfifo(path), marks=posix_only),
        pytest.param(lambda path: Path(path).symlink_to("nowhere"), marks=needs_symlinks),
    ],
)
def test_what_is_not_a_file_is_in_the_way_too(make):
    write("in/a.jpg", "a")
    run("in")
    Path("out/a.jpg").unlink()
    make("out/a.jpg")
    assert "out/a.jpg" in reason("in")
    assert not Path("out/a.jpg").is_file()


def test_an_edit_while_the_result_is_being_made_is_kept():
    write("in/a.jpg", "a")
    run("in")
    assert run("in", strength=0.5, meanwhile=lambda: write("out/a.jpg", "mine")) == "failed"
    assert read("out/a.jpg") == "mine"


def test_an_input_that_grows_while_it_is_read_is_not_done():
    write("in/a.jpg", "half")
    assert "changed while" in reason("in", meanwhile=lambda: write("in/a.jpg", "half and the rest"))
    assert (run("in"), read("out/a.jpg")) == ("restored", "half and the rest at 1.0")


def test_of_runs_that_race_for_one_name_one_wins():
    for number in range(6):
        write(f"{number}/a.jpg", str(number))
    with ThreadPoolExecutor(6) as pool:
        statuses = list(pool.map(run, map(str, range(6))))
    assert sorted(statuses) == ["failed"] * 5 + ["restored"]
    assert read("out/a.jpg") == f"{statuses.index('restored')} at 1.0"


def test_a_copied_tree_is_read_once_and_is_still_ours():
    write("old/in/a.jpg", "a")
    run("old/in", output="old/out")
    shutil.copytree("old", "new", copy_function=shutil.copy)
    assert run("new/in", output="new/out") == "skipped"
    assert opens_nothing("new/in", output="new/out")
    write("new/in/a.jpg", "b")
    assert run("new/in", output="new/out") == "restored"


def test_a_comparison_is_an_output_like_any_other():
    write("a.jpg", "a")
    run("a.jpg", output=None, compare=True)
    run("a.jpg", output=None, strength=0.5)
    assert run("a.jpg", output=None, strength=0.5, compare=True) == "skipped"
    assert read("a_unmurk_compare.jpg") == "a at 0.5"
    write("a_unmurk_compare.jpg", "mine")
    assert run("a.jpg", output=None, compare=True) == "failed"
    assert "never overwritten" in reason("a.jpg", "a_unmurk_compare.jpg", output=None, compare=True, overwrite=True)
    assert read("a_unmurk_compare.jpg") == "mine"


@pytest.mark.parametrize("name", ["a.jpg", "new.jpg", "x/new.jpg"])
@pytest.mark.parametrize("also_named", [[], ["in/out"], ["in/out/x"]])
def test_a_file_put_into_results_that_lie_among_the_inputs_is_never_overwritten(name, also_named):
    write("in/a.jpg", "a")
    run("in", output="in/out")
    Path("in/out/x").mkdir()
    write(f"in/{name}", "a")
    for folder in ("in/out", "in/out/in"):  # Several inputs are each mirrored under their own name.
        write(f"{folder}/{name}", "mine")
    assert "never overwritten" in reason("in", *also_named, output="in/out", overwrite=True)
    assert read(f"in/out/{name}") == read(f"in/out/in/{name}") == "mine"


def test_originals_in_a_folder_chosen_as_the_output_are_kept_and_results_there_are_updated():
    for name in ("in/a.jpg", "in/b.jpg", "in/old/a.jpg"):
        write(name, name)
    assert run("in", output="in/old", overwrite=True) == run("in", output="in/old", strength=0.5) == "failed restored"
    assert read("in/old/a.jpg") == "in/old/a.jpg"


@pytest.mark.parametrize(
    ("output", "old"), [("out", "out/a.jpg"), ("in/out", "in/out/a.jpg"), (None, "in/a_unmurk.jpg")]
)
def test_results_from_before_there_were_records_are_adopted_by_overwriting_once(output, old):
    write("in/a.jpg", "a")
    write(old, "old")
    write("in/out/.unmurk-results", "This folder holds results, which unmurk does not take for inputs.\n")
    assert "--overwrite" in reason("in", output=output)
    run("in", output=output, overwrite=True)
    assert (read(old), opens_nothing("in", output=output)) == ("a at 1.0", True)


def test_the_mask_is_an_input_too():
    write("in/a.png", "a")
    shutil.copy(SHIPPED_FOLDER.with_name("sample.jpg"), "a.jpg")
    (outcome,) = Planner(["in/a.png"], "a.jpg", Settings(mask="a.jpg"), FileOptions(), overwrite=True)
    assert "never overwritten" in outcome.reason


def test_a_record_holds_only_hashes():
    write("Paris 2024/IMG_20240501.jpg", "GPS")
    run("Paris 2024")
    (record,) = Path("out/.unmurk").iterdir()
    (version,) = json.loads(record.read_text())["versions"]
    assert all(set(text) <= set("0123456789abcdef") for text in [record.stem[1:], *version.values()])
    assert record.stat().st_size < 300


def test_file_options_and_weights_count_and_where_the_weights_lie_does_not():
    shutil.copytree(SHIPPED_FOLDER / "dark", "mine")
    settings, options = Settings(dark_model="mine"), FileOptions()
    usual = options_digest(Settings(), options)
    assert options_digest(settings, options) == options_digest(replace(settings, device="cpu"), options) == usual
    assert options_digest(settings, FileOptions(strip_metadata=True)) != usual
    shutil.copytree("mine", "retrained")
    for weights in Path("retrained").glob("*.[os]*"):
        weights.write_bytes(weights.read_bytes()[::-1])
    assert options_digest(Settings(dark_model="retrained"), options) != usual


def test_a_dataset_comes_out_whole(contents):
    files = {"images/a.jpg": "a", "masks/a.png": "mask", "labels/a.txt": "label", "raw/a.dng": "raw", "README": "r"}
    for name, text in files.items():
        write(f"in/{name}", text)
    options = {"selection": Selection(["images"]), "copy_others": True}
    outcomes("in", **options)
    assert contents("out") == contents("in") | {"images/a.jpg": b"a at 1.0"}
    write("in/labels/a.txt", "new label")
    write("out/README", "mine")
    statuses = {outcome.source.name: outcome.status for outcome in outcomes("in", strength=0.5, **options)}
    assert statuses == {
        "a.jpg": "restored",
        "a.txt": "copied",
        "README": "failed",
        "a.png": "skipped",
        "a.dng": "skipped",
    }


SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmp:Rating="4" crs:Exposure2012="+2.00">
<dc:subject><rdf:Bag><rdf:li>Paris</rdf:li></rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.mark.parametrize(
    ("inputs", "output", "sidecar", "carried"),
    [
        (["in"], "out", "a.xmp", "out/a.xmp"),
        (["in"], "out", "a.cr2.xmp", "out/a.tif.xmp"),
        (["in"], None, "a.XMP", "in/a_unmurk.xmp"),
        (["in"], None, "a.CR2.xmp", "in/a_unmurk.tif.xmp"),
        (["in/a.CR2"], None, "a.CR2.xmp", "in/a_unmurk.tif.xmp"),
        (["in/a.CR2", "./in/a.xmp"], "out", "a.xmp", "out/a.xmp"),
        (["in/a.CR2"], "b.jpg", "a.xmp", "b.xmp"),
    ],
)
def test_a_sidecar_follows_its_photo_without_the_editing_instructions(inputs, output, sidecar, carried):
    write("in/a.CR2", "a")
    write(f"in/{sidecar}", SIDECAR)
    photo, copy = outcomes(*inputs, output=output)
    assert (photo.status, copy.status, "Camera Raw" in copy.notes[0]) == ("restored", "copied", True)
    assert [word in read(carried) for word in ('Rating="4"', "Paris", "Exposure2012")] == [True, True, False]
    assert opens_nothing(*inputs, output=output)
    write(f"in/{sidecar}", SIDECAR.replace('"4"', '"5"'))
    assert set(run(*inputs, output=output).split()) == {"skipped"}
    assert 'Rating="5"' in read(carried)


def test_a_sidecar_that_photo_and_result_would_share_is_left_as_it_is():
    write("a.CR2", "a")
    write("a.xmp", SIDECAR)
    assert [outcome.status for outcome in outcomes("a.CR2", output="a.jpg", overwrite=True)] == ["restored", "skipped"]
    assert read("a.xmp") == SIDECAR


def test_stripping_carries_no_sidecar_and_empties_those_of_an_earlier_run(pictures, enhance, contents):
    pictures("in/a.jpg")
    write("in/a.xmp", SIDECAR)
    enhance("in", "-o", "out")
    assert "Paris" in read("out/a.xmp")
    for output in ("out", "new"):
        assert enhance("in", "-o", output, "--strip-metadata").returncode == 0
        assert not any(b"Paris" in content for content in contents(output).values())
    assert contents("new").keys() == {"a.jpg"}


ACTIONS = st.tuples(
    st.sampled_from(["run", "run", "run", "overwrite", "change", "edit", "delete"]),
    st.sampled_from(["may", "june"]),
    st.sampled_from([0.5, 1.0]),
)


@given(st.lists(ACTIONS, max_size=14))
def test_in_any_history_done_means_right_and_others_work_is_kept(actions):
    with tempfile.TemporaryDirectory() as root:
        result, owner = Path(root, "out/a.jpg"), None
        for month in ("may", "june"):
            write(f"{root}/{month}/a.jpg", month)
        for number, (action, month, strength) in enumerate(actions):
            source = Path(root, month, "a.jpg")
            if action == "change":
                write(source, f"{month} {number}")
            elif action == "edit":
                write(result, f"mine {number}")
                owner = "user"
            elif action == "delete":
                result.unlink(missing_ok=True)
                owner = None
            else:
                before, wanted = owner and read(result), f"{read(source)} at {strength}"
                status = run(source.parent, output=f"{root}/out", strength=strength, overwrite=action == "overwrite")
                if action == "run" and owner not in (None, month):
                    assert (status, read(result)) == ("failed", before)
                else:
                    expected = "skipped" if action == "run" and before == wanted else "restored"
                    assert (status, read(result)) == (expected, wanted)
                    owner = month


KILLS = """
import itertools, os, signal, sys
from pathlib import Path
from batch.test_reruns import run, write

def killed_at(step, folder):
    steps = itertools.count()
    def audit(event, arguments):
        if event in ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir") and folder in str(arguments[0]):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
    if not os.fork():
        sys.addaudithook(audit)
        run("in", output=folder, compare=True)
        os._exit(0)
    return os.wait()[1] == signal.SIGKILL

write("in/a.jpg", "a")
for step in itertools.count():
    if sys.argv[1] == "redo":
        run("in", output=f"out{step}", compare=True, strength=0.5)
    if not killed_at(step, f"out{step}"):
        break
"""


@posix_only
@pytest.mark.parametrize("start", ["first", "redo"])
def test_a_kill_before_any_change_to_the_disk_is_made_good_by_the_next_run(contents, start):
    path = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    subprocess.run([sys.executable, "-c", KILLS, start], check=True, env=os.environ | {"PYTHONPATH": path})
    folders = list(Path().glob("out*"))
    assert len(folders) > 20
    for number, folder in enumerate(folders):
        assert {path.read_text() for path in folder.glob("a*")} <= {"a at 0.5", "a at 1.0"}
        shutil.copytree(folder, other := f"other{number}")
        for output, strength in ((str(folder), 1.0), (other, 0.7)):
            assert run("in", output=output, compare=True, strength=strength) in ("restored", "skipped")
            assert contents(output) == dict.fromkeys(["a.jpg", "a_unmurk_compare.jpg"], f"a at {strength}".encode())
