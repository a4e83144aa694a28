import numpy as np
import pytest
from PIL import Image

from unmurk.errors import UnmurkError, UsageError
from unmurk.evaluation.pairs import find_pairs, read_pair

LAYOUTS = {
    "LOL-v1": {"eval15/low/1.png": "eval15/high/1.png", "eval15/low/111.png": "eval15/high/111.png"},
    "LOL-v2 real": {"Real_captured/Test/Low/low00690.png": "Real_captured/Test/Normal/normal00690.png"},
    "LOL-v2 synthetic": {"Synthetic/Test/Low/r00816405t.png": "Synthetic/Test/Normal/r00816405t.png"},
    "SOTS": {
        "indoor/hazy/1400_1.png": "indoor/gt/1400.png",
        "indoor/hazy/1400_10.png": "indoor/gt/1400.png",
        "outdoor/hazy/0001_0.8_0.2.jpg": "outdoor/clear/0001.png",
    },
    "OTS in parts": {"haze/part1/0025_0.8_0.1.jpg": "clear/0025.jpg"},
    "I-HAZE": {"# I-HAZY NTIRE 2018/hazy/01_indoor_hazy.jpg": "# I-HAZY NTIRE 2018/GT/01_indoor_GT.JPG"},
    "one folder": {"01_hazy.png": "01_GT.png", "02_hazy.png": "02_GT.png"},
    "plain": {"Input/IMG_1.JPG": "Target/img_1.png", "Input/IMG_1_2.JPG": "Target/img_1_2.webp"},
    "nested": {"low/a/1.png": "high/A/1.png", "low/b/1.png": "high/b/1.png"},
    "side words in names": {"low/high street.png": "high/high street.png", "low/street.png": "high/street.png"},
    "accents stored apart": {"low/caf\u00e9.png": "high/cafe\u0301.png"},
    "longer folder names": {"hazy_images/é 1.png": "haze-free/é 1.png"},
}


def matches(root, **options):
    pairs = find_pairs(root, **options)
    return {pair.degraded.relative_to(root).as_posix(): pair.reference.relative_to(root).as_posix() for pair in pairs}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_work_as_downloaded_with_stray_files(lay_out, layout):
    expected = LAYOUTS[layout]
    root = lay_out(*expected, *expected.values(), "__MACOSX/low/1.png", "__MACOSX/high/1.png")
    for name in [*expected, *expected.values()]:
        for stray in ("Thumbs.db", ".DS_Store", "._1.png", "readme.txt"):
            (root / name).with_name(stray).write_text("stray")
    assert matches(root) == expected


@pytest.mark.parametrize(
    ("pattern", "train", "test"),
    [
        ("{0}/{1}", "our485", "eval15"),
        ("{0}_{1}", "train", "val"),
        ("{1}/{0}", "Train", "Test"),
        ("{0}/{1}", "a", "test"),
    ],
)
def test_a_set_named_at_its_root_gives_the_split_that_is_asked_for(lay_out, pattern, train, test):
    root = lay_out(*(pattern.format(split, side) + "/1.png" for split in (train, test) for side in ("low", "high")))
    for split, name in (("train", train), ("test", test)):
        assert matches(root, split=split) == {
            pattern.format(name, "low") + "/1.png": pattern.format(name, "high") + "/1.png"
        }


def test_pairs_that_share_a_reference_share_a_scene(lay_out):
    first, second, outdoor = find_pairs(lay_out(*LAYOUTS["SOTS"], *LAYOUTS["SOTS"].values()))
    assert first.scene == second.scene != outdoor.scene
    assert (first.subset, outdoor.subset) == ("indoor/hazy", "outdoor/hazy")


def test_folders_of_any_name_can_be_given(lay_out):
    root = lay_out("monday/1.png", "tuesday/1.png")
    with pytest.raises(UnmurkError, match="found no pairs"):
        find_pairs(root)
    assert find_pairs(root / "monday", root / "tuesday")[0].reference == root / "tuesday/1.png"


def test_an_output_folder_beside_the_input_is_not_taken_for_it(lay_out):
    root = lay_out("low/1.png", "low_enhanced/1.png", "high/1.png")
    assert matches(root) == {"low/1.png": "high/1.png"}
    with pytest.raises(UsageError, match="cannot choose"):
        find_pairs(lay_out("hazy/1.png"))


def test_a_link_back_up_is_not_followed(lay_out):
    root = lay_out("low/1.png", "high/1.png")
    (root / "low/again").symlink_to(root)
    assert len(find_pairs(root)) == 1


def test_the_border_of_sots_indoor_is_cropped(lay_out, fine_photo):
    lay_out("gt/1400.png", pixels=fine_photo[:60, :80])
    hazy, reference = read_pair(find_pairs(lay_out("hazy/1400_1.png", pixels=fine_photo[10:50, 10:70]))[0])
    np.testing.assert_array_equal(hazy, reference)


def test_sizes_are_compared_upright(lay_out, fine_photo):
    root = lay_out("low/2.png", "high/2.png", "high/1.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(fine_photo[:32, :24]).save(root / "low/1.jpg", exif=exif)
    assert [picture.shape for picture in read_pair(find_pairs(root)[0])] == [(24, 32, 3)] * 2


def test_every_bad_pair_is_named_at_once(lay_out, caplog):
    lay_out("low/ok.png", "high/ok.png", "low/alone.png", "high/spare.png", "low/wide.png", "high/broken.png")
    lay_out("low/twice.png", "high/twice.png", "high/twice.jpg", "low/a/1.png", "high/b/1.png")
    root = lay_out("high/wide.png", size=(40, 24))
    (root / "low/broken.png").write_text("no picture")
    with pytest.raises(UnmurkError) as raised:
        find_pairs(root)
    for part in ("alone.png has no", "wide.png is 32x24", "broken.png", "twice.png has several", "1.png has no"):
        assert part in str(raised.value)
    assert "ok.png" not in str(raised.value)
    assert "spare.png" in caplog.text


@pytest.mark.parametrize(
    ("name", "count"),
    [("lolv1", 15), ("lolv1/test", 15), ("sice", 82), ("sice/train", 419), ("sots-outdoor", 51), ("hazerd", 75)],
)
def test_research_sets(shared_data, name, count):
    assert len(find_pairs(shared_data / name)) == count
